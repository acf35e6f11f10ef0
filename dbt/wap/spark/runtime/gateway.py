"""Connects pyspark to a JVM that is already running."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dbt.wap.core.errors import WapError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# pyspark calls these by their short names.
_PACKAGES = ("api.java", "api.python", "resource", "sql", "sql.classic", "sql.api.python", "sql.hive")


@dataclass(frozen=True)
class Address:
    port: int
    secret: str = field(repr=False)


class _ForNumpyAlone:
    """Asked about any argument of any call, pyspark's converters for NumPy import pandas: 0.5 s and 60 MB."""

    def __init__(self, converter: Any) -> None:
        self._converter = converter
        self.convert = converter.convert

    def can_convert(self, value: object) -> bool:
        is_numpy = any(each.__module__ == "numpy" for each in type(value).__mro__)
        return is_numpy and bool(self._converter.can_convert(value))


def import_pyspark() -> None:
    from py4j.protocol import INPUT_CONVERTER
    from pyspark import SparkContext
    from pyspark.logger import PySparkLogger

    if SparkContext._gateway is not None:
        raise WapError(
            "This process already runs a Spark that the adapter did not start, so its connections "
            "cannot be put on a branch. Run dbt in a process of its own."
        )
    # pyspark would print a stack for each failed query, and py4j for each interrupted call.
    logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    INPUT_CONVERTER[:] = [
        _ForNumpyAlone(each) if type(each).__name__.startswith("Numpy") else each for each in INPUT_CONVERTER
    ]


def connect(address: Address, settings: Mapping[str, str] | None) -> "SparkSession":
    """With `settings` it starts the JVM's Spark context, and without them it joins the one that is there.

    pyspark's own way takes the address from the environment, which dbt is reading on another thread.
    """
    from py4j.clientserver import ClientServer, JavaParameters, PythonParameters
    from py4j.java_gateway import java_import
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    from dbt.wap.spark.sessions.errors import translated

    java = JavaParameters(port=address.port, auth_token=address.secret, auto_convert=True)
    with translated("Spark did not start: "):
        gateway: Any = ClientServer(java_parameters=java, python_parameters=PythonParameters(port=0, eager_load=False))
        for name in (
            "org.apache.spark.SparkConf",
            "scala.Tuple2",
            *(f"org.apache.spark.{each}.*" for each in _PACKAGES),
        ):
            java_import(gateway.jvm, name)
        SparkContext._ensure_initialized(gateway=gateway)
        interrupt = signal.getsignal(signal.SIGINT)
        if settings is None:
            running = gateway.jvm.JavaSparkContext(gateway.jvm.org.apache.spark.SparkContext.getOrCreate())
            context = SparkContext(conf=SparkConf(_jconf=running.getConf()), jsc=running)
        else:
            context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
        if threading.current_thread() is threading.main_thread():
            # SparkContext's own handler calls the JVM, which hangs if Ctrl-C lands in another call.
            signal.signal(signal.SIGINT, interrupt)
        return SparkSession(context)
