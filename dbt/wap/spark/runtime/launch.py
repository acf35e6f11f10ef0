"""What a local Spark is started with: its jars, settings and JVM options."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dbt.wap.core.errors import Notify
from dbt.wap.core.settings import Server
from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.extension import ICEBERG_EXTENSIONS, LOCAL_FILES_CLASS, extension_jar
from dbt.wap.spark.runtime.installation import find_java
from dbt.wap.spark.runtime.tuning import default_heap, jvm_options, page_settings


@dataclass(frozen=True)
class Launch:
    settings: Mapping[str, str]
    log_file: Path
    progress: Notify
    drivers: tuple[jars.Jar, ...]
    server: Server
    root: Path  # The project's folder.

    @property
    def is_local(self) -> bool:
        return not self.server.is_remote and self.settings.get("spark.master", "local").startswith("local")


def needed_jars(launch: Launch) -> list[Path]:
    """Iceberg's runtime, the drivers, and the adapter's own."""
    java = find_java()
    iceberg = jars.obtain(jars.ICEBERG, java, launch.progress)
    drivers = [jars.obtain(jar, java, launch.progress) for jar in launch.drivers]
    return [iceberg, *drivers, extension_jar(java, iceberg, launch.progress)]


def own_jar(launch: Launch) -> Path:
    java = find_java()
    return extension_jar(java, jars.obtain(jars.ICEBERG, java, launch.progress), launch.progress)


def context_settings(user: Mapping[str, str], class_path: list[Path], scratch: Path, options: str) -> dict[str, str]:
    settings = {
        "spark.master": "local[*]",
        "spark.app.name": "dbt-spark-wap",
        "spark.driver.memory": default_heap(),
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
        settings |= page_settings({**settings, **user})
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
    ours = f'-Dlog4j2.configurationFile={logging_file} "-Djava.io.tmpdir={scratch}" {jvm_options(settings)} {options}'
    settings["spark.driver.extraJavaOptions"] = f"{ours} {user.get('spark.driver.extraJavaOptions', '')}"
    return settings
