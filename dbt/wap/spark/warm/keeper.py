"""The process that owns a warm Spark. Its order comes on standard input, from `control.py`."""

import fcntl
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import Server
from dbt.wap.spark import internals
from dbt.wap.spark.runtime.jars import Jar
from dbt.wap.spark.runtime.jvm import JVM
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.warm.control import WarmSpark
from dbt.wap.spark.warm.exercise import exercise


def main() -> None:
    order = json.load(sys.stdin)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # Spark's own ports would otherwise be open to every user of the machine.
    settings = {**order["settings"], "spark.authenticate": "true"}
    drivers = tuple(Jar(**each) for each in order["drivers"])
    launch = Launch(settings, Path(order["log_file"]), print, drivers, Server(), Path(order["root"]))
    warm = WarmSpark(launch)
    lock = (warm.folder / "keeper.lock").open("ab")
    try:
        spark = JVM.root(launch)
        with tempfile.TemporaryDirectory() as folder:
            exercise(launch, Path(folder))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (WapError, BlockingIOError) as error:
        sys.exit(str(error) if isinstance(error, WapError) else "Another warm Spark has just been started here.")
    assert JVM.address is not None
    facts = {"pid": os.getpid(), "idle_seconds": order["idle"], "fingerprint": order["fingerprint"]}
    draft = warm.record.with_suffix(".part")
    draft.write_text(json.dumps({**facts, **vars(JVM.address)}))
    draft.replace(warm.record)
    try:
        _keep(warm, spark, order["idle"])
    finally:
        JVM.stop()
        warm.record.unlink(missing_ok=True)


def _keep(warm: WarmSpark, spark: Any, idle_seconds: int) -> None:
    release = internals.releaser(spark)
    tidied, busy = warm.record.stat().st_mtime, time.monotonic()
    while True:
        time.sleep(1)
        with warm.exclusively("users.lock") as is_unused:
            joined = warm.record.stat().st_mtime
            if not is_unused or joined != tidied:
                busy = time.monotonic()
            if is_unused and joined != tidied:
                # A command that has ended, or was killed, frees nothing in the JVM.
                spark.sparkContext.cancelAllJobs()
                release()
                tidied = joined
            if is_unused and (time.monotonic() - busy > idle_seconds or internals.is_stopped(spark)):
                warm.record.unlink()
                return
