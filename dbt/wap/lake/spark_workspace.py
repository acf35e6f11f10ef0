"""A workspace together with the Spark sessions that work in it."""

import os

from dbt.wap.audit.views import ViewCheck
from dbt.wap.core.errors import Notify
from dbt.wap.core.settings import Settings
from dbt.wap.core.statements import SESSION_CATALOG
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.jvm import JVM
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.frames import REMOTE_MODE
from dbt.wap.spark.sessions.pool import SessionPool


def launch_for(settings: Settings, progress: Notify) -> Launch:
    if not settings.server.is_remote:
        os.environ.pop(REMOTE_MODE, None)  # A command on Connect may have run in this process before.
    spark, catalog = dict(settings.spark), settings.catalog
    if catalog.name == SESSION_CATALOG and catalog.type == "hive" and not settings.server.is_remote:
        spark = {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": catalog.uri, **spark}
    return Launch(
        spark, settings.log_folder / "spark.log", progress, driver_jars(settings), settings.server, settings.root
    )


def start_spark(settings: Settings, progress: Notify, *, wait: bool) -> None:
    """Without `wait`, a failure is left for whoever needs Spark first."""
    launch = launch_for(settings, progress)
    if settings.server.is_remote:
        return
    if wait:
        JVM.root(launch)
    else:
        JVM.start_in_background(launch)


class Site:
    """Nothing here starts Spark until a session is asked for."""

    def __init__(self, workspace: Workspace, progress: Notify) -> None:
        self.workspace = workspace
        self.launch = launch_for(workspace.lake.settings, progress)
        self.sessions = SessionPool(self.launch, workspace.destination)
        self.views = ViewCheck(workspace, self.sessions.shared)


def driver_jars(settings: Settings) -> tuple[jars.Jar, ...]:
    """The jars, beside Iceberg's own, that Spark needs to reach the branches and the storage."""
    catalog = settings.catalog
    needed = (
        [] if catalog.type == "nessie" else [jars.SQLITE if settings.state.startswith("sqlite:") else jars.POSTGRESQL]
    )
    if catalog.type == "glue" or catalog.warehouse.startswith("s3"):
        needed.append(jars.AWS)
    return tuple(needed)
