"""The one Spark JVM of this process: a warm one if that suits, or else its own, which ends with it."""

import atexit
import contextlib
import gc
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from dbt.wap.core.errors import WapError
from dbt.wap.spark import internals
from dbt.wap.spark.runtime import gateway, jars
from dbt.wap.spark.runtime.archive import Archive
from dbt.wap.spark.runtime.installation import spark_home
from dbt.wap.spark.runtime.launch import Launch, context_settings, needed_jars
from dbt.wap.spark.warm.control import WarmSpark

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# These act only on the JVM's command line. Other settings may hold secrets and are sent once it runs.
_LAUNCH_KEYS = ("spark.master", "spark.driver.memory", "spark.driver.extra", "spark.jars")
_HEAD_START_SECONDS = 0.5
_STOP_SECONDS = 10
_LOG_BYTES = 10_000_000


class _Jvm:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_under_way = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch: Path | None = None
        self._root: SparkSession | None = None
        self._stopping = False
        self._drivers: tuple[jars.Jar, ...] = ()
        self._archive: Archive | None = None
        self._class_path = ""
        self.address: gateway.Address | None = None  # Of its own JVM.

    def start_in_background(self, launch: Launch) -> None:
        def start() -> None:
            # Whoever needs Spark first tries again, and is shown the failure.
            with contextlib.suppress(Exception):
                self.root(launch)
            self._is_under_way.set()

        threading.Thread(target=start, name="spark-start", daemon=True).start()
        # Beside a busy thread, each look at a file waits for Python's lock, and the JVM would start a second later.
        self._is_under_way.wait(_HEAD_START_SECONDS)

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
        if (warm := WarmSpark(launch).join()) is not None:
            self._is_under_way.set()
            gateway.import_pyspark()
            return gateway.connect(warm, None)
        class_path = needed_jars(launch)
        self._scratch = scratch = Path(tempfile.mkdtemp(prefix="dbt-wap-"))
        self._archive = Archive(class_path, scratch)
        settings = context_settings(launch.settings, class_path, scratch, self._archive.options)
        self._process = process = self._spawn(settings, scratch, launch.log_file)
        self._is_under_way.set()
        gateway.import_pyspark()  # While the JVM boots.
        self.address = _await_gateway(process, scratch / "gateway", launch.log_file)
        later = {key: each for key, each in settings.items() if not key.startswith(_LAUNCH_KEYS)}
        root = gateway.connect(self.address, later)
        self._class_path = internals.class_path(root)
        return root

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
            internals.ADDRESS_FILE_VARIABLE: str(scratch / "gateway"),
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
        if self._root is not None:
            internals.silence_hang_up(self._root)
        if self._archive is not None and self._class_path:
            self._archive.make_later(self._class_path)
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


def _await_gateway(process: "subprocess.Popen[bytes]", info: Path, log_file: Path) -> gateway.Address:
    while not info.exists():
        if process.poll() is not None:
            lines = log_file.read_text(errors="replace").splitlines()
            causes = [line for line in lines if line.strip() and not line.startswith(("\t", "WARNING"))]
            raise WapError(
                f"Spark did not start: {' '.join(causes[-3:])[:600]}\n"
                f"Check `server_side_parameters` in the profile. The whole log is {log_file}."
            )
        time.sleep(0.02)
    return gateway.Address(*internals.read_address(info))


JVM = _Jvm()
atexit.register(JVM.stop)
# Python's last collection would walk all of dbt and pyspark, to free what is about to be freed anyway.
atexit.register(gc.freeze)
