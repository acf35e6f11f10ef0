"""Names for plain files, as in parquet.`/folder`."""

import re
from pathlib import Path

FORMATS = frozenset({"csv", "json", "orc", "parquet", "text"})  # As in Landing.java.
BY_PATH = "wap_files"  # As in LandingCatalog.java.


def path_in(schema: str | None, identifier: str | None) -> str | None:
    """The path, if the two are a format and a path. A table's name holds no slash, so a real schema is never one."""
    if not schema or not identifier or "/" not in identifier or schema.strip("`").lower() not in FORMATS:
        return None
    quoted = re.fullmatch(r"`((?:[^`]|``)*)`", identifier)
    return quoted[1].replace("``", "`") if quoted else identifier


def located(path: str, root: Path) -> str:
    """A relative path starts at `root`. One that starts with a slash is on Spark's default file system."""
    return path if re.match(r"[A-Za-z][\w+.-]*:/|/|\$\{", path) else f"file:{root / path}"
