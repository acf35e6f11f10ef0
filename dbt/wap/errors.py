"""Failures that a user can act on. Each message names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class WapError(Exception):
    """Shown as its message alone, never as a traceback."""


class SparkError(WapError):
    """Spark refused or failed a statement."""


class ConflictError(WapError):
    """Main no longer holds the versions that a publish started from."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(sorted(names))
        super().__init__(f"Changed on main by someone else: {', '.join(self.names)}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word. Empty if none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""
