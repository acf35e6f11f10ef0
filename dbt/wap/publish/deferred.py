"""Runs on main the maintenance that a branch held back."""

from collections.abc import Sequence
from contextlib import closing

from dbt.wap.core.errors import Notify, WapError
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace


def run_held_calls(lake: Lake, calls: Sequence[str], progress: Notify) -> list[str]:
    """On main the files that they delete are main's own. Returns the failures."""
    if not calls:
        return []
    failures = []
    with closing(SparkWorkspace(lake, None, progress)) as main:
        session = main.sessions.shared()
        for call in calls:
            try:
                session.run(call)
            except WapError as error:
                failures.append(str(error))
    return failures
