"""A workspace together with the Spark sessions that work in it."""

import os

from dbt.wap.catalogs.choice import driver_jars
from dbt.wap.notices import Notify
from dbt.wap.settings import Settings
from dbt.wap.spark.frames import REMOTE_MODE
from dbt.wap.spark.jvm import JVM
from dbt.wap.spark.launch import Launch
from dbt.wap.spark.pool import SessionPool
from dbt.wap.spark.statements import SESSION_CATALOG
from dbt.wap.views import ViewCheck
from dbt.wap.workspace import Workspace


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
