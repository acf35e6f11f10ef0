"""A Spark session whose catalog is one branch, or main, and that has proved it."""

import json
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.names import relation_name
from dbt.wap.core.plan import Plan
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import Statement
from dbt.wap.core.types import Field
from dbt.wap.spark.sessions.analysis import Analysis
from dbt.wap.spark.sessions.plans import plan_from
from dbt.wap.spark.sessions.relay import Ask, ClashError, Relay
from dbt.wap.spark.sessions.rows import Rows

T = TypeVar("T")

JAR_VERSION = 1  # As in Requests.java. The first release's jar tells none, and lacks only `activity`.
ACTIVITY = "__wap_activity"
CHECKPOINT = "__wap_checkpoint_"

_MOST_CLASHES = 20
# Each commits once and changes nothing else, so one that lost a race can be run again.
_REPEATABLE = frozenset({"insert", "merge", "update", "delete", "with", "create", "replace", "alter", "truncate"})
_DEFAULTS = {
    "spark.sql.ansi.enabled": "false",
    # Without it, a cached batch of seven rows has 200 partitions, and so has every step that reads it.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
}
# Read once, when the JVM starts.
_FIXED_AT_START = ("spark.driver.", "spark.executor.", "spark.jars", "spark.sql.extensions")


@dataclass(frozen=True)
class Destination:
    """Where a session's statements go."""

    catalog: str
    settings: Mapping[str, str] = field(repr=False)
    marker: str | None = None  # A schema that exists on this branch alone. None for main.
    has_logs: bool = False  # Whether it needs the option `wap.logs`, which an older jar would ignore.
    relay: Callable[[Ask], Relay] | None = None
    can_bring_jar: bool = False  # Otherwise Iceberg loads the adapter's classes by name, and sees no session's own.


@dataclass(frozen=True)
class Result:
    columns: tuple[Field, ...] = ()
    rows: Sequence[tuple[Any, ...]] = ()


@dataclass(frozen=True)
class Activity:
    """What a session did, as its catalog saw it. A metadata table or a snapshot counts as its base table."""

    loaded: frozenset[tuple[str, str]]  # Each table or view, with its metadata location.
    scanned: frozenset[str]  # Those that were read, and not only looked at. In doubt, a relation is here.
    changed: frozenset[str]  # Those that this session committed to, created, replaced, dropped or renamed.


def read_activity(answer: str) -> Activity | None:
    told = json.loads(answer)
    if told["version"] != JAR_VERSION or not told["complete"]:
        return None
    return Activity(
        frozenset((relation_name(schema, table), location) for schema, table, location in told["loaded"]),
        frozenset(relation_name(*each) for each in told["scanned"]),
        frozenset(relation_name(*each) for each in told["changed"]),
    )


def session_settings(user: Mapping[str, str], destination: Destination) -> dict[str, str]:
    settings = {**_DEFAULTS, **user, **destination.settings}
    return {key: value for key, value in settings.items() if not key.startswith(_FIXED_AT_START)}


