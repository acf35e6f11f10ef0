"""What the parts of the adapter share during one dbt command."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.adapters.spark_wap.project.manifest import relations_named
from dbt.wap.commands.running import Running
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Project
from dbt.wap.core.settings import Settings
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.write.begin import open_for_reading


class CommandContext:
    def __init__(self, settings: Settings, config: Any) -> None:
        self.settings = settings
        self.config = config  # dbt's.
        self.credentials: SparkWapCredentials = config.credentials
        self.manifest: Any = None
        self.logs: frozenset[str] = frozenset()  # As in `Settings`. They are known once the project is parsed.
        self.facts: dict[str, NodeFacts] = defaultdict(NodeFacts)
        self.running: Running | None = None  # Set while a command that will ask the gate is at work.
        self.project: Project | None = None  # Set while tests are audited.
        self.session_setup: list[str] = []  # What hooks have set in the session that every node's is a copy of.
        self.is_full_refresh = False
        self.opened: SparkWorkspace | None = None
        self.opener: Callable[[Lake], SparkWorkspace] = self.outside_a_command
        self._lock = threading.RLock()

    def workspace(self) -> SparkWorkspace:
        """Where this command works. The first call opens the branch."""
        with self._lock:
            if self.opened is None:
                named = relations_named(self.manifest, self.credentials)
                lake = Lake(replace(self.settings, logs=self.logs, named=named))
                try:
                    self.opened = self.opener(lake)
                except BaseException:
                    lake.close()
                    raise
            return self.opened

    def require_manifest(self) -> Any:
        if not hasattr(self.manifest, "nodes"):
            raise WapError(
                "dbt has not given the adapter its manifest, so nothing can be audited. Install dbt-core 1.11."
            )
        return self.manifest

    def outside_a_command(self, lake: Lake) -> SparkWorkspace:
        return SparkWorkspace(lake, open_for_reading(lake) if self.settings.branch else None, messages.info)

    def close(self) -> None:
        with self._lock:
            workspace, self.opened, self.running, self.project = self.opened, None, None, None
        if workspace is not None:
            with closing(workspace.lake):
                workspace.close()
