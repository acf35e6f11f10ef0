"""What the changed columns of a branch, a run or a publication feed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from dbt.wap.core.project import Project
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.diff.impact import Compile, Impact, follow

Opener = Callable[[], AbstractContextManager[SparkWorkspace]]


def impact_of(
    changed: Sequence[Impact], project: Project, compile: Compile, before: Opener, after: Opener
) -> list[Impact]:
    """A dropped column is followed on the versions that still had it. Nothing is opened unless some model reads one."""
    builders = {each.id for each in project.builders.values()}
    is_read = {
        it: len(project.nodes_below([it]) & builders) > (it in project.builders)
        for it in {it.relation for it in changed}
    }
    found = [each for each in changed if not is_read[each.relation]]
    for opener, is_dropped in ((after, False), (before, True)):
        if part := [each for each in changed if is_read[each.relation] and (each.change == "dropped") == is_dropped]:
            with opener() as workspace:
                found += follow(part, project, workspace, compile)
    return sorted(found, key=lambda each: (each.relation, each.column))
