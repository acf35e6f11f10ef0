"""Finds, starts and stops the warm Spark of a project: a JVM that outlives commands. `keeper.py` owns it.

Its address and secret are in a folder that only the owner can read. Each command holds a shared lock there, and
the keeper tidies up or exits only while it has that lock to itself.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import IO, Any

from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError
from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.extension import sources_digest
from dbt.wap.spark.runtime.gateway import Address
from dbt.wap.spark.runtime.installation import spark_home
from dbt.wap.spark.runtime.launch import Launch

# What a JVM, or a Python worker that it starts, takes from the environment of whoever started it.
_CREDENTIALS = ("AWS_", "GOOGLE_", "AZURE_", "KRB5")
_INHERITED = (*_CREDENTIALS, "HADOOP_", "SPARK_", "JAVA_", "_JAVA_", "PYTHONPATH", "TZ", "DBT_WAP_JARS")
_STOP_SECONDS = 30

_joined: list[IO[bytes]] = []


class WarmSpark:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        project = sha256(str(launch.root))[:16]
        self.folder = jars.cache_folder() / f"warm-{os.getuid()}" / project
        self.record = self.folder / "spark.json"

    @property
    def fingerprint(self) -> str:
        launch = self._launch
        environment = {key: value for key, value in os.environ.items() if key.startswith(_INHERITED)}
        code = (sys.executable, spark_home(), jars.ICEBERG, launch.drivers, sources_digest())
        return sha256(json.dumps([dict(launch.settings), environment, code], sort_keys=True, default=str))

    @contextlib.contextmanager
    def exclusively(self, name: str) -> Iterator[bool]:
        """Whether nobody else holds that lock. If so, nobody gets it until this ends."""
        with (self.folder / name).open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_free = True
            except BlockingIOError:
                is_free = False
            yield is_free

    def find(self) -> dict[str, Any] | None:
        """The keeper's record, if it is alive."""
        with contextlib.suppress(FileNotFoundError):
            if self.folder.stat().st_uid == os.getuid():
                with self.exclusively("keeper.lock") as is_dead:
                    return None if is_dead else dict(json.loads(self.record.read_text()))
        return None

    def join(self) -> Address | None:
        """Keeps it from exiting for as long as this process lives."""
        if not self._launch.is_local or self.find() is None:
            return None
        lock = (self.folder / "users.lock").open("ab")
        fcntl.flock(lock, fcntl.LOCK_SH)
        found = self.find()
        if found is None or found["fingerprint"] != self.fingerprint:
            lock.close()
            if found is not None:
                self._launch.progress(
                    "The warm Spark has other jars, settings or environment, so a new one is started."
                )
            return None
        _joined.append(lock)
        self.record.touch()
        return Address(found["port"], found["secret"])

    def start(self, idle_seconds: int) -> None:
        launch = self._launch
        if not launch.is_local:
            raise WapError("Only a local Spark is kept warm, and this target uses a server or a cluster.")
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.record.unlink(missing_ok=True)
        # Settings may hold secrets, so they are no arguments.
        order = {"settings": dict(launch.settings), "log_file": str(launch.log_file), "root": str(launch.root)}
        more = {"drivers": [vars(jar) for jar in launch.drivers], "idle": idle_seconds, "fingerprint": self.fingerprint}
        with (self.folder / "keeper.log").open("w+") as log:
            keeper = subprocess.Popen(
                [sys.executable, "-c", "from dbt.wap.spark.warm.keeper import main; main()"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=launch.root,
                start_new_session=True,
            )
            assert keeper.stdin is not None
            with keeper.stdin:
                keeper.stdin.write(json.dumps({**order, **more}).encode())
            while not self.record.exists():
                if keeper.poll() is not None:
                    log.seek(0)
                    raise WapError(log.read().strip() or "The warm Spark ended as it started.")
                time.sleep(0.05)

    def stop(self) -> bool:
        """Whether there was one."""
        if (found := self.find()) is None:
            return False
        with self.exclusively("users.lock") as is_unused:
            if not is_unused:
                raise WapError("A command is using the warm Spark. Wait for it, or stop it.")
            os.kill(found["pid"], signal.SIGTERM)
            deadline = time.monotonic() + _STOP_SECONDS
            while self.find() is not None and time.monotonic() < deadline:
                time.sleep(0.05)
        return True
