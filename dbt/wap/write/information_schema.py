"""`information_schema`, which Spark lacks and dbt packages query to list relations by pattern."""

from collections.abc import Iterator
from typing import Any

from dbt.wap.core.names import split_name
from dbt.wap.core.statements import Statement
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.rows import ColumnType, Rows
from dbt.wap.spark.sessions.session import Session

_RELATION = ("table_catalog", "table_schema", "table_name")
_COLUMNS = {
    "schemata": ("catalog_name", "schema_name"),
    "tables": (*_RELATION, "table_type"),
    "columns": (*_RELATION, "column_name", "ordinal_position", "data_type", "is_nullable", "comment"),
}


def with_information_schema(statement: Statement, workspace: Workspace, session: Session) -> str:
    """The statement's SQL, reading temporary views of the catalog's listing in place of those names."""
    sql = statement.sql
    prefixes = (("information_schema",), (workspace.catalog_name.lower(), "information_schema"))
    for name in reversed(statement.names):
        view = name.parts[-1]
        if name.parts[:-1] in prefixes and view in _COLUMNS:
            temporary = f"wap_information_schema_{view}"
            types: dict[str, ColumnType] = {
                each: "int" if each == "ordinal_position" else "string" for each in _COLUMNS[view]
            }
            session.stage_rows(temporary, Rows(types, list(_rows(view, workspace))))
            sql = sql[: name.start] + temporary + sql[name.end :]
    return sql


def _rows(view: str, workspace: Workspace) -> Iterator[tuple[Any, ...]]:
    if view == "schemata":
        yield from ((workspace.catalog_name, schema) for schema in workspace.schemas())
        return
    kinds = workspace.outline().relations
    if view == "tables":
        for name, kind in kinds.items():
            yield workspace.catalog_name, *split_name(name), "VIEW" if kind == "view" else "BASE TABLE"
        return
    for name, pointer in workspace.pointers(kinds.keys()).items():
        path = (workspace.catalog_name, *split_name(name))
        for position, column in enumerate(workspace.storage.metadata(pointer.location).columns, 1):
            yield *path, column.name, position, str(column.type), "NO" if column.required else "YES", column.comment
