"""A Spark session whose catalog is one branch, or main, and that has proved it."""

import contextlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from dbt.wap.errors import SparkError, WapError
from dbt.wap.spark.jvm import JVM, Launch
from dbt.wap.spark.lexer import quote_name
from dbt.wap.tables.types import Field, fields_from_spark

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")

# Read once, when the JVM starts; jvm.py adds the adapter's own values to these.
_FIXED_AT_START = ("spark.driver.", "spark.jars", "spark.sql.extensions")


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


class Session:
    def __init__(self, spark: "SparkSession", destination: Destination) -> None:
        self.spark = spark
        self._destination = destination
        self._job_group = f"dbt-wap-{uuid.uuid4().hex}"
        self._cancelled = False
        self._running = False
        self.is_pristine = True  # Nothing has changed its settings since it was made.
        self._prove()

    @classmethod
    def open(cls, launch: Launch, destination: Destination) -> "Session":
        root = JVM.root(launch)
        with _translated():
            spark = root.newSession()
        for key, value in {
            "spark.sql.ansi.enabled": "false",
            **launch.settings,
            **destination.settings,
        }.items():
            if not key.startswith(_FIXED_AT_START):
                _set(spark, key, value)
        return cls(spark, destination)

    def fork(self) -> "Session":
        """A session that starts with this one's settings and temporary objects, and then keeps its own."""
        with _translated():
            clone = type(self.spark)(self.spark.sparkContext, self.spark._jsparkSession.cloneSession())
        return Session(clone, self._destination)

    def _prove(self) -> None:
        """Spark silently ignores a catalog setting that comes too late, and would then write on main."""
        if self._destination.marker is None:
            return
        try:
            self.run(f"describe namespace {quote_name(self._destination.catalog)}.{self._destination.marker}")
        except SparkError as error:
            self.close()
            raise WapError(
                f"Spark could not show that its catalog `{self._destination.catalog}` is on the branch, so "
                "nothing was run. Remove any hook or setting that changes `spark.sql.catalog."
                f"{self._destination.catalog}`, and check `catalog` in the profile.\nSpark said: {error}"
            ) from None

    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        """Runs one statement to its end. Without `fetch`, a query's rows are computed and discarded."""

        def execute() -> Result:
            frame = self.spark.sql(sql)
            columns = fields_from_spark(frame.schema.jsonValue())
            if not columns:
                return Result()
            if not fetch:
                frame.write.format("noop").mode("overwrite").save()
                return Result(columns)
            rows = (frame if limit is None else frame.limit(limit)).collect()
            return Result(columns, [tuple(_plain(value) for value in row) for row in rows])

        with _translated(sql):
            return self._cancellable(execute)

    def columns(self, query: str) -> tuple[Field, ...]:
        """A query's columns, found without running it."""
        with _translated(query):
            return fields_from_spark(self.spark.sql(query).schema.jsonValue())

    def stage(self, name: str, data: object) -> None:
        """Makes a Spark, pandas or Arrow frame readable in this session as a temporary view."""
        with _translated():
            self._cancellable(lambda: _to_frame(self.spark, data).createOrReplaceTempView(name))

    def call(self, work: "Callable[[SparkSession], object]") -> None:
        """Runs Python code that uses this session."""
        self.is_pristine = False
        with _translated():
            self._cancellable(lambda: work(self.spark))

    def _cancellable(self, work: Callable[[], T]) -> T:
        if self._cancelled:
            raise SparkError("Cancelled.")
        self.spark.sparkContext.setJobGroup(self._job_group, "dbt", interruptOnCancel=True)
        self._running = True
        try:
            result = work()
        except Exception:
            self._running = False
            raise
        self._running = False  # Not after Ctrl-C, which ends the wait and not the job.
        return result

    def cancel(self) -> None:
        """Stops running jobs and any that the statement in flight has yet to start. The session is spent."""
        self._cancelled, self.is_pristine = True, False
        with contextlib.suppress(SparkError), _translated():
            self.spark.sparkContext._jsc.sc().cancelJobGroupAndFutureJobs(self._job_group)

    def close(self) -> None:
        """Releases the catalogs' database connections, which Spark never does."""
        if self._running:
            self.cancel()
        with contextlib.suppress(SparkError), _translated():
            manager = self.spark._jsparkSession.sessionState().catalogManager()
            loaded = manager.listCatalogs(self.spark._jvm.scala.Option.empty())  # type: ignore[union-attr]
            for index in range(loaded.size()):
                if f"spark.sql.catalog.{loaded.apply(index)}" in self._destination.settings:
                    manager.catalog(loaded.apply(index)).close()


def _translated(sql: str = "") -> contextlib.AbstractContextManager[None]:
    from dbt.wap.spark.failures import translated  # It imports pyspark, which most commands can do without.

    return translated(sql=sql)


def _set(spark: "SparkSession", key: str, value: str) -> None:
    try:
        with _translated():
            spark.conf.set(key, value)
    except SparkError as error:
        if "CANNOT_MODIFY" not in str(error):
            raise WapError(f"Spark refuses the setting {key}: {error}") from None
        if spark.sparkContext.getConf().get(key) != value:
            raise WapError(
                f"This process already runs Spark with another value of {key}, which cannot change once Spark "
                "has started. Run this command in a process of its own."
            ) from None


def _plain(value: Any) -> Any:
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    return value.toJson() if hasattr(value, "toJson") else value


def _to_frame(spark: "SparkSession", data: Any) -> "DataFrame":
    import pyarrow
    from pyspark.sql import DataFrame

    if isinstance(data, DataFrame):
        if data.sparkSession._jsparkSession.equals(spark._jsparkSession):
            return data
        # A temporary view is registered in the session of its frame, so the plan has to move first.
        dataset = spark._jvm.org.apache.spark.sql.classic.Dataset  # type: ignore[union-attr]
        return DataFrame(dataset.ofRows(spark._jsparkSession, data._jdf.logicalPlan()), spark)
    if hasattr(data, "to_spark"):
        return _to_frame(spark, data.to_spark())
    if isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.Table.from_batches([data])
    elif type(data).__module__.partition(".")[0] == "pandas" and hasattr(data, "columns"):
        data = pyarrow.Table.from_pandas(data, preserve_index=False)
    if not isinstance(data, pyarrow.Table):
        raise WapError(f"A Python model must return a Spark, pandas or Arrow frame, not {type(data).__name__}.")
    return spark.createDataFrame(data)
