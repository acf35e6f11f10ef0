"""Finds views that a publish would break.

An Iceberg view binds its columns by position, so a table that is reordered under `select *` shifts it silently.
"""

from dbt.wap.core.errors import SparkError
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Node, Project
from dbt.wap.gate.record import Record
from dbt.wap.lake.spark_workspace import SparkWorkspace


class ViewCheck:
    def __init__(self, workspace: SparkWorkspace) -> None:
        self._workspace = workspace
        self._answers: dict[object, str | None] = {}

    def broken(self, changes: Changes, record: Record, project: Project) -> dict[str, str]:
        """Each broken view with the reason. Spark is asked only about views over changed columns."""
        found = {}
        for name, node in project.builders.items():
            if node.kind != "view":
                continue
            inputs = sorted(each for each in project.reads(node.parents) if each in changes.relations)
            if any(self._may_break(node, each, changes, record) for each in inputs):
                versions = (name, *(changes.relations.get(each) for each in (name, *inputs)))
                if versions not in self._answers:
                    self._answers[versions] = self._problem(name)
                if problem := self._answers[versions]:
                    found[name] = problem
        return found

    def _may_break(self, view: Node, relation: str, changes: Changes, record: Record) -> bool:
        """A view that was made after the relation's last write was checked against it then."""
        own, other = record.standing.get(view.relation or ""), record.standing.get(relation)
        if not own or not other:
            return self.columns_differ(changes.relations[relation])
        return record.is_later(other[-1], own[-1])

    def columns_differ(self, change: Change[Pointer]) -> bool:
        if change.before is None or change.after is None:
            return True
        storage = self._workspace.storage
        if not (storage.exists(change.before.location) and storage.exists(change.after.location)):
            return True
        before, after = (
            [(column.name, str(column.type)) for column in storage.metadata(pointer.location).columns]
            for pointer in (change.before, change.after)
        )
        return before != after

    def _problem(self, name: str) -> str | None:
        view = self._workspace.metadata(name)
        if view is None or not view.is_view:
            return None
        bound = view.properties.get("spark.query-column-names") or ",".join(each.name for each in view.columns)
        session = self._workspace.sessions.shared()
        try:
            now = ",".join(column.name for column in session.columns(view.view_sql)[: len(view.columns)])
            if now.lower() != bound.lower():
                return f"its columns ({bound}) would be filled from ({now})"
            session.columns(f"select * from {self._workspace.sql_name(name)}")
        except SparkError as error:
            return f"it would no longer run: {str(error).splitlines()[0]}"
        return None
