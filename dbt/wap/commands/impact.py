"""What the changed columns of a branch, a run or a publication feed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache

from dbt.wap.core.project import Project
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.diff.impact import ANY, Compile, Impact, follow, unfollowed

Opener = Callable[[], AbstractContextManager[SparkWorkspace]]


def impact_of(
    changed: Sequence[Impact], project: Project, compile: Compile, before: Opener, after: Opener
) -> list[Impact]:
    """A dropped column is followed on the versions that still had it, but through a model that needs the new ones.

    Nothing is opened unless some model reads a changed relation.
    """
    vague = [unfollowed(each, project) for each in changed if each.column == ANY]
    dropped = [each for each in changed if each.change == "dropped"]
    others = [each for each in changed if each.change != "dropped" and each.column != ANY]
    with ExitStack() as stack:
        earlier, later = cache(lambda: stack.enter_context(before())), cache(lambda: stack.enter_context(after()))
        found = [*follow(dropped, project, [earlier, later], compile), *follow(others, project, [later], compile)]
    return sorted([*found, *(each for each in vague if each.feeds)], key=lambda each: (each.relation, each.column))
