"""The one Spark JVM of this process. It is shared by every command that the process runs, and ends with it."""

import atexit
import contextlib
import logging
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dbt.wap.errors import WapError
from dbt.wap.spark import jars
from dbt.wap.spark.extension import ICEBERG_EXTENSIONS, LOCAL_FILES_CLASS, extension_jar
from dbt.wap.spark.installation import find_java, spark_home
from dbt.wap.spark.server import Server

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# These act only on the JVM's command line. Other settings may hold secrets and are sent once it runs.
_LAUNCH_KEYS = ("spark.master", "spark.driver.memory", "spark.driver.extra", "spark.jars")
_STOP_SECONDS = 10
_LOG_BYTES = 10_000_000


@dataclass(frozen=True)
class Launch:
    settings: Mapping[str, str]
    log_file: Path
    progress: jars.Progress
    drivers: tuple[jars.Jar, ...]
    server: Server


def needed_jars(launch: Launch) -> list[Path]:
    """Iceberg's runtime, the drivers, and the adapter's own."""
    java = find_java()
    iceberg = jars.obtain(jars.ICEBERG, java, launch.progress)
    return [iceberg, *(jars.obtain(jar, java, launch.progress) for jar in launch.drivers), extension_jar(java, iceberg)]


class _Jvm:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch: Path | None = None
        self._root: SparkSession | None = None
        self._stopping = False
        self._drivers: tuple[jars.Jar, ...] = ()

    def start_in_background(self, launch: Launch) -> None:
        def start() -> None:
            # Whoever needs Spark first tries again, and is shown the failure.
            with contextlib.suppress(Exception):
                self.root(launch)

        threading.Thread(target=start, name="spark-start", daemon=True).start()

    def root(self, launch: Launch) -> "SparkSession":
        """The session from which all others are made. It knows no catalog of ours."""
        with self._lock:
            if self._root is None:
                try:
                    self._root = self._start(launch)
                except BaseException:
                    self._end_process()
                    raise
                self._drivers = launch.drivers
            if lacking := [jar.artifact for jar in launch.drivers if jar not in self._drivers]:
                raise WapError(
                    f"This process already runs a Spark without {', '.join(lacking)}, which this target needs. "
                    "Run this command in a process of its own."
                )
            return self._root

    def _start(self, launch: Launch) -> "SparkSession":
        class_path = needed_jars(launch)
        self._scratch = scratch = Path(tempfile.mkdtemp(prefix="dbt-wap-"))
        settings = _context_settings(launch.settings, class_path, scratch)
        self._process = process = self._spawn(settings, scratch, launch.log_file)

        # Imported only now, so that Python loads pyspark while the JVM boots.
        from pyspark import SparkConf, SparkContext
        from pyspark.java_gateway import launch_gateway
        from pyspark.logger import PySparkLogger
        from pyspark.sql import SparkSession

        from dbt.wap.spark.failures import translated

        if SparkContext._gateway is not None:
            raise WapError(
                "This process already runs a Spark that the adapter did not start, so its connections "
                "cannot be put on a branch. Run dbt in a process of its own."
            )
        # pyspark would print a stack for each failed query, and py4j for each interrupted call.
        logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        gateway_address = _await_gateway(process, scratch / "gateway", launch.log_file)
        os.environ.update(gateway_address)
        try:
            gateway = launch_gateway()
        finally:
            for key in gateway_address:
                del os.environ[key]
        with translated("Spark did not start: "):
            SparkContext._ensure_initialized(gateway=gateway)
            conf = SparkConf().setAll([item for item in settings.items() if not item[0].startswith(_LAUNCH_KEYS)])
            interrupt = signal.getsignal(signal.SIGINT)
            context = SparkContext(conf=conf)
            if threading.current_thread() is threading.main_thread():
                # SparkContext's own handler calls the JVM, which hangs if Ctrl-C lands in another call.
                signal.signal(signal.SIGINT, interrupt)
            return SparkSession(context)

    def _spawn(self, settings: Mapping[str, str], scratch: Path, log_file: Path) -> "subprocess.Popen[bytes]":
        if self._stopping:
            raise WapError("The process is exiting.")
        command = [str(spark_home() / "bin" / "spark-submit")]
        for key, value in settings.items():
            if key.startswith(_LAUNCH_KEYS):
                command += ["--conf", f"{key}={value}"]
        environment = {
            **os.environ,
            "SPARK_HOME": str(spark_home()),
            "SPARK_CONNECT_MODE": "0",
            "_PYSPARK_DRIVER_CONN_INFO_PATH": str(scratch / "gateway"),
        }
        if settings["spark.master"].startswith("local"):
            environment.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        log_file.parent.mkdir(parents=True, exist_ok=True)
        is_full = log_file.exists() and log_file.stat().st_size > _LOG_BYTES
        with log_file.open("wb" if is_full else "ab") as log:
            # The JVM exits when its stdin closes, so it cannot outlive even a killed process.
            # In a session of its own it misses Ctrl-C, and can still cancel jobs when asked.
            return subprocess.Popen(
                [*command, "pyspark-shell"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )

    def stop(self) -> None:
        self._stopping = True
        if self._root is not None and (server := self._root.sparkContext._accumulatorServer):
            # Once Python workers have run, pyspark prints a traceback when the JVM hangs up.
            server.handle_error = lambda *_: None  # type: ignore[method-assign]
        self._end_process()

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                if self._root is not None and not str(self._root.sparkContext.master).startswith("local"):
                    process.terminate()  # Lets a cluster release its executors.
                    process.wait(_STOP_SECONDS)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)


