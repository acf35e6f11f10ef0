"""Follows changed columns down through the models that read them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from graphlib import TopologicalSorter
from typing import Annotated

from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Node, Project
from dbt.wap.core.public import Public
from dbt.wap.core.statements import Statement
from dbt.wap.lake.on_demand import take_for_statement
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.diff.origins import Found, origins_of
from dbt.wap.monitor.diff.rows import RowDiff
from dbt.wap.monitor.diff.summary import RelationSummary

Compile = Callable[[SparkWorkspace, str], str]  # A node's SQL. It raises if there is none.
Column = tuple[str, str]  # With its relation first.

ANY = "*"


@dataclass(frozen=True)
class Fed:
    """What a changed column leads to in one relation."""

    name: Annotated[str, Public("name")]
    columns: Annotated[Sequence[str], Public("columns")] = ()
    rows: Annotated[bool, Public("rows")] = False  # It decides which rows there are, and so may change any column.
    unknown: Annotated[str | None, Public("unknown")] = None  # Why there may be more.

    @property
    def words(self) -> str:
        found = [", ".join(self.columns), "which rows it has" * self.rows, self.unknown and f"unknown: {self.unknown}"]
        return "; ".join(filter(None, found))


@dataclass(frozen=True)
class Impact:
    relation: Annotated[str, Public("relation")]
    column: Annotated[str, Public("column")]
    change: Annotated[str, Public("change")]  # dropped, type, values, or for ANY column, unknown.
    feeds: Annotated[Sequence[Fed], Public("feeds")] = ()


def changed_columns(summaries: Sequence[RelationSummary], compared: Mapping[str, RowDiff]) -> list[Impact]:
    """A new column feeds nothing yet."""
    found = {(name, column): "values" for name, diff in compared.items() for column in diff.changed_by_column}
    for summary in (each for each in summaries if each.change != "added"):
        changes = (each for each in summary.columns if each.change != "added")
        found |= {(summary.name, each.name): "dropped" if each.change == "dropped" else "type" for each in changes}
        diff = compared.get(summary.name)
        if (diff.added and diff.removed and not diff.key) if diff else summary.has_other_sql:
            found[summary.name, ANY] = "unknown"
    return [Impact(*key, change) for key, change in sorted(found.items())]


@dataclass(frozen=True)
class _Reading:
    """One node's columns, in terms of those of its inputs."""

    columns: Mapping[str, set[Column]]
    rows: set[Column]
    unknown: set[Column]
    inputs: Collection[str]
    problem: str | None = None


def unfollowed(changed: Impact, project: Project) -> Impact:
    """Of a relation that differs in columns that cannot be told."""
    readers = sorted(name for name, node in project.builders.items() if changed.relation in _declared(project, node))
    why = f"{changed.relation} was not compared by a key. Give it a `unique` test, or use --rows --key"
    return replace(changed, feeds=[Fed(each, unknown=why) for each in readers])


def follow(
    changed: Sequence[Impact], project: Project, workspaces: Sequence[Callable[[], SparkWorkspace]], compile: Compile
) -> list[Impact]:
    """Each model is analysed only if something that changed reaches it, in the first workspace where that works."""

    @cache
    def read(key: str) -> _Reading:
        for workspace in workspaces:
            if not (reading := _reading(project, project.nodes[key], workspace(), compile)).problem:
                break
        return reading

    graph = {key: [it for it in each.parents if it in project.nodes] for key, each in sorted(project.nodes.items())}
    order = [key for key in TopologicalSorter(graph).static_order() if project.nodes[key].kind in ("table", "view")]
    inputs = {key: _declared(project, project.nodes[key]) for key in order}

    def feeds(start: Impact) -> Iterator[Fed]:
        reached = {start.relation: Fed(start.relation, [start.column])}
        for key in order:
            name = str(project.nodes[key].relation)
            if name != start.relation and not inputs[key].isdisjoint(reached):
                fed = _step(name, read(key), reached)
                if fed.words:
                    yield reached.setdefault(name, fed)

    return [replace(each, feeds=list(feeds(each))) for each in changed]


def _declared(project: Project, node: Node) -> set[str]:
    """Its direct inputs, through ephemeral models."""
    parents = (project.nodes[each] for each in node.parents if each in project.nodes)
    return {
        name for it in parents for name in (_declared(project, it) if it.kind == "ephemeral" else [it.relation]) if name
    }


def _step(name: str, reading: _Reading, reached: Mapping[str, Fed]) -> Fed:
    if reading.problem:
        return Fed(name, unknown=reading.problem)
    above = [reached[each] for each in sorted(reading.inputs) if each in reached]
    changed = {(each.name, column.lower()) for each in above for column in each.columns}
    doubts = [f"it reads {each.name}" for each in above if each.unknown]
    doubts += ["it uses the column in SQL that cannot be followed"] * bool(changed & reading.unknown)
    columns = [column for column, origins in reading.columns.items() if changed & origins]
    return Fed(
        name, columns, bool(changed & reading.rows) or any(each.rows for each in above), next(iter(doubts), None)
    )


def _reading(project: Project, node: Node, workspace: SparkWorkspace, compile: Compile) -> _Reading:
    try:
        query = compile(workspace, node.id)
        take_for_statement(workspace, Statement(query))
        plan = workspace.sessions.shared().plan_of(query)
    except WapError as error:
        return _Reading({}, set(), set(), (), str(error).splitlines()[0].partition(". ")[0][:200].rstrip("."))
    origins = origins_of(plan.root)

    def named(found: Found) -> set[Column]:
        return {(str(workspace.relation_named(table)), column) for table, column in found}

    columns = {name: named(origins.columns[key]) for name, key in plan.names.items()}
    return _Reading(columns, named(origins.rows), named(origins.unknown), _declared(project, node))
