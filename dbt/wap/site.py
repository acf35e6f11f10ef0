"""A workspace together with the Spark sessions that work in it."""

from dbt.wap.settings import Settings
from dbt.wap.spark.jars import Progress
from dbt.wap.spark.jvm import Launch
from dbt.wap.spark.pool import SessionPool
from dbt.wap.views import ViewCheck
from dbt.wap.workspace import Workspace


def launch_for(settings: Settings, progress: Progress) -> Launch:
    return Launch(settings.spark, settings.log_folder / "spark.log", progress)


class Site:
    """Nothing here starts Spark until a session is asked for."""

    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self.workspace = workspace
        self.launch = launch_for(workspace.lake.settings, progress)
        self.sessions = SessionPool(self.launch, workspace.destination)
        self.views = ViewCheck(workspace, self.sessions.shared)
