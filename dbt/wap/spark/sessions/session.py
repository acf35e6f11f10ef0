"""A Spark session whose catalog is one branch, or main, and that has proved it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Field
from dbt.wap.spark.sessions.rows import Rows

# Read once, when the JVM starts.
_FIXED_AT_START = ("spark.driver.", "spark.executor.", "spark.jars", "spark.sql.extensions")


@dataclass(frozen=True)
class Destination:
    """Where a session's statements go."""

    catalog: str
    settings: Mapping[str, str] = field(repr=False)
    marker: str | None = None  # A schema that exists on this branch alone. None for main.


@dataclass(frozen=True)
class Result:
    columns: tuple[Field, ...] = ()
    rows: Sequence[tuple[Any, ...]] = ()


def session_settings(user: Mapping[str, str], destination: Destination) -> dict[str, str]:
    settings = {"spark.sql.ansi.enabled": "false", **user, **destination.settings}
    return {key: value for key, value in settings.items() if not key.startswith(_FIXED_AT_START)}


class Session(ABC):
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.is_pristine = True  # Nothing has changed its settings since it was made.

    def _prove(self, run: Callable[[str], object]) -> None:
        """Spark silently ignores a catalog setting that comes too late, and would then write on main."""
        catalog, marker = self._destination.catalog, self._destination.marker
        if marker is None:
            return
        try:
            run(f"describe namespace {quote_name(catalog)}.{marker}")
        except SparkError as error:
            self.close()
            raise WapError(
                f"Spark could not show that its catalog `{catalog}` is on the branch, so nothing was run. "
                f"Check `catalog` and `state` in the profile, that Spark can reach them, and that no hook or "
                f"setting changes `spark.sql.catalog.{catalog}`.\nSpark said: {error}"
            ) from None

    @cached_property
    def version(self) -> str:
        return str(self.run("select version()").rows[0][0]).split()[0]

    def scanned(self) -> tuple[int, int]:
        """The data files, and their bytes, that this session has planned to read in the catalog. See Scans.java."""
        rows = self.run(f"describe namespace {quote_name(self._destination.catalog)}.__wap_scans").rows
        files, size = next(value for name, value in rows if name == "Comment").split()
        return int(files), int(size)

    def stage_rows(self, name: str, rows: Rows) -> None:
        """Makes them readable in this session as a temporary view."""
        if rows.are_few:
            self.run(rows.as_view(name))
        else:
            self.stage(name, rows.as_arrow())

    @abstractmethod
    def fork(self) -> "Session":
        """A session that starts with this one's settings and temporary objects, and then keeps its own."""

    @abstractmethod
    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        """Runs one statement to its end. Without `fetch`, a query's rows are computed and discarded."""

    @abstractmethod
    def columns(self, query: str) -> tuple[Field, ...]:
        """A query's columns, found without running it."""

    @abstractmethod
    def stage(self, name: str, data: object) -> None:
        """Makes a Spark, pandas or Arrow frame readable in this session as a temporary view."""

    @abstractmethod
    def call(self, work: Callable[[Any], object]) -> None:
        """Runs Python code, which is given this session's `SparkSession`."""

    @abstractmethod
    def cancel(self) -> None:
        """Stops the statement in flight. The session is spent."""

    @abstractmethod
    def close(self) -> None: ...
