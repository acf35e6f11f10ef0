"""Reads main's version of a relation from a branch."""

from dbt.wap.core.statements import Statement
from dbt.wap.lake.workspace import Workspace, take


def published_sql(workspace: Workspace, name: str) -> str | None:
    """What to select from, or None if main has no such relation. Main is read as the branch took it."""
    if workspace.branch is None or not workspace.is_branched(name):
        return workspace.sql_name(name) if workspace.pointers([name]) else None
    take(workspace.lake, workspace.branch, [name])
    pointer = workspace.branch.pointers.base.get([name]).get(name)
    if pointer is None:
        return None
    if pointer.kind == "table":
        return workspace.sql_name(name, workspace.published_catalog)
    # A view names its tables by catalog, which here is the branch, so it is written out over main's.
    view = workspace.storage.metadata(pointer.location)
    sql = view.view_sql
    for each in reversed(Statement(sql).names):
        inner = workspace.relation_named(each.parts)
        if inner and inner != name and (replacement := published_sql(workspace, inner)):
            sql = sql[: each.start] + replacement + sql[each.end :]
    return f"(\n{sql}\n)"
