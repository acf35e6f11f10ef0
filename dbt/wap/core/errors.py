"""Failures that a user can act on. Each message names the cause and the way out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from dbt.wap.core.secrets import without_secrets


class WapError(Exception):
    """Shown as its message alone, never as a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))  # Servers and drivers quote what they were given.


class UnknownOutcomeError(WapError):
    """Main may have changed, so whoever shows this must not say that it has not."""


class RefusedError(WapError):
    """A catalog answered no. The request took no effect, and sending it again would not help."""


class ForbiddenError(RefusedError):
    """The login lacks a right."""


class SparkError(WapError):
    """Spark refused or failed a statement."""


class ConflictError(WapError):
    """Main no longer holds the versions that a publish started from."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(sorted(names))
        super().__init__(f"Changed on main by someone else: {', '.join(self.names)}.")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word. Empty if none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise WapError(
            f"{purpose} needs packages that are not installed ({str(error).splitlines()[0]}). Install "
            f"dbt-spark-wap with the extra [{extra}]: in its clone, run pip install '.[{extra}]'"
        ) from None


Notify = Callable[[str], None]
