"""Runs a test's query again, on the versions that it failed on."""

from collections.abc import Mapping
from typing import Any

from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.lake.at_versions import pinned, pointer_at
from dbt.wap.lake.lake import Lake
from dbt.wap.spark.sessions.session import Result
from dbt.wap.state.runs import Run
from dbt.wap.write.execute import Executor


def failing_rows(lake: Lake, run: Run, test: Mapping[str, Any], limit: int | None, progress: Notify) -> Result:
    """`test` is one of the run's tests that did not pass."""
    if not test.get("query"):
        raise WapError(f"{test['name']} could not be compiled, so it has no rows. dbt's log has the cause.")
    staged = run.changes.relations

    def kept(pointer: Pointer | None) -> Pointer | None:
        return pointer if pointer and lake.storage.exists(pointer.location) else None

    # A test may also name a relation that dbt does not know it to read.
    versions = {name: Change(kept(each.before), kept(each.after)) for name, each in staged.items()}
    for name, version in test["reads"].items():
        read = pointer_at(lake, name, version)
        versions[name] = Change(kept(staged[name].before) if name in staged else read, read)
    with pinned(lake, versions, progress) as workspace:
        return Executor(workspace, workspace.sessions.shared).run(test["query"], limit=limit)[-1].result
