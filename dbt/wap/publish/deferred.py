"""Runs on main the maintenance that a branch held back."""

from collections.abc import Sequence

from dbt.wap.core.errors import WapError
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.open import open_session


def run_held_calls(lake: Lake, launch: Launch, calls: Sequence[str]) -> list[str]:
    """Runs maintenance on main, where the files that it deletes are main's own. Returns the failures."""
    if not calls:
        return []
    failures = []
    session = open_session(launch, Workspace(lake, None).destination())
    try:
        for call in calls:
            try:
                session.run(call)
            except WapError as error:
                failures.append(str(error))
    finally:
        session.close()
    return failures
