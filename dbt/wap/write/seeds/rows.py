"""Splits a seed's text into rows of cells, each with the line on which it starts."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from dbt.wap.write.seeds.messages import seed_error

QUOTED = r'"(?:[^"]|"")*"'

# The largest limit that fits a C long on every platform.
_LONGEST_CELL = 2**31 - 1


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


def unify_line_endings(text: str) -> str:
    """Rewrites the file's own line ending as LF, in cells too, where Git and editors also convert it."""
    ending = re.search(r"\r\n|\r|\n", text)
    return text.replace(ending[0], "\n") if ending else text


def split_rows(text: str, delimiter: str, shown_as: str) -> Iterator[Row]:
    """Every row that is not empty."""
    # The limit is global to the process. Restoring it would race with seeds read on other threads.
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(_lines(text, delimiter), delimiter=delimiter, strict=True)
    line = 1
    try:
        for cells in reader:
            # A lone `""` is how CSV writers spell a null in a file of one column.
            if cells == [""] or any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "a quote that opens in this row is never closed."
        elif reader.line_num > line:
            cause = f"a quote that opens in this row runs on to line {reader.line_num}, and text follows it."
        else:
            cause = "text follows a closing quote."
        way_out = 'Put quotes around the whole cell and double each quote inside it: "a ""quoted"" word".'
        raise seed_error(shown_as, line, f"CSV syntax error: {cause}", way_out) from None


def _lines(text: str, delimiter: str) -> Iterator[str]:
    """The lines, without the spaces around quoted headers, which `csv` would keep or refuse."""
    lines = io.StringIO(text, newline="")
    edge = re.escape(delimiter)
    padding = "" if delimiter == " " else " *"
    padded = re.compile(rf"(^|{edge}){padding}({QUOTED}){padding}(?={edge}|$)")
    for line in lines:
        yield padded.sub(r"\1\2", line)
        if line.replace(delimiter, "").strip():
            break
    yield from lines