def _context_settings(user: Mapping[str, str], class_path: list[Path], scratch: Path) -> dict[str, str]:
    settings = {
        "spark.master": "local[*]",
        "spark.app.name": "dbt-spark-wap",
        "spark.driver.memory": _default_heap(),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(scratch / "spark-warehouse"),
    }
    if user.get("spark.master", "local").startswith("local"):
        settings["spark.local.dir"] = str(scratch)
        settings["spark.driver.host"] = "127.0.0.1"
        # Otherwise each task opens one file for each of 200 partitions, however little it writes.
        settings["spark.shuffle.sort.bypassMergeThreshold"] = "0"
        settings["spark.hadoop.fs.file.impl"] = LOCAL_FILES_CLASS
    # Catalogs are set on each session, so that one command's cannot reach the next command.
    settings |= {key: value for key, value in user.items() if not key.startswith("spark.sql.catalog.")}

    def extend(key: str, separator: str, ours: list[str]) -> None:
        theirs = [part for part in settings.get(key, "").split(separator) if part and part not in ours]
        settings[key] = separator.join(ours + theirs)

    extend("spark.sql.extensions", ",", [ICEBERG_EXTENSIONS])
    extend("spark.driver.extraClassPath", os.pathsep, [str(jar) for jar in class_path])
    if not settings["spark.master"].startswith("local"):
        extend("spark.jars", ",", [jar.as_uri() for jar in class_path])
    logging_file = Path(__file__).with_name("log4j2.properties").as_uri()
    ours = f'-Dlog4j2.configurationFile={logging_file} "-Djava.io.tmpdir={scratch}"'
    settings["spark.driver.extraJavaOptions"] = f"{ours} {user.get('spark.driver.extraJavaOptions', '')}"
    return settings


def _default_heap() -> str:
    """A quarter of the machine's memory, between 1 and 8 GiB. Spark's own 1 GiB fails on real tables."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return f"{min(max(memory // 4 // 2**20, 1024), 8192)}m"


def _await_gateway(process: "subprocess.Popen[bytes]", info: Path, log_file: Path) -> dict[str, str]:
    while not info.exists():
        if process.poll() is not None:
            lines = log_file.read_text(errors="replace").splitlines()
            causes = [line for line in lines if line.strip() and not line.startswith(("\t", "WARNING"))]
            raise WapError(
                f"Spark did not start: {' '.join(causes[-3:])[:600]}\n"
                f"Check `server_side_parameters` in the profile. The whole log is {log_file}."
            )
        time.sleep(0.02)
    data = info.read_bytes()
    port, length = struct.unpack_from("!ii", data)
    return {"PYSPARK_GATEWAY_PORT": str(port), "PYSPARK_GATEWAY_SECRET": data[8 : 8 + length].decode()}


JVM = _Jvm()
atexit.register(JVM.stop)
