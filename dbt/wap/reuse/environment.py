"""The parts of a definition that all nodes of a command share: the software, and the settings in force."""

import os
import re
import time
from collections.abc import Callable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from dbt.wap.core.digest import digest, sha256
from dbt.wap.core.settings import Settings
from dbt.wap.spark.runtime.installation import spark_home
from dbt.wap.spark.runtime.jars import ICEBERG
from dbt.wap.spark.sessions.session import Session

# Under `spark.sql.`, these say how work is done and not what comes of it. Nothing outside it does, but for jars.
_HARMLESS = re.compile(
    r"spark\.sql\.(adaptive|artifact|codegen|connect|execution|inMemoryColumnarStorage|shuffle|statistics|"
    r"thriftServer|ui|warehouse|autoBroadcastJoinThreshold|broadcastTimeout|catalog|hive\.thriftServer)(\..*)?"
)
_ZONE = "spark.sql.session.timeZone"
_JAVA_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
_WEEK_SECONDS = 7 * 86_400


def environment(settings: Settings, session: Callable[[], Session], software: object, flags: object) -> dict[str, str]:
    """A server is asked. A local Spark need not run for this. The last two are what dbt adds to either part."""
    if settings.server.is_remote:
        asked = session()
        engine, spark = [asked.version, asked.ask("__wap_iceberg")], dict(asked.run("set").rows)
        local: object = asked.run("select current_timezone()").rows
    else:
        engine, spark = [metadata.version("pyspark"), ICEBERG.sha256], {**_spark_defaults(), **settings.spark}
        local = [_java_properties(spark), spark.get("spark.jars"), _ZONE in spark or _local_zone()]
    shaping = {
        key: each for key, each in spark.items() if key.startswith("spark.sql.") and not _HARMLESS.fullmatch(key)
    }
    defaults = {key: each for key, each in settings.catalog.properties.items() if key.startswith(("table-", "view-"))}
    return {
        "software": digest(engine, source_digest(Path(__file__).parents[1]), software),
        "settings": digest(shaping, local, defaults, settings.views_as, flags),
    }


@cache
def source_digest(package: Path) -> str:
    """An installation from git has the version number of the release before it."""
    files = sorted(each for each in package.rglob("*") if each.suffix in (".py", ".java", ".yml"))
    return sha256(b"".join(each.read_bytes() for each in files))


def _spark_defaults() -> dict[str, str]:
    file = Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf", "spark-defaults.conf")
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    return dict(re.findall(r"^\s*(spark\.[^\s=:]+)[\s=:]+(.*)$", text, re.MULTILINE))


def _java_properties(spark: Mapping[str, str]) -> list[str]:
    options = [spark.get("spark.driver.extraJavaOptions", ""), *(os.environ.get(each, "") for each in _JAVA_VARIABLES)]
    return re.findall(r"-D(?:user\.(?:timezone|language|country)|spark\.sql\.)\S*", " ".join(options))


def _local_zone() -> object:
    """By its offsets, as machines have several names for one zone."""
    return [time.localtime(each).tm_gmtoff for each in range(0, 2**31, _WEEK_SECONDS)]
