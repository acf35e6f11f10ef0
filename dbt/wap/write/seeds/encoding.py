"""Turns a seed's bytes into text. Only UTF-8 is read, as in dbt."""

from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import Messages

SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel: Save As, "CSV UTF-8")'
REMOVE_NUL = f"{SAVE_AS_UTF8}. Remove any NUL that stays"  # UTF-16 can decode, with a NUL beside each letter.


def read_text(path: Path, shown_as: str) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise WapError(f"{shown_as} cannot be read: {error.strerror}.\nCheck that it exists and is readable.") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise Messages(shown_as).error(line, "the file is not UTF-8 text", SAVE_AS_UTF8) from None
