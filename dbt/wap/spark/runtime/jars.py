"""The jars that Spark needs for Iceberg: fetched once, checked against pinned digests, and cached."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.spark.runtime.installation import spark_home

_PROGRESS_SECONDS = 5
_STALL_SECONDS = 120


@dataclass(frozen=True)
class Jar:
    group: str
    artifact: str
    version: str
    megabytes: int
    sha256: str

    @property
    def file_name(self) -> str:
        return f"{self.artifact}-{self.version}.jar"

    def __str__(self) -> str:
        return f"{self.group}:{self.artifact}:{self.version}"


ICEBERG = Jar(
    "org.apache.iceberg",
    "iceberg-spark-runtime-4.1_2.13",
    "1.12.0",
    48,
    "3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82",
)
SQLITE = Jar(
    "org.xerial",
    "sqlite-jdbc",
    "3.54.1.0",
    12,
    "f8dce420a6016278497f4f0560f65602b9db858de141b541cf91a4644ebe4639",
)
POSTGRESQL = Jar(
    "org.postgresql",
    "postgresql",
    "42.7.15",
    1,
    "9776fca62dfc84f312d5c1aff9791f6f3cf56d518a8eca4a3a8dca7a95ef8881",
)
AWS = Jar(
    "org.apache.iceberg",
    "iceberg-aws-bundle",
    "1.12.0",
    69,
    "dd7e49ffa4ac9b215bed846581991259e3aec9bb2fa08d6cec029c46cd66d957",
)
# Eclipse's compiler, under the Eclipse Public License 2.0. It is only run, never shipped or given to Spark.
COMPILER = Jar(
    "org.eclipse.jdt",
    "ecj",
    "3.42.0",
    3,
    "29f6d3918ee02db4400c103bc25dd90a22491c3a395867d9393070cb96a7dd29",
)


def cache_folder() -> Path:
    folder = Path(os.environ.get("DBT_WAP_CACHE") or user_cache_path("dbt-spark-wap")).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WapError(
            f"Cannot create the cache folder {folder}: {error.strerror}. Set DBT_WAP_CACHE to a writable one."
        ) from error
    return folder


def obtain(jar: Jar, java: str, progress: Notify) -> Path:
    """The path of a verified copy of the jar."""
    if folder := os.environ.get("DBT_WAP_JARS"):
        path = Path(folder, jar.file_name).absolute()
        if not path.is_file():
            raise WapError(f"DBT_WAP_JARS is {folder}, which lacks {jar.file_name}. Put {jar} there.")
        _verify(jar, path, str(path))
        return path
    path = cache_folder() / jar.file_name
    if not _is_intact(jar, path):
        with FileLock(f"{path}.lock"):
            if not _is_intact(jar, path):
                _fetch(jar, java, path, progress)
    return path


def _is_intact(jar: Jar, path: Path) -> bool:
    return path.is_file() and sha256(path.read_bytes()) == jar.sha256


def _verify(jar: Jar, path: Path, origin: str) -> None:
    if not _is_intact(jar, path):
        raise WapError(
            f"{origin} is not the published {jar}: its SHA-256 is not {jar.sha256}. "
            "It was not used. Get the jar from a source that you trust."
        )


def _fetch(jar: Jar, java: str, destination: Path, progress: Notify) -> None:
    progress(f"Fetching {jar.file_name} ({jar.megabytes} MB), once, into {destination.parent}")
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        work = Path(folder)
        command = [java, "-cp", str(next((spark_home() / "jars").glob("ivy-*.jar"))), "org.apache.ivy.Main"]
        if settings := os.environ.get("DBT_WAP_IVY_SETTINGS"):
            command += ["-settings", str(Path(settings).absolute())]
        command += ["-cache", str(work / "cache"), "-dependency", jar.group, jar.artifact, jar.version]
        command += ["-notransitive", "-confs", "default", "-retrieve", str(work / "[artifact].[ext]")]
        log = work / "ivy.log"
        with log.open("wb") as output:
            ivy = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            _follow(ivy, jar, work / "cache", progress)
        finally:
            ivy.kill()
            ivy.wait()
        fetched = work / f"{jar.artifact}.jar"
        if not fetched.is_file():
            raise _unavailable(jar, _cause(log.read_text(errors="replace")))
        _verify(jar, fetched, f"The downloaded {jar.file_name}")
        fetched.replace(destination)
    progress(f"Fetched and verified {jar.file_name}")


def _follow(ivy: "subprocess.Popen[bytes]", jar: Jar, cache: Path, progress: Notify) -> None:
    received, last_growth = 0, time.monotonic()
    while True:
        try:
            ivy.wait(_PROGRESS_SECONDS)
            return
        except subprocess.TimeoutExpired:
            size = _size_of(cache)
        if size > received:
            received, last_growth = size, time.monotonic()
        elif time.monotonic() - last_growth > _STALL_SECONDS:
            raise _unavailable(jar, f"nothing arrived for {_STALL_SECONDS} seconds")
        progress(f"  {received // 1_000_000} of {jar.megabytes} MB")


def _size_of(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.rglob("*"))
    except FileNotFoundError:  # Ivy renames a download when it is complete.
        return 0


def _cause(log: str) -> str:
    lines = [line.strip(" :\t") for line in log.splitlines()]
    for marker in ("not found. url=", "Server access error", "settings file not found", "module not found"):
        for line in lines:
            if marker.lower() in line.lower():
                return line.split(" url=")[0]
    return next((line for line in lines if "Exception" in line), "the repository does not have it")


def _unavailable(jar: Jar, cause: str) -> WapError:
    return WapError(
        f"Could not fetch {jar}: {cause}\n"
        "Check the network, or set DBT_WAP_IVY_SETTINGS to an Ivy settings file for your Maven mirror,\n"
        f"or DBT_WAP_JARS to a folder that holds {jar.file_name}."
    )
