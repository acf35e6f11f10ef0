"""A comment for a pull request, in GitHub's Markdown and within its limit."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dbt.wap.core.words import count, printable
from dbt.wap.monitor.graph import COLOURS, Graph
from dbt.wap.monitor.tables import Block

MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and a job may add a few lines.
_MOST_ROWS = 64
_MOST_BOXES = 40
_MOST_LINES = 120
_LONGEST_CELL = 300
_LONGEST_LABEL = 60


@dataclass(frozen=True)
class Comment:
    title: str
    verdict: str = ""
    reasons: Sequence[Block] = ()
    graph: Graph | None = None
    sections: Sequence[Sequence[Block]] = ()

    def render(self) -> str:
        """Each section keeps its first tables, and each table its first rows."""
        most = _MOST_ROWS
        while len((text := "\n\n".join(self._parts(most))).encode()) > MOST_BYTES and most:
            most = most * 2 // 3
        return text

    def _parts(self, most: int) -> Iterator[str]:
        yield f"### {_escaped(self.title)}"
        yield from [f"**{_escaped(self.verdict)}**"] * bool(self.verdict)
        yield from _section(self.reasons, most)
        if self.graph and self.graph.boxes:
            yield from _mermaid(self.graph.cut_to(_MOST_BOXES))
        for each in self.sections:
            yield from _section(each, most)


def _section(blocks: Sequence[Block], most: int) -> Iterator[str]:
    for block in blocks[:most]:
        if block.caption:
            yield f"**{_escaped(block.caption)}**"
        if block.rows:
            head, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (block.headers, *block.rows[:most]))
            yield "\n".join([head, "|---" * len(block.headers) + "|", *rest])
        if len(block.rows) > most:
            yield f"And {len(block.rows) - most:,} more. `dbt-wap diff` and `dbt-wap status` list all."
    if len(blocks) > most:
        yield f"And {count(len(blocks) - most, 'more table')}. `dbt-wap diff` lists all."


def _mermaid(graph: Graph) -> Iterator[str]:
    ids = {key: f"n{number}" for number, key in enumerate(graph.boxes)}
    boxes = [f'{ids[key]}["{_label(box.label)}<br>{box.state}"]:::{box.state}' for key, box in graph.boxes.items()]
    lines = [f"{ids[parent]} --> {ids[key]}" for key, box in graph.boxes.items() for parent in box.parents]
    styles = ["classDef {} fill:{},stroke:{},color:#1d2939".format(each, *COLOURS[each]) for each in graph.states]
    yield "\n  ".join(["```mermaid\nflowchart LR", *boxes, *lines[:_MOST_LINES], *styles]) + "\n```"
    if graph.left_out or lines[_MOST_LINES:]:
        yield f"The graph leaves out {count(graph.left_out, 'node')} and some lines. A line may skip some nodes."


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _label(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ._-]", lambda found: f"#{ord(found[0])};", _cut(printable(text), _LONGEST_LABEL))


def _escaped(cell: object) -> str:
    """Data stays text: it makes no markup, link or mention. An underscore inside a word is none."""
    text = html.escape(_cut(printable(cell), _LONGEST_CELL), quote=False)
    text = re.sub(r"[\\|*`\[\]~$]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"\\{found[0]}", text)
    text = re.sub(r"@|#(?=\d)|:(?=//)|(?<=www)(?=\.)", lambda found: f"{found[0]}&#8203;", text)
    return text.replace("\n", "<br>")
