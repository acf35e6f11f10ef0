"""Splits a seed's text into rows of cells, each with the line on which it starts."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from dbt.wap.write.seeds.encoding import REMOVE_NUL
from dbt.wap.write.seeds.messages import Messages

QUOTED = r'"(?:[^"]|"")*"'

_LONGEST_CELL = 2**31 - 1  # The largest limit that fits a C long on every platform.
_QUOTE_IT = 'Put quotes around the whole cell and double each quote inside it: "a ""quoted"" word"'


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


def split_rows(text: str, delimiter: str, messages: Messages, start: int = 1) -> Iterator[Row]:
    """Every row from line `start` on, the first being a header."""
    # The limit is global to the process. Restoring it would race with seeds read on other threads.
    csv.field_size_limit(_LONGEST_CELL)
    lines = io.StringIO(text, newline="").readlines()[start - 1 :]
    if lines and delimiter != " ":  # `csv` would keep or refuse the padding around a quoted header.
        edge = re.escape(delimiter)
        lines[0] = re.sub(rf"(^|{edge})[ \ufeff]*({QUOTED}) *(?={edge}|$)", r"\1\2", lines[0])
    reader, is_noted = csv.reader(lines, delimiter=delimiter, strict=True), False
    while (done := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            if "NUL" in str(error):  # Python 3.10 reads none.
                raise messages.error(start + done, "the line holds a NUL character", REMOVE_NUL) from None
            # dbt forgives stray quotes, but one that stays open would swallow the rows after it.
            cells, *rest = csv.reader([lines[done], ""], delimiter=delimiter)
            if not rest:
                cause = "CSV syntax error: a quote that opens in this row is not closed at the end of a cell"
                raise messages.error(start + done, cause, _QUOTE_IT) from None
            if not is_noted:
                messages.note(start + done, "text follows a closing quote, so such quotes are dropped", _QUOTE_IT)
            is_noted = True
        yield Row(start + done, cells)