class Session(ABC):
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.is_pristine = True  # Nothing has changed its settings since it was made.
        self._cancelled = False
        self._jar_records = True
        self._at_work = 0
        self._has_worked = False  # Since the last `activity`, as is the next.
        self._has_gap = False
        self._relay: Relay | None = None

    def _prove(self) -> None:
        """Spark silently ignores a catalog setting that comes too late, and would then write on main."""
        catalog, marker = self._destination.catalog, self._destination.marker
        if marker is None:
            return
        try:
            if self._destination.relay is not None:
                self._relay = self._destination.relay(self._ask_now)
                self._relay.tell("")
            comment = self._comment_of(marker)
        except SparkError as error:
            self.close()
            raise WapError(
                f"Spark could not show that its catalog `{catalog}` is on the branch, so nothing was run. "
                f"Check `catalog` and `state` in the profile, that Spark can reach them, and that no hook or "
                f"setting changes `spark.sql.catalog.{catalog}`.\nSpark said: {error}"
            ) from None
        told = re.fullmatch(r"dbt-spark-wap\.jar (\d+)", comment)
        self._jar_records = told is not None
        if told and int(told[1]) != JAR_VERSION:
            self._refuse_jar(
                f"Spark has version {told[1]} of dbt-spark-wap.jar, and this release of the adapter needs version "
                f"{JAR_VERSION}"
            )
        if self._destination.has_logs:
            try:
                self._comment_of("__wap_logs")
            except SparkError:
                self._refuse_jar("Spark's dbt-spark-wap.jar is too old for a project with Elementary")

    def _refuse_jar(self, cause: str) -> None:
        self.close()
        raise WapError(
            f"{cause}, so nothing was run. Renew the jar, then restart the server: "
            'dbt-wap spark jars "$SPARK_HOME/jars"'
        )

    def _ask_now(self, catalog: str, request: str) -> str:
        """On the connection as it is: a new one would know nothing."""
        return self._comment_of(request, catalog)

    def _comment_of(self, schema: str, catalog: str | None = None) -> str:
        rows = self._text_rows(f"describe namespace {quote_name(catalog or self._destination.catalog)}.{schema}")
        return next((str(value) for name, value in rows if name == "Comment"), "")

    def _text_rows(self, sql: str) -> Sequence[tuple[Any, ...]]:
        return self._send(sql).rows

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Whatever may make Spark load a table has to run in here. Python code may call `activity` meanwhile."""
        self._at_work += 1
        try:
            yield
        finally:
            self._has_worked = True
            self._at_work -= 1

    def _relayed(self, work: Callable[[], T], code: str | None) -> T:
        """`code` is its SQL, or None for Python."""
        for _ in range(_MOST_CLASHES if self._relay else 0):
            try:
                return self._relayed_once(work, code)
            except ClashError:
                if not code or Statement(code).words[0] not in _REPEATABLE:
                    raise
        return self._relayed_once(work, code)

    def _relayed_once(self, work: Callable[[], T], code: str | None) -> T:
        if self._relay is None:
            return work()
        if self._at_work > 1:  # Python code has called back, and may have committed.
            self._collect(self._relay)
        self._relay.tell(code)
        try:
            result = work()
        except Exception:
            with suppress(WapError):
                self._collect(self._relay)
            raise
        self._collect(self._relay)
        return result

    def _collect(self, relay: Relay) -> None:
        if self._cancelled:
            raise SparkError("Cancelled.")
        try:
            relay.collect()
        except ClashError:
            raise
        except BaseException:  # Its commit must not turn up later, as another statement's.
            self._abandon()
            raise

    def _abandon(self) -> None:
        self._cancelled, self.is_pristine = True, False

    def activity(self) -> Activity | None:
        """What this session has done since the last call, or None if that cannot be known."""
        if not self._jar_records:
            return None
        has_worked, has_gap = self._has_worked or self._at_work > 0, self._has_gap
        self._has_worked = self._has_gap = False
        try:
            found = self._take_activity() if has_worked else Activity(frozenset(), frozenset(), frozenset())
        except Exception:
            self._has_worked = self._has_gap = True  # The jar may still hold it, and would tell it as the next.
            return None
        return None if has_gap else found

    def _take_activity(self) -> Activity | None:
        return read_activity(self.ask(ACTIVITY))

    @cached_property
    def version(self) -> str:
        return str(self.run("select version()").rows[0][0]).split()[0]

    def scanned(self) -> tuple[int, int]:
        """The data files, and their bytes, that this session has planned to read in the catalog."""
        files, size = self.ask("__wap_scans").split()
        return int(files), int(size)

    def analyse(self, query: str) -> Analysis:
        return Analysis.parse(self._ask_about(query, f"__wap_analyse_{query.encode().hex()}"))

    def request(self, name: str, about: str = "", **arguments: object) -> Any:
        """A request of the jar that takes and gives JSON. `about` is SQL that names what it will load."""
        return json.loads(self._ask_about(about, f"__wap_{name}_{json.dumps(arguments).encode().hex()}"))

    def plan_of(self, query: str) -> Plan:
        function = f"dbt_wap_{uuid.uuid4().hex[:8]}"
        self.is_pristine = False  # It keeps the function, and so has to end with its work.
        return plan_from(self.request("plan", query, query=query, function=function), function)

    def checkpoint(self, view: str) -> None:
        """Computes a temporary view, and makes it a view of those rows."""
        self.is_pristine = False  # So it ends with its node, and Spark frees the rows.
        self.run(f"describe namespace {quote_name(self._destination.catalog)}.{CHECKPOINT}{view.encode().hex()}")

    def stage_rows(self, name: str, rows: Rows) -> None:
        """Makes them readable in this session as a temporary view."""
        if rows.are_few:
            self.run(rows.as_view(name))
        else:
            self.stage(name, rows.as_arrow())

    def cancel(self) -> None:
        """Stops the statement in flight. The session is spent."""
        self._cancelled, self.is_pristine = True, False

    @abstractmethod
    def _send(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        """Runs a statement on the connection as it is."""

    @abstractmethod
    def ask(self, request: str) -> str:
        """Asks the adapter's jar for what SQL has no words for. Requests.java lists the requests."""

    @abstractmethod
    def _ask_about(self, query: str, request: str) -> str:
        """As `ask`, for a request that makes Spark load what the query names."""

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
    def close(self) -> None: ...
