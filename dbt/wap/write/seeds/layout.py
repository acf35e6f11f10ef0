"""Turns a seed's rows into named columns of one length."""

import re
from collections.abc import Collection, Sequence

from dbt.wap.core.words import count
from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.encoding import REMOVE_NUL
from dbt.wap.write.seeds.messages import Messages, excerpt
from dbt.wap.write.seeds.rows import Row

_PADDING = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$")


def header_name(cell: str) -> str:
    return _PADDING.sub("", cell)


def to_columns(
    header: Row, rows: Sequence[Row], declared: Collection[str], messages: Messages, *, keep_empty_rows: bool
) -> list[RawColumn]:
    names = [header_name(cell) for cell in header.cells]
    if any("\0" in name for name in names):
        raise messages.error(header.line, "a column's name cannot hold a NUL character", REMOVE_NUL)
    body = _body(header, names, rows, messages, keep_empty_rows)
    lines = tuple(row.line for row in body)
    columns: dict[str, RawColumn] = {}
    for index, written in enumerate(names):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        # As in dbt, the first column without a name is `a`, the 27th `aa`, and a second `id` is `id_2`.
        name = wanted = written or chr(ord("a") + index % 26) * (index // 26 + 1)
        if not written and name not in declared and not "".join(cells).strip():
            messages.note(header.line, f"column {index + 1} is left out: it has no name or values", "Name or delete it")
            continue
        for number in range(2, len(names) + 1):
            name = f"{wanted}_{number}" if name.lower() in columns else name
        if name != written:
            cause = f"repeats the name {excerpt(written)}" if written else "has no header"
            way_out = "Name it in the file. If this line is a title, delete it"
            messages.note(header.line, f"column {index + 1} {cause}, and is loaded as `{name}`", way_out)
        columns[name.lower()] = RawColumn(messages, name, cells, lines)
    if not columns:
        raise messages.error(header.line, "the file is empty", "Add a header row that names the columns")

    # Files pasted together repeat their header, which would turn every column into text.
    for row in body if len(columns) > 1 and next(iter(columns)) not in declared else ():
        if names[0] in row.cells[0] and list(map(header_name, row.cells)) == names:
            raise messages.error(row.line, "the row repeats the header", "Delete it, or declare the first column")
    return list(columns.values())


def _body(header: Row, names: Sequence[str], rows: Sequence[Row], messages: Messages, keep_empty: bool) -> list[Row]:
    if keep_empty:
        rows = [row if row.filled else Row(row.line, [""] * len(names)) for row in rows]
    # A lone `""` is how CSV writers spell a null in a file of one column.
    body = [row for row in rows if keep_empty or row.filled or (row.cells == [""] and len(names) == 1)]
    if empty := {row.line for row in rows} - {row.line for row in body}:
        cause = f"{count(len(empty), 'empty row')} skipped, where dbt would load nulls"
        messages.note(
            min(empty), cause, "Delete such rows, write `null` in a cell to keep one, or set `keep_empty_rows: true`"
        )
    width = len(names)
    # Some exports end every row with a delimiter. In a few rows only, it means that cells have shifted.
    is_even = len({len(row.cells) for row in body}) == 1
    for row in body:
        if len(row.cells) > width and (not is_even or "".join(row.cells[width:]).strip()):
            raise messages.error(
                row.line,
                f"the row has {len(row.cells)} cells, but the header on line {header.line} has {width}",
                "Put quotes around cells that hold the delimiter, such as numbers with decimal commas. "
                f"If line {header.line} is a title, delete the lines above the header",
            )
    if short := [row for row in body if any(names[len(row.cells) :])]:
        cause = f"{count(len(short), 'short row')} filled up with nulls, as in dbt"
        messages.note(short[0].line, cause, "Add a delimiter for each empty cell, or delete a row that is not data")
    return body
