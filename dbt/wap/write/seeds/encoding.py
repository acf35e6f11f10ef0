"""Turns a seed's bytes into text. Only UTF-8 is read, since any other encoding would be a guess."""

from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import seed_error


def read_text(path: Path, shown_as: str) -> str:
    """The file's text without a byte-order mark. Line endings are left as they are."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise WapError(
            f"{shown_as} cannot be read: {error.strerror}.\nCheck that the file exists and is readable."
        ) from error
    except UnicodeDecodeError as error:
        raise _not_utf8(shown_as, error.object[: error.start + 1], f"byte 0x{error.object[error.start]:02X}") from None
    if "\0" in text:  # UTF-16 without a byte-order mark can decode, with a NUL beside each letter.
        raise _not_utf8(shown_as, text[: text.index("\0") + 1].encode(), "a NUL byte")
    return text.lstrip("\ufeff")  # Some tools add a second mark.


def _not_utf8(shown_as: str, read_so_far: bytes, found: str) -> WapError:
    cause, way_out = (
        f"the file is not UTF-8 text: it has {found}.",
        'Save it as UTF-8 (in Excel: Save As, "CSV UTF-8").',
    )
    return seed_error(shown_as, len(read_so_far.splitlines()), cause, way_out)
