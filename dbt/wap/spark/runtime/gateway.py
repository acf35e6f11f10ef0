"""Connects pyspark to a JVM that is already running."""

import os
import signal
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dbt.wap.core.errors import WapError
from dbt.wap.spark import internals

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Address:
    port: int
    secret: str = field(repr=False)


def import_pyspark() -> None:
    if internals.has_gateway():
        raise WapError(
            "This process already runs a Spark that the adapter did not start, so its connections "
            "cannot be put on a branch. Run dbt in a process of its own."
        )
    internals.silence_stacks()
    internals.keep_pandas_unloaded()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)


def connect(address: Address, settings: Mapping[str, str] | None) -> "SparkSession":
    """With `settings` it starts the JVM's Spark context, and without them it joins the one that is there.

    pyspark's own way takes the address from the environment, which dbt is reading on another thread.
    """
    from py4j.clientserver import ClientServer, JavaParameters, PythonParameters
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    from dbt.wap.spark.sessions.errors import translated

    java = JavaParameters(port=address.port, auth_token=address.secret, auto_convert=True)
    with translated("Spark did not start: "):
        gateway = ClientServer(java_parameters=java, python_parameters=PythonParameters(port=0, eager_load=False))
        internals.use_gateway(gateway)
        interrupt = signal.getsignal(signal.SIGINT)
        if settings is None:
            context = internals.running_context(gateway)
        else:
            context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
        if threading.current_thread() is threading.main_thread():
            # SparkContext's own handler calls the JVM, which hangs if Ctrl-C lands in another call.
            signal.signal(signal.SIGINT, interrupt)
        return SparkSession(context)
