"""The jars, beside Iceberg's own, that Spark needs to reach a target's catalog and storage."""

from dbt.wap.settings import Settings
from dbt.wap.spark import jars


def driver_jars(settings: Settings) -> tuple[jars.Jar, ...]:
    return (jars.SQLITE,)
