"""Builds the small jar from the sources in `java/`.

Janino, which comes with Spark, compiles them, so no JDK is needed and no binary is shipped.
It reads neither lambdas nor type arguments, which is why those sources have none.
"""

import hashlib
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.spark.runtime.installation import spark_home
from dbt.wap.spark.runtime.jars import ICEBERG, cache_folder

ICEBERG_EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
CATALOG_CLASS = "dbt.wap.WapCatalog"
LOCAL_FILES_CLASS = "dbt.wap.LocalFiles"


def _sources() -> list[Path]:
    return sorted((Path(__file__).parents[1] / "java").glob("*.java"))


def sources_digest() -> str:
    return hashlib.sha256(b"".join([ICEBERG.sha256.encode(), *(each.read_bytes() for each in _sources())])).hexdigest()


def extension_jar(java: str, iceberg: Path) -> Path:
    jar = cache_folder() / f"dbt-spark-wap-{sources_digest()[:16]}.jar"
    if not zipfile.is_zipfile(jar):
        _compile(java, _sources(), iceberg, jar)
    return jar


def _compile(java: str, sources: list[Path], iceberg: Path, jar: Path) -> None:
    spark_jars = spark_home() / "jars"
    class_path = os.pathsep.join(map(str, [iceberg, *sorted(spark_jars.glob("*.jar"))]))
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        compiler = [java, "-cp", str(spark_jars / "*"), "org.codehaus.commons.compiler.samples.CompilerDemo"]
        done = subprocess.run(
            [*compiler, "-classpath", class_path, "-d", folder, *map(str, sources)],
            capture_output=True,
            text=True,
        )
        classes = sorted(Path(folder).rglob("*.class"))
        if done.returncode != 0 or not classes:
            raise WapError(
                f"Could not compile the adapter's Spark catalog: {(done.stderr or done.stdout).strip()[:500]}\n"
                "Reinstall dbt-spark-wap and pyspark 4.1."
            )
        built = Path(folder, jar.name)
        with zipfile.ZipFile(built, "w") as archive:
            for file in classes:
                archive.write(file, file.relative_to(folder))
        built.replace(jar)
