"""Small helpers for text that people read."""

from collections.abc import Mapping, Sequence
from typing import Any

MOST_NAMES = 8


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def aligned(steps: Sequence[tuple[str, str]]) -> list[str]:
    width = max((len(label) for label, _ in steps), default=0) + 1
    return [f"{label + ':':<{width}} {text}" for label, text in steps]


def as_text(settings: Mapping[Any, Any]) -> dict[str, str]:
    """Settings from YAML or Jinja, spelled as Spark and Iceberg read them."""
    return {str(key): str(value).lower() if isinstance(value, bool) else str(value) for key, value in settings.items()}


def printable(cell: object) -> str:
    text = "NULL" if cell is None else str(cell)
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more
