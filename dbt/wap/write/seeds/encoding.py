"""Turns a seed's bytes into text. Only UTF-8 is read, since any other encoding would be a guess."""

from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import seed_error

_SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel: Save As, "CSV UTF-8").'


def read_text(path: Path, shown_as: str) -> str:
    """The file's text without a byte-order mark. Line endings are left as they are."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise WapError(
            f"{shown_as} cannot be read: {error.strerror}.\nCheck that the file exists and is readable."
        ) from error
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        cause = f"the file is not UTF-8 text: it has byte 0x{error.object[error.start]:02X}."
        raise seed_error(shown_as, line, cause, _SAVE_AS_UTF8) from None
    if "\0" in text:  # UTF-16 without a byte-order mark can decode, with a NUL beside each letter.
        line = len(text[: text.index("\0") + 1].encode().splitlines())
        cause = "the file is not UTF-8 text: it has a NUL byte."
        raise seed_error(shown_as, line, cause, f"{_SAVE_AS_UTF8} Remove any NUL that stays.")
    return text.lstrip("\ufeff")  # Some tools add a second mark.
