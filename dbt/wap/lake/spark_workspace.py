"""A workspace together with the Spark sessions that work in it."""

import os
from collections.abc import Mapping

from dbt.wap.catalogs.branch_store import JdbcBranch
from dbt.wap.catalogs.open import CAPABILITIES
from dbt.wap.core.errors import Notify
from dbt.wap.core.names import split_name
from dbt.wap.core.settings import Settings
from dbt.wap.core.statements import SESSION_CATALOG
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.relay import RelayedBranch
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.internals import REMOTE_MODE
from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.extension import CATALOG_CLASS
from dbt.wap.spark.runtime.jvm import JVM
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.open import open_session
from dbt.wap.spark.sessions.pool import SessionPool
from dbt.wap.spark.sessions.session import Destination


def launch_for(settings: Settings, progress: Notify) -> Launch:
    if not settings.server.is_remote:
        os.environ.pop(REMOTE_MODE, None)  # A command on Connect may have run in this process before.
    spark, catalog = dict(settings.spark), settings.catalog
    if catalog.name == SESSION_CATALOG and CAPABILITIES[catalog.type].is_hive and not settings.server.is_remote:
        spark = {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": catalog.uri, **spark}
    return Launch(
        spark, settings.log_folder / "spark.log", progress, driver_jars(settings), settings.server, settings.root
    )


def start_spark(settings: Settings, progress: Notify, *, wait: bool) -> None:
    """Without `wait`, a failure is left for whoever needs Spark first."""
    launch = launch_for(settings, progress)
    if settings.server.is_remote:
        if wait:
            open_session(launch, Destination(SESSION_CATALOG, {})).close()
    elif wait:
        JVM.root(launch)
    else:
        JVM.start_in_background(launch)


class SparkWorkspace(Workspace):
    """Nothing here starts Spark until a session is asked for."""

    def __init__(self, lake: Lake, branch: Branch | None, progress: Notify, *, writable: bool = True) -> None:
        super().__init__(lake, branch, writable=writable)
        self.sessions = SessionPool(launch_for(lake.settings, progress), self.destination)
        self.command: int | None = None  # Set before the first session, if they work for a dbt command.

    def close(self) -> None:
        self.sessions.close()
        if self.branch is not None and self.branch.entry.kind == "scratch":
            self.lake.branches.close(self.branch, "dropped")

    def destination(self, *, for_dbt: bool = True) -> Destination:
        """dbt relays a branch to its own sessions where the catalog owns the storage, and to no other job."""
        main, lending = self.lake.catalog.main.spark_options(), self.lake.catalog.lending if for_dbt else None
        settings = {"spark.sql.defaultCatalog": self.catalog_name}
        if self.branch is None:
            settings |= self._catalog(self.catalog_name, main if self.writable else {**main, "wap.access": "read"})
            return Destination(self.catalog_name, settings, can_bring_jar=lending is not None)
        pointers, relay = self.branch.pointers, None
        fence = None if self.command is None else self.branch.fence(self.command)
        to_main = {f"wap.main.{key}": value for key, value in main.items()}
        if lending is None:
            options, base = dict(pointers.spark_options()), pointers.base.spark_options()
            options |= {"wap.fence": fence} if fence else {}
        else:
            assert isinstance(pointers, JdbcBranch)
            relay = RelayedBranch(pointers, lending, fence).relay
            # An older jar knows no such type, and so cannot take this for main.
            base = {**to_main, **lending.spark_options(), "type": "wap-relay", "wap.relay": pointers.marker}
            options = dict(base)
        logs = [name for name in self.settings.logs if not self.settings.is_unbranched(split_name(name)[0])]
        direct = {"wap.unbranched": self.settings.unbranched_pattern, "wap.logs": "\t".join(sorted(logs))}
        if given := {key: value for key, value in direct.items() if value}:
            options |= given | to_main
        settings |= self._catalog(self.catalog_name, {**options, "wap.access": "write"})
        settings |= self._catalog(self.published_catalog, {**base, "wap.access": "read"})
        return Destination(self.catalog_name, settings, pointers.marker, bool(logs), relay, relay is not None)

    def _catalog(self, name: str, options: Mapping[str, str]) -> dict[str, str]:
        spellings = "\t".join(part for pair in self.spellings.pairs() for part in pair)
        # A cached table would hide another thread's commit, and a restart.
        ours = {**options, "cache-enabled": "false", "wap.spellings": spellings}
        prefix = f"spark.sql.catalog.{name}"
        return {prefix: CATALOG_CLASS, **{f"{prefix}.{key}": value for key, value in ours.items()}}


def driver_jars(settings: Settings) -> tuple[jars.Jar, ...]:
    """The jars, beside Iceberg's own, that Spark needs to reach the branches and the storage."""
    if settings.catalog.lends_storage:  # The server says where the files are only later.
        return (jars.AWS,)
    catalog = CAPABILITIES[settings.catalog.type]
    driver = jars.SQLITE if settings.state.startswith("sqlite:") else jars.POSTGRESQL
    needed = [] if catalog.has_own_branches else [driver]
    if catalog.is_aws or settings.catalog.warehouse.startswith("s3"):
        needed.append(jars.AWS)
    return tuple(needed)
