"""Finds a seed's delimiter, and the line of its header under any title."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import median_low

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import Messages, excerpt
from dbt.wap.write.seeds.rows import QUOTED, Row, split_rows

DEFAULT = ","  # dbt passes a comma both when the user chose it and when the user chose nothing.

_USUAL = (",", ";", "\t", "|")
_SAMPLED_CHARACTERS = 200_000
_TALLEST_TITLE = 10
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n|$)', re.IGNORECASE)
_FIRST_ROW = re.compile(rf'^(?=.*[^\s,;|"])(?:{QUOTED}|.)*', re.MULTILINE)
_FIGURE = re.compile(r"\W*\d[\W\dTZ]*|true|false", re.IGNORECASE)
_NAME = re.compile(r"(?!n/?a$|null$|none$|true$|false$).*[^\W\d]{2}.*|[^\W\d]\w*|(19|20)\d\d|#", re.IGNORECASE)


def find_header(text: str, configured: str, declared: Collection[str], messages: Messages) -> tuple[str, int]:
    """The delimiter and the header's line. A row with one of the `declared` names is no title."""
    if len(configured) != 1 or configured in '"\r\n':
        raise WapError(
            f"{messages.shown_as}: `delimiter` must be one character, not a quote or a line break, but is "
            f'"{configured}".\nRemove the setting, or write it like `delimiter: ";"` or `delimiter: "\\t"`.'
        )
    stated = _SEP_LINE.match(text)
    first = _FIRST_ROW.search(text, stated.end() if stated else 0)
    if not first:
        raise messages.error(1, "the file is empty", "Add a header row that names the columns")
    line = text.count("\n", 0, first.start()) + 1
    sample = text[: text.find("\n", first.end() + _SAMPLED_CHARACTERS) + 1 or None]
    candidates = [stated[1]] if stated else dict.fromkeys((configured, *_USUAL))
    tables = {each: _rows(sample, each, line) for each in candidates}

    # Neither a quoted character nor a tab that pads another delimiter is one itself.
    bare = re.sub(r"\t*([,;|])\t*", r"\1", re.sub(QUOTED, "name", first[0]))
    present = {each: [len(row.cells) for row in rows] for each, rows in tables.items() if each in bare and rows}
    with_body = {each: widths for each, widths in present.items() if widths[1:]}  # A wrong one may trip over a quote.
    even = [each for each, widths in (with_body or present).items() if set(widths) == {widths[0]} != {1}]
    if stated or (configured != DEFAULT and configured in bare):
        delimiter = next(iter(tables))
    elif configured != DEFAULT and even == [DEFAULT] and ", " in bare:
        messages.note(line, f"the file is one column, as `delimiter` is {excerpt(configured)}", "Unset it to split it")
        delimiter = configured
    elif len(even) > 1:
        cause = f"the delimiter could be {' or '.join(map(excerpt, even))}: each splits the rows evenly"
        way_out = "Put quotes around the headers that hold one of these characters"
        if DEFAULT not in even or (";" in even and re.search(r";[-\d.]+,\d", sample)):
            raise messages.error(line, cause, way_out)
        messages.note(line, f"{cause}. The comma is used, as in dbt", way_out)
        delimiter = DEFAULT
    elif even:
        delimiter = even[0]
    else:  # Among ragged rows, the nearest fit. A comma in the header is dbt's reading, however short the rows.
        splitting = [each for each, widths in present.items() if each == DEFAULT or median_low(widths) > 1]
        nearest = max(splitting, key=lambda each: present[each].count(present[each][0]), default=DEFAULT)
        delimiter = nearest if configured == DEFAULT else configured

    if header := _under_title(tables, delimiter, configured, declared):
        cause = f"{excerpt(first[0])} is skipped as a title: the header is on line {header[1]}"
        messages.note(line, cause, "Delete the title. If it is the header, name its column in `column_types`")
        delimiter, line = header
    if delimiter != configured:
        way_out = f"Set `delimiter` to {excerpt(delimiter)} for this seed"
        if configured != DEFAULT:
            cause = f"CSV syntax error: `delimiter` is {excerpt(configured)}, but the file uses {excerpt(delimiter)}"
            raise messages.error(1 if stated else line, cause, f"{way_out}, or remove the setting")
        cause = f"the delimiter is taken to be {excerpt(delimiter)}, where dbt would use a comma"
        messages.note(line, cause, f"{way_out}, or keep each line as text by putting quotes around the header")
    return delimiter, line


def _rows(sample: str, delimiter: str, line: int) -> list[Row]:
    rows: list[Row] = []
    with suppress(WapError):  # The sample may end inside a cell.
        rows.extend(row for row in split_rows(sample, delimiter, Messages(""), line) if row.filled)
    return rows


def _under_title(
    tables: dict[str, list[Row]], delimiter: str, configured: str, declared: Collection[str]
) -> tuple[str, int] | None:
    """The delimiter and header line of a table that is plain to see below the first row."""
    if not tables[delimiter] or any(cell.strip().lower() in declared for cell in tables[delimiter][0].cells):
        return None
    is_one_column = all(len(row.cells) == 1 for row in tables[delimiter])
    for each in dict.fromkeys((delimiter, *(tables if configured == DEFAULT else ()))):
        rows = tables[each]
        for index, row in enumerate(rows[1 : _TALLEST_TITLE + 1], 1):
            if each != delimiter and delimiter in "".join(row.cells):
                continue
            if _is_header(rows[:index], row, rows[index + 1 :], is_one_column):
                return each, row.line
    return None


def _is_header(titles: Sequence[Row], row: Row, body: Sequence[Row], is_one_column: bool) -> bool:
    names, top = [cell.strip() for cell in row.filled], titles[0]
    if any(len(each.filled) >= len(names) for each in titles) or (row.cells[0] and not top.cells[0]):
        return False
    if not body or len(set(names)) < len(names) or not all(map(_NAME.fullmatch, names)):
        return False
    if any(len(each.filled) > len(names) + (not row.cells[0]) for each in body):
        return False
    if is_one_column and any(len(each.cells) != len(row.cells) for each in body):
        return False  # dbt reads this file, as one column.
    is_apart = row.line - titles[-1].line > body[0].line - row.line
    over_figures = 0
    for index, name in enumerate(row.cells):
        below = [cell for each in body if (cell := "".join(each.cells[index : index + 1]).strip())]
        if below and name.strip() and not _FIGURE.fullmatch(name) and all(map(_FIGURE.fullmatch, below)):
            over_figures += 1
    if len(top.filled) > 1 and len(top.cells) >= len(row.cells) and not is_apart:
        return over_figures > 2  # Headings over groups of columns, or else a header that leaves a column unnamed.
    # A table of words shows less. `Full name` over `Smith, John` is one column that lacks its quotes.
    is_phrase = len(top.filled) == 1 and " " in top.filled[0].strip() and names == row.filled
    return (
        over_figures > 0
        or is_apart
        or (is_phrase and not is_one_column and (len(names) > 2 or "".join(names).islower()))
    )
