"""Checks that a seed's rows form one table under one header, and turns them into columns."""

import re
from collections.abc import Collection, Sequence

from dbt.wap.core.words import count
from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.delimiter import DEFAULT, USUAL
from dbt.wap.write.seeds.messages import excerpt, seed_error
from dbt.wap.write.seeds.rows import QUOTED, Row

_TALLEST_TITLE = 10
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$")


def header_name(cell: str) -> str:
    return _PADDING.sub("", cell)


def to_columns(rows: Sequence[Row], shown_as: str) -> list[RawColumn]:
    header = next((row for row in rows if any(map(header_name, row.cells))), None)
    if header is None:
        raise seed_error(shown_as, 1, "the file is empty.", "Add a header row that names the columns.")
    names = [header_name(cell) for cell in header.cells]
    width = max(position for position, name in enumerate(names, 1) if name)
    body = [row for row in rows if row.line > header.line and (width == 1 or row.cells != [""])]

    _refuse_title(header, body, shown_as)
    _refuse_duplicates(header.line, names, shown_as)
    _refuse_ragged_rows(header, width, body, shown_as)
    _refuse_unnamed_values(header.line, names, body, shown_as)

    lines = tuple(row.line for row in body)
    return [
        RawColumn(shown_as, name, [row.cells[index] for row in body], lines) for index, name in enumerate(names) if name
    ]


def refuse_table_under_title(column: RawColumn, header_line: int, text: str) -> None:
    """A title hides the delimiter from detection, so the table under it would pass for one column."""
    body = re.sub(QUOTED, "cell", "\n".join(text.split("\n")[header_line:]))
    below = [line for line in body.split("\n") if line.strip()]
    for delimiter in (candidate for candidate in USUAL if candidate != DEFAULT):
        counts = [line.count(delimiter) for line in below]
        first = next((index for index, found in enumerate(counts[:_TALLEST_TITLE]) if found), len(counts))
        table = counts[first:]
        if len(table) > max(first, 1) and len(set(table)) == 1:
            raise seed_error(
                column.shown_as,
                header_line,
                f"{excerpt(column.name)} looks like a title above a table split by {excerpt(delimiter)}.",
                "Delete the lines above the header. If the file does have one column, "
                f"say so with `column_types: {{{column.name}: string}}`.",
            )


def refuse_repeated_header(columns: Sequence[RawColumn], declared: Collection[str]) -> None:
    """Files pasted together repeat their header, which would turn every column into text."""
    first, *others = columns
    if not others or first.name in declared:
        return
    for index, cell in enumerate(first.cells):
        if first.name in cell and all(header_name(each.cells[index]) == each.name for each in columns):
            raise first.error(cell.strip(), "starts a row that repeats the header", "Delete the row")


def _refuse_title(header: Row, body: Sequence[Row], shown_as: str) -> None:
    wider = next((row for row in body[:_TALLEST_TITLE] if row.filled > 1), None)
    if header.filled == 1 and wider:
        raise seed_error(
            shown_as,
            header.line,
            f"{excerpt(''.join(header.cells).strip())} looks like a title above the header: "
            f"it is one cell, and line {wider.line} has {wider.filled}.",
            "Delete the lines above the header. If this is the header, name every column, "
            "and put quotes around cells that hold the delimiter.",
        )


def _refuse_duplicates(line: int, names: Sequence[str], shown_as: str) -> None:
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        first = seen.setdefault(name.lower(), position)
        if name and first != position:
            cause = f"duplicate header: columns {first} and {position} are both named {excerpt(name)}."
            raise seed_error(shown_as, line, cause, "Rename one of them. Spark ignores case in names.")


def _refuse_ragged_rows(header: Row, width: int, body: Sequence[Row], shown_as: str) -> None:
    # Some exports end every row with a delimiter. In a few rows only, it means that cells have shifted.
    evenly_padded = len({len(row.cells) for row in body}) == 1
    for row in body:
        if width <= len(row.cells) <= len(header.cells):
            continue
        if len(row.cells) < width:
            way_out = "Add a delimiter for each empty cell, or delete the row if it is not data."
        elif evenly_padded and not "".join(row.cells[width:]).strip():
            continue
        else:
            way_out = "Put quotes around cells that hold the delimiter, such as numbers with decimal commas."
        if row is body[0]:
            way_out += f" If line {header.line} is a title, delete the lines above the header."
        cause = f"the row has {count(len(row.cells), 'cell')}, but the header on line {header.line} has {width}."
        raise seed_error(shown_as, row.line, cause, way_out)


def _refuse_unnamed_values(line: int, names: Sequence[str], body: Sequence[Row], shown_as: str) -> None:
    for index in (index for index, name in enumerate(names) if not name):
        for row in body:
            if index < len(row.cells) and (value := row.cells[index].strip()):
                raise seed_error(
                    shown_as,
                    line,
                    f"column {index + 1} has no header, but holds {excerpt(value)} on line {row.line}.",
                    "Name the column or delete it. If this line is a title, delete it.",
                )
