"""Turns a seed's bytes into text. Only UTF-8 is read, since any other encoding would be a guess."""

import codecs
import re
from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import seed_error

_SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel: Save As, "CSV UTF-8").'

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_SIGNATURES = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
    ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), "a spreadsheet workbook or an archive"),
    ((b"\x1f\x8b",), "a gzip archive"),
)


def read_text(path: Path, shown_as: str) -> str:
    """The file's text without a byte-order mark. Line endings are left as they are."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise WapError(
            f"{shown_as} cannot be read: {error.strerror}.\nCheck that the file exists and is readable."
        ) from error

    for signatures, kind in _SIGNATURES:
        if data.startswith(signatures):
            raise seed_error(shown_as, 1, f"the file is {kind}, not UTF-8 text.", _SAVE_AS_UTF8)

    if (nul := data.find(b"\0")) >= 0:
        cause = "there is a NUL byte, so the file is probably UTF-16 or damaged, not UTF-8 text."
        raise seed_error(shown_as, _line_at(data, nul), cause, f"{_SAVE_AS_UTF8} Remove any NUL that stays.")

    try:
        return data.decode("utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        cause = f"byte 0x{data[error.start]:02X} is not UTF-8. The encoding is probably {_guess(data)}."
        raise seed_error(shown_as, _line_at(data, error.start), cause, _SAVE_AS_UTF8) from None


def _line_at(data: bytes, offset: int) -> int:
    return len(data[: offset + 1].splitlines())


def _guess(data: bytes) -> str:
    # Western text has an accent here and there, while other scripts fill whole words with high bytes.
    if re.search(rb"[\x80-\xff]{4}", data):
        return "a regional one, such as Windows-1251, Shift JIS or GBK"
    return "Windows-1252 (Latin-1)"
