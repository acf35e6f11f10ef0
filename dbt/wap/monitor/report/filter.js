// Gives each long table a box that hides the rows which lack any of the words typed.
for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < 6) continue;
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const line = document.createElement("p");
  const box = line.appendChild(document.createElement("input"));
  const tally = line.appendChild(document.createElement("output"));
  line.className = "filter";
  box.type = "search";
  box.placeholder = box.ariaLabel = "Filter these rows";
  const apply = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    rows.forEach((row, position) => (row.hidden = !words.every((word) => texts[position].includes(word))));
    tally.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  box.addEventListener("input", apply);
  apply();
  table.parentElement.before(line);
}
