"""Decides which character separates a seed's cells."""

import re
from itertools import islice

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import excerpt, seed_error
from dbt.wap.write.seeds.rows import QUOTED, split_rows

# dbt passes a comma both when the user chose it and when the user chose nothing.
DEFAULT = ","
USUAL = (",", ";", "\t", "|")

_SAMPLED_ROWS = 200
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n|$)', re.IGNORECASE)
_HEADER_START = re.compile(r'^.*[^\s,;|"]', re.MULTILINE)
_HEADER = re.compile(rf"(?:{QUOTED}|.)*")


def choose_delimiter(text: str, configured: str, shown_as: str) -> tuple[str, str]:
    """The delimiter, and the text with Excel's `sep=` line left empty so that lines keep their numbers."""
    if len(configured) != 1 or configured in '"\r\n':
        raise WapError(
            f"{shown_as}: `delimiter` must be one character, not a quote or a line break, but is "
            f'"{configured}".\nRemove the setting, or write it like `delimiter: ";"` or `delimiter: "\\t"`.'
        )
    if stated := _SEP_LINE.match(text):
        if configured not in (DEFAULT, stated[1]):
            raise _wrong_delimiter(shown_as, 1, configured, stated[1])
        return stated[1], text[stated.end() :]

    line, header = _bare_header(text)
    present = [candidate for candidate in USUAL if candidate in header]
    if configured == DEFAULT:
        return _detect(text, present, shown_as, line), text
    if configured not in header:
        for candidate in present:
            if _fits(_widths(text, candidate)):
                raise _wrong_delimiter(shown_as, line, configured, candidate)
    return configured, text


def _detect(text: str, present: list[str], shown_as: str, line: int) -> str:
    if present in ([], [DEFAULT]):
        return DEFAULT
    widths = {candidate: _widths(text, candidate) for candidate in present}
    fitting = [candidate for candidate in present if _fits(widths[candidate])]
    if len(fitting) > 1:
        raise seed_error(
            shown_as,
            line,
            f"the delimiter could be {' or '.join(map(excerpt, fitting))}: each splits the rows evenly.",
            "Put quotes around the headers that hold one of these characters.",
        )
    if fitting:
        return fitting[0]
    # The rows are ragged or the file has one column. The nearest fit makes a message blame the right row.
    even_rows = {candidate: counts.count(counts[0]) for candidate, counts in widths.items() if counts and counts[0] > 1}
    splitting = [candidate for candidate in even_rows if any(count > 1 for count in widths[candidate][1:])]
    return max(splitting, key=even_rows.__getitem__, default=DEFAULT)


def _bare_header(text: str) -> tuple[int, str]:
    """The header's line, and its text without quoted parts or the tabs that pad another delimiter."""
    found = _HEADER_START.search(text)
    start = found.start() if found else 0
    header = _HEADER.match(text, start)
    bare = re.sub(QUOTED, "name", header[0] if header else "")
    return text.count("\n", 0, start) + 1, re.sub(r"\t*([,;|])\t*", r"\1", bare)


def _widths(text: str, delimiter: str) -> list[int]:
    """The number of cells in each of the first rows, ending with 0 where the quoting breaks."""
    widths = []
    try:
        for row in islice(split_rows(text, delimiter, ""), _SAMPLED_ROWS):
            widths.append(len(row.cells))
    except WapError:
        widths.append(0)
    return widths


def _fits(widths: list[int]) -> bool:
    return len(set(widths)) == 1 and widths[0] > 1


def _wrong_delimiter(shown_as: str, line: int, configured: str, found: str) -> WapError:
    return seed_error(
        shown_as,
        line,
        f"CSV syntax error: `delimiter` is {excerpt(configured)}, but the file uses {excerpt(found)}.",
        f"Set `delimiter` to {excerpt(found)} for this seed, or remove the setting.",
    )
