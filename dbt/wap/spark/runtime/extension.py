"""Builds the adapter's own jar from the sources in `java/`, once, so that no binary is shipped.

Eclipse's compiler does it, which needs no JDK.
"""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.spark.runtime.installation import spark_home
from dbt.wap.spark.runtime.jars import COMPILER, ICEBERG, cache_folder, obtain

ICEBERG_EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
CATALOG_CLASS = "dbt.wap.WapCatalog"
LOCAL_FILES_CLASS = "dbt.wap.LocalFiles"

# Iceberg's runtime needs Java 17 on Spark 3.5 too. Not `--release`, which only a JDK can serve.
_OPTIONS = ("-source", "17", "-target", "17", "-encoding", "UTF-8", "-proc:none", "-nowarn")


def _sources() -> list[Path]:
    return sorted((Path(__file__).parents[1] / "java").glob("*.java"))


def sources_digest() -> str:
    return sha256(b"".join([ICEBERG.sha256.encode(), *(each.read_bytes() for each in _sources())]))


def extension_jar(java: str, iceberg: Path, progress: Notify) -> Path:
    jar = cache_folder() / f"dbt-spark-wap-{sources_digest()[:16]}.jar"
    if not zipfile.is_zipfile(jar):
        with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
            built = Path(folder, jar.name)
            if (ready := _built_elsewhere()) is not None:
                shutil.copyfile(ready, built)
            else:
                compile_jar(find_compiler(java, progress), _sources(), [iceberg], built)
            built.replace(jar)
    return jar


def _built_elsewhere() -> Path | None:
    """A folder that `dbt-wap spark jars` filled has no compiler, but has the jar, if that was this release."""
    folder = os.environ.get("DBT_WAP_JARS")
    for each in filter(zipfile.is_zipfile, Path(folder).glob("dbt-spark-wap*.jar") if folder else ()):
        with zipfile.ZipFile(each) as archive:
            if archive.comment == sources_digest().encode():
                return each
    return None


def find_compiler(java: str, progress: Notify) -> list[str]:
    """Its command line. A JDK's own will do where Eclipse's cannot be had."""
    try:
        return [java, "-XX:TieredStopAtLevel=1", "-jar", str(obtain(COMPILER, java, progress))]
    except WapError as error:
        if javac := shutil.which("javac", path=Path(java).resolve().parent):
            return [javac]
        raise WapError(f"{error}\nIt compiles the adapter's own jar. A JDK in JAVA_HOME can do that too.") from None


def compile_jar(compiler: list[str], sources: list[Path], libraries: list[Path], jar: Path) -> None:
    class_path = os.pathsep.join(map(str, [*libraries, *sorted((spark_home() / "jars").glob("*.jar"))]))
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        command = [*compiler, *_OPTIONS, "-classpath", class_path, "-d", folder, *map(str, sources)]
        done = subprocess.run(command, capture_output=True, text=True)
        classes = sorted(Path(folder).rglob("*.class"))
        if done.returncode != 0 or not classes:
            raise WapError(
                f"Could not compile the adapter's Spark catalog: {(done.stderr or done.stdout).strip()[:1500]}\n"
                "Reinstall dbt-spark-wap and pyspark 4.1."
            )
        with zipfile.ZipFile(jar, "w") as archive:
            archive.comment = sources_digest().encode()
            for file in classes:
                archive.write(file, file.relative_to(folder))
