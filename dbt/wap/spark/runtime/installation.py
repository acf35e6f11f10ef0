"""Finds the Java and the Spark that this process will run."""

import importlib.util
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from dbt.wap.core.errors import WapError

SUPPORTED_JAVA = (17, 21)
_WAY_OUT = "Install Java 17 or 21 (such as Temurin or OpenJDK), and put it on PATH or point JAVA_HOME at it."


def spark_home() -> Path:
    """The pyspark package's own Spark. SPARK_HOME is ignored: the jars are pinned to this version."""
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise WapError("pyspark is not installed. Run: pip install 'pyspark==4.1.*'")
    return Path(spec.origin).parent


def find_java() -> str:
    """The `java` that Spark's launcher would choose, if Spark runs on that version."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if java is None:
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on PATH"
        raise WapError(f"Spark needs Java, and {where}. {_WAY_OUT}")
    version = _major_version(java)
    if version not in SUPPORTED_JAVA:
        raise WapError(f"Spark needs Java 17 or 21, and {java} is Java {version}. {_WAY_OUT}")
    return java


@cache
def _major_version(java: str) -> int:
    try:
        output = subprocess.run([java, "-version"], capture_output=True, text=True, timeout=60).stderr
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WapError(f"{java} does not run: {error}. {_WAY_OUT}") from error
    found = re.search(r'version "(?:1\.)?(\d+)', output)
    if found is None:
        raise WapError(f"{java} did not report its version: {output.strip()[:200]!r}. {_WAY_OUT}")
    return int(found[1])
