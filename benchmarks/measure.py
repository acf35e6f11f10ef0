"""Times whole commands, and words the figures."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
COMPARISON_HEADER = "\n| Work | Here | Peer | Ratio | Target |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    output: str


def timed(folder: Path, *command: str, env: dict[str, str] | None = None) -> Timing:
    """Memory is the highest sum of the resident sizes of the process and its children."""
    _await_archive()
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", **(env or {})}
        process = psutil.Popen(
            [BIN / command[0], *command[1:]],
            cwd=folder,
            stdout=output,
            stderr=output,
            stdin=subprocess.DEVNULL,
            env=environment,
        )
        peak = 0
        while True:
            try:
                status = process.wait(0.25)
                break
            except psutil.TimeoutExpired:
                with contextlib.suppress(psutil.Error):
                    peak = max(
                        peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
                    )
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if status != 0:
        sys.exit(f"{' '.join(command)} failed in {folder}:\n{text[-3000:]}")
    return Timing(seconds, peak / 1e6, text)


def spread(values: Sequence[float], digits: int = 1) -> str:
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def compare(work: str, ours: Sequence[float], peer: str, theirs: Sequence[float], target: str, digits: int = 1) -> None:
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"| {work} | {spread(ours, digits)} | {peer} {spread(theirs, digits)} | {ratio:.2f} | {target} |", flush=True)


def require_equal(what: str, results: dict[str, object]) -> None:
    if len(set(map(repr, results.values()))) != 1:
        sys.exit(f"The contestants disagree on {what}: {results}")


def _await_archive() -> None:
    """A command may leave a process that makes the class-data archive, which would slow the next contestant."""
    psutil.wait_procs(
        [each for each in psutil.process_iter(["cmdline"]) if "-Xshare:dump" in " ".join(each.info["cmdline"] or ())],
        300,
    )
