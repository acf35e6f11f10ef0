"""A session of the Spark that runs beside this process."""

import contextlib
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.types import Field, fields_from_spark
from dbt.wap.spark import internals
from dbt.wap.spark.runtime.jvm import JVM
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.frames import arrow_table, run_on
from dbt.wap.spark.sessions.session import Destination, Result, Session, session_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")


class LocalSession(Session):
    def __init__(self, spark: "SparkSession", destination: Destination) -> None:
        super().__init__(destination)
        self.spark = spark
        self._job_group = f"dbt-wap-{uuid.uuid4().hex}"
        self._running = False
        self._catalogs: dict[str, Any] = {}  # In the JVM.
        self._prove()

    @classmethod
    def open(cls, launch: Launch, destination: Destination) -> "LocalSession":
        root = JVM.root(launch)
        with _translated():
            spark = root.newSession()
        for key, value in session_settings(launch.settings, destination).items():
            _set(spark, key, value)
        return cls(spark, destination)

    def fork(self) -> "LocalSession":
        with _translated():
            clone = internals.clone(self.spark)
        return LocalSession(clone, self._destination)

    def ask(self, request: str) -> str:
        if self._cancelled:
            raise SparkError("Cancelled.")
        return self._ask_now(self._destination.catalog, request)

    def _ask_now(self, catalog: str, request: str) -> str:
        """A call is far quicker than a statement."""
        with _translated():
            if catalog not in self._catalogs:
                self._catalogs[catalog] = internals.catalog(self.spark, catalog)
            return str(self._catalogs[catalog].answer(request))

    def _ask_about(self, query: str, request: str) -> str:
        return self._guarded(lambda: self.ask(request), query)

    def _guarded(self, work: Callable[[], T], code: str | None) -> T:
        def translating() -> T:
            with _translated(code or ""):
                return work()

        with self._working():
            return self._relayed(translating, code)

    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        return self._guarded(lambda: self._send(sql, fetch=fetch, limit=limit), sql)

    def _send(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        with _translated(sql):
            return self._cancellable(lambda: run_on(self.spark, sql, fetch=fetch, limit=limit))

    def columns(self, query: str) -> tuple[Field, ...]:
        return self._guarded(lambda: fields_from_spark(self.spark.sql(query).schema.jsonValue()), query)

    def stage(self, name: str, data: object) -> None:
        self._guarded(lambda: self._cancellable(lambda: self._to_frame(data).createOrReplaceTempView(name)), "")

    def _to_frame(self, data: Any) -> Any:
        from pyspark.sql import DataFrame

        if not isinstance(data, DataFrame):
            if hasattr(data, "to_spark"):
                return self._to_frame(data.to_spark())
            return self.spark.createDataFrame(arrow_table(data))
        if internals.belongs_to(self.spark, data):
            return data
        self._has_gap = True  # Its tables came from the other session's catalog.
        return internals.moved_to(self.spark, data)  # A temporary view is registered in the session of its frame.

    def call(self, work: "Callable[[SparkSession], object]") -> None:
        def run() -> None:
            with internals.active(self.spark):
                self._cancellable(lambda: work(self.spark))

        self.is_pristine = False
        self._guarded(run, None)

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
        super().cancel()
        with contextlib.suppress(SparkError), _translated():
            internals.cancel_for_good(self.spark, self._job_group)

    def close(self) -> None:
        """Releases the catalogs' database connections, which Spark never does."""
        if self._running:
            self.cancel()
        with contextlib.suppress(SparkError), _translated():
            for name in internals.loaded_catalogs(self.spark):
                if f"spark.sql.catalog.{name}" in self._destination.settings:
                    internals.catalog(self.spark, name).close()


def _translated(sql: str = "") -> contextlib.AbstractContextManager[None]:
    from dbt.wap.spark.sessions.errors import translated  # It imports pyspark, which most commands can do without.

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
