"""The shape that every message about a seed shares."""

from dbt.wap.core.errors import WapError

_LONGEST_EXCERPT = 60


def seed_error(shown_as: str, line: int, cause: str, way_out: str) -> WapError:
    return WapError(f"{shown_as}, line {line}: {cause}\n{way_out}")


def excerpt(text: str) -> str:
    """The text in backticks, on one line and cut short."""
    if len(text) > _LONGEST_EXCERPT:
        text = f"{text[:_LONGEST_EXCERPT]}..."
    return "`" + text.replace("\r", "\\r").replace("\n", "\\n").replace("\t", "\\t") + "`"
