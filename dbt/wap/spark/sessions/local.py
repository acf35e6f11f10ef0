"""A session of the Spark that runs beside this process."""

import contextlib
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.types import Field, fields_from_spark
from dbt.wap.spark.runtime.jvm import JVM
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.frames import arrow_table, run_on
from dbt.wap.spark.sessions.session import Destination, Result, Session, session_settings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")


class LocalSession(Session):
    def __init__(self, spark: "SparkSession", destination: Destination) -> None:
        super().__init__(destination)
        self.spark = spark
        self._job_group = f"dbt-wap-{uuid.uuid4().hex}"
        self._cancelled = False
        self._running = False
        self._prove(self.run)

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
            clone = type(self.spark)(self.spark.sparkContext, self.spark._jsparkSession.cloneSession())
        return LocalSession(clone, self._destination)

    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        with _translated(sql):
            return self._cancellable(lambda: run_on(self.spark, sql, fetch=fetch, limit=limit))

    def columns(self, query: str) -> tuple[Field, ...]:
        with _translated(query):
            return fields_from_spark(self.spark.sql(query).schema.jsonValue())

    def stage(self, name: str, data: object) -> None:
        with _translated():
            self._cancellable(lambda: _to_frame(self.spark, data).createOrReplaceTempView(name))

    def call(self, work: "Callable[[SparkSession], object]") -> None:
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


def _to_frame(spark: "SparkSession", data: Any) -> "DataFrame":
    from pyspark.sql import DataFrame

    if isinstance(data, DataFrame):
        if data.sparkSession._jsparkSession.equals(spark._jsparkSession):
            return data
        # A temporary view is registered in the session of its frame, so the plan has to move first.
        dataset = spark._jvm.org.apache.spark.sql.classic.Dataset  # type: ignore[union-attr]
        return DataFrame(dataset.ofRows(spark._jsparkSession, data._jdf.logicalPlan()), spark)
    if hasattr(data, "to_spark"):
        return _to_frame(spark, data.to_spark())
    return spark.createDataFrame(arrow_table(data))
