"""Every use of a name that pyspark, py4j or Spark's JVM does not document.

tests/unit/test_spark_internals.py checks each against the installed pyspark. It is imported late, here as
elsewhere, because most commands can do without it.
"""

import logging
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Names the file in which a starting JVM writes its port and secret.
ADDRESS_FILE_VARIABLE = "_PYSPARK_DRIVER_CONN_INFO_PATH"
# `pyspark.sql.functions` asks this variable which kind of session it serves.
REMOTE_MODE = "SPARK_CONNECT_MODE_ENABLED"
# pyspark calls the classes in these by their short names.
JAVA_IMPORTS = (
    "org.apache.spark.SparkConf",
    "scala.Tuple2",
    *(f"org.apache.spark.{each}.*" for each in ("api.java", "api.python", "resource", "ml.python", "mllib.api.python")),
    *(f"org.apache.spark.{each}.*" for each in ("sql", "sql.classic", "sql.api.python", "sql.hive")),
)
QUERY_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")


def read_address(file: Path) -> tuple[int, str]:
    data = file.read_bytes()
    port, length = struct.unpack_from("!ii", data)
    return port, data[8 : 8 + length].decode()


def has_gateway() -> bool:
    from pyspark import SparkContext

    return SparkContext._gateway is not None


def use_gateway(gateway: Any) -> None:
    from py4j.java_gateway import java_import
    from pyspark import SparkContext

    for name in JAVA_IMPORTS:
        java_import(gateway.jvm, name)
    SparkContext._ensure_initialized(gateway=gateway)


def running_context(gateway: Any) -> Any:
    from pyspark import SparkConf, SparkContext

    running = gateway.jvm.JavaSparkContext(gateway.jvm.org.apache.spark.SparkContext.getOrCreate())
    return SparkContext(conf=SparkConf(_jconf=running.getConf()), jsc=running)


def silence_stacks() -> None:
    """pyspark would print a stack for each failed query, and py4j, on the root logger, for each interrupted call."""
    import py4j
    from pyspark.logger import PySparkLogger

    folder = Path(py4j.__file__).parent
    logging.getLogger().addFilter(lambda record: Path(record.pathname).parent != folder)
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    for name in QUERY_LOGGERS:
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)


class _ForNumpyAlone:
    def __init__(self, converter: Any) -> None:
        self._converter = converter
        self.convert = converter.convert

    def can_convert(self, value: object) -> bool:
        is_numpy = any(each.__module__ == "numpy" for each in type(value).__mro__)
        return is_numpy and bool(self._converter.can_convert(value))


def keep_pandas_unloaded() -> None:
    """Asked about any argument of any call, pyspark's converters for NumPy import pandas: 0.5 s and 60 MB."""
    import pyspark.sql.types  # noqa: F401  It registers them.
    from py4j.protocol import INPUT_CONVERTER

    INPUT_CONVERTER[:] = [
        _ForNumpyAlone(each) if type(each).__name__.startswith("Numpy") else each for each in INPUT_CONVERTER
    ]


def silence_hang_up(spark: Any) -> None:
    """Once Python workers have run, pyspark prints a traceback when the JVM ends."""
    if server := spark.sparkContext._accumulatorServer:
        server.handle_error = lambda *_: None


def class_path(spark: Any) -> str:
    return str(spark._jvm.java.lang.System.getProperty("java.class.path"))


def is_stopped(spark: Any) -> bool:
    return bool(spark.sparkContext._jsc.sc().isStopped())


def releaser(spark: Any) -> Callable[[], None]:
    """Returns a function that frees what other processes have since left in the JVM: cached rows, and objects."""
    names = spark.sparkContext._gateway.java_gateway_server.getGateway().getBindings().keySet()
    own = spark._jvm.java.util.HashSet(names)
    own.add(own._target_id)

    def release() -> None:
        spark._jsparkSession.sharedState().cacheManager().clearCache()
        names.retainAll(own)

    return release


def clone(spark: Any) -> Any:
    return type(spark)(spark.sparkContext, spark._jsparkSession.cloneSession())


def cancel_for_good(spark: Any, job_group: str) -> None:
    spark.sparkContext._jsc.sc().cancelJobGroupAndFutureJobs(job_group)


@contextmanager
def active(spark: Any) -> Iterator[None]:
    """Outside SQL, as in `saveAsTable`, Spark chooses the default catalog by the thread's active session."""
    sessions = spark._jvm.org.apache.spark.sql.classic.SparkSession
    earlier = sessions.getActiveSession()
    sessions.setActiveSession(spark._jsparkSession)
    try:
        yield
    finally:
        sessions.setActiveSession(earlier.get() if earlier.isDefined() else None)


def catalog(spark: Any, name: str) -> Any:
    """The session's catalog object in the JVM."""
    with active(spark):
        return spark._jsparkSession.sessionState().catalogManager().catalog(name)


def loaded_catalogs(spark: Any) -> list[str]:
    listed = spark._jsparkSession.sessionState().catalogManager().listCatalogs(spark._jvm.scala.Option.empty())
    return [listed.apply(index) for index in range(listed.size())]


def belongs_to(spark: Any, frame: Any) -> bool:
    return bool(frame.sparkSession._jsparkSession.equals(spark._jsparkSession))


def moved_to(spark: Any, frame: Any) -> Any:
    from pyspark.sql import DataFrame

    dataset = spark._jvm.org.apache.spark.sql.classic.Dataset
    return DataFrame(dataset.ofRows(spark._jsparkSession, frame._jdf.logicalPlan()), spark)


def java_cause(error: Any) -> Any:
    """The JVM's exception behind one of pyspark's `CapturedException`s, or None."""
    return error._origin


def connect_moved_to(spark: Any, frame: Any) -> Any:
    return type(frame)(frame._plan, spark)


def connect_rows(spark: Any, sql: str) -> list[tuple[Any, ...]]:
    """A statement's rows in one request. `spark.sql(sql).collect()` makes several."""
    from pyspark.sql.connect.plan import SQL

    table, *_ = spark.client.to_table(SQL(sql).to_proto(spark.client), {})
    return [tuple(row.values()) for row in table.to_pylist()]


def connect_activate(spark: Any) -> None:
    type(spark)._active_session.session = spark


def connect_stop(spark: Any) -> None:
    """Without asking the server, which may be gone, to release the session."""
    spark.release_session_on_close = False
    spark.stop()
