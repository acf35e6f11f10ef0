"""How a session learns of a branch that Spark cannot reach by itself."""

from collections.abc import Callable
from typing import Protocol

from dbt.wap.core.errors import SparkError

Ask = Callable[[str, str], str]  # Given a catalog of the session and a request, as Requests.java lists them.


class ClashError(SparkError):
    """Another session changed a relation during the statement, whose own commit therefore had no effect."""


class Relay(Protocol):
    """Belongs to one connection."""

    def tell(self, code: str | None) -> None:
        """Brings the session up to date for this SQL. None stands for Python, which may do anything."""

    def collect(self) -> None:
        """Stores what the session has committed. Until then, nobody else sees it."""
