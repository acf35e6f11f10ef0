"""The adapter's macros. Those whose names start with `_wap_` are internal."""

from pathlib import Path

PACKAGE_PATH = str(Path(__file__).parent)
