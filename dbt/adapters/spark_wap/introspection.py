"""Listings, columns, docs and freshness: from the catalog and Iceberg's metadata, and from Spark for other catalogs."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from dbt.adapters.base.relation import BaseRelation
from dbt_common.contracts.metadata import CatalogTable, ColumnMetadata, StatsItem, TableMetadata

from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.relation import SparkWapRelation
from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.files import BY_PATH, located, path_in
from dbt.wap.core.names import split_name
from dbt.wap.core.types import Field
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.spark.sessions.files import newest_file_ms
from dbt.wap.spark.sessions.session import Session

if TYPE_CHECKING:
    import agate

_STATS = {
    "rows": ("records", "Rows", "Rows in data files. Rows that delete files remove are still counted."),
    "bytes": ("files-size", "Size", "Bytes in the current snapshot's files."),
    "files": ("data-files", "Files", "Data files in the current snapshot."),
}
_TEXT = ("table_database", "table_schema", "table_name", "table_type", "table_comment", "table_owner")
_COLUMN_TEXT = ("column_name", "column_type", "column_comment")


class Introspection:
    def __init__(self, command: CommandContext, session: Callable[[], Session]) -> None:
        self._workspace = command.workspace
        self._credentials = command.credentials
        self._session = session

    def name_of(self, relation: BaseRelation) -> str | None:
        """Its name in the branched catalog. None for a temporary view, a path, or a relation of another catalog."""
        schema, table = relation.schema, relation.identifier
        if not schema or not table or not relation.include_policy.schema or path_in(schema, table):
            return None
        owned = self._credentials.owns(relation.database, schema)
        return self._workspace().spellings.relation(schema.strip("`"), table.strip("`")) if owned else None

    def metadata(self, relation: BaseRelation) -> Metadata | None:
        name = self.name_of(relation)
        return self._workspace().metadata(name) if name else None

    def schemas(self, database: str | None) -> list[str]:
        if self._credentials.owns(database, None):
            return self._workspace().schemas()
        return [row[0] for row in self._session().run(f"show namespaces in {database}").rows]

    def relations(self, database: str | None, schema: str) -> list[BaseRelation]:
        if not self._credentials.owns(database, schema):
            return self._foreign_relations(database, schema)
        found = self._workspace().outline(schema.strip("`")).relations
        return [
            SparkWapRelation.create(self._credentials.database, *split_name(name), type=kind)  # type: ignore[arg-type]
            for name, kind in found.items()
        ]

    def _foreign_relations(self, database: str | None, schema: str) -> list[BaseRelation]:
        def names(kind: str, absent: str) -> set[str]:
            try:
                rows = self._session().run(f"show {kind} in {database}.{schema}").rows
            except SparkError as error:
                if absent in str(error) or "SCHEMA_NOT_FOUND" in str(error) or "Namespace does not exist" in str(error):
                    return set()
                raise
            return {name for _, name, is_temporary in rows if not is_temporary}

        views = names("views", "does not support views")
        return [
            SparkWapRelation.create(database, schema, name, type="view" if name in views else "table", is_iceberg=None)  # type: ignore[arg-type]
            for name in sorted(names("tables", "SCHEMA_NOT_FOUND") | views)
        ]

    def fields(self, relation: BaseRelation) -> tuple[Field, ...]:
        """Empty if there is no such relation. Any other failure raises."""
        if (name := self.name_of(relation)) and not self._workspace().is_foreign(name):
            metadata = self.metadata(relation)
            return metadata.columns if metadata else ()
        try:
            return self._session().columns(f"select * from {relation.render()}")
        except SparkError as error:
            if "TABLE_OR_VIEW_NOT_FOUND" in str(error):
                return ()
            raise

    def documentation(self, relations: Iterable[tuple[str | None, BaseRelation]]) -> "agate.Table":
        """The table behind catalog.json. Each relation comes with the database that its node gives."""
        import agate

        text = agate.Text(cast_nulls=False)
        columns: dict[str, Any] = {**dict.fromkeys(_TEXT + _COLUMN_TEXT, text), "column_index": agate.Number()}
        for key in _STATS:
            parts = {"label": text, "value": agate.Number(), "description": text, "include": agate.Boolean()}
            columns |= {f"stats:{key}:{part}": kind for part, kind in parts.items()}
        rows = [row for database, relation in relations for row in self._documentation_rows(database, relation)]
        return agate.Table(rows, list(columns), list(columns.values()))

    def _documentation_rows(self, database: str | None, relation: BaseRelation) -> Iterator[list[Any]]:
        try:
            described = self.describe(relation)
        except SparkError as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            return  # Like a table that does not exist.
        if described is None:
            return
        table = described.metadata
        head = [database, table.schema, table.name, table.type, table.comment, table.owner]
        stats: list[Any] = []
        for key, (_, label, description) in _STATS.items():
            item = described.stats.get(key)
            stats += [label, item.value if item else None, description, item is not None]
        for column in described.columns.values():
            yield [*head, column.name, column.type, column.comment, column.index, *stats]

    def describe(self, relation: BaseRelation) -> CatalogTable | None:
        """The relation's entry in catalog.json. None if there is no such relation."""
        fields, metadata = self.fields(relation), self.metadata(relation)
        if not fields:
            return None
        properties = metadata.properties if metadata else {}
        table = TableMetadata(
            type="view" if metadata and metadata.is_view else "table",
            schema=relation.schema or "",
            name=relation.identifier or "",
            database=relation.database,
            comment=properties.get("comment"),
            owner=properties.get("owner"),
        )
        columns = {
            each.name: ColumnMetadata(str(each.type), index, each.name, each.comment)
            for index, each in enumerate(fields, 1)
        }
        stats = {
            key: StatsItem(key, label, float(value), True, description)
            for key, (total, label, description) in _STATS.items()
            if metadata and (value := metadata.total(total)) is not None
        }
        return CatalogTable(table, columns, stats)

    def last_change(self, relation: BaseRelation) -> datetime | None:
        """When the table's rows last changed. None if it was never written."""
        changed = self._last_change_ms(relation)
        return None if changed is None else datetime.fromtimestamp(changed / 1000, timezone.utc)

    def _last_change_ms(self, relation: BaseRelation) -> int | None:
        workspace = self._workspace()
        if path := path_in(relation.schema, relation.identifier):
            file_format, root = str(relation.schema).strip("`").lower(), workspace.settings.root
            return newest_file_ms(self._session(), workspace.catalog_name, [BY_PATH, file_format, located(path, root)])
        metadata = self.metadata(relation)
        if metadata is not None and metadata.declared_files:
            schema, table = split_name(str(self.name_of(relation)))
            return newest_file_ms(self._session(), workspace.catalog_name, [*schema.split("."), table])
        if metadata is None or metadata.is_view:
            raise WapError(
                f"{relation} is not a table of the catalog {self._credentials.database}, so it has no snapshots "
                "to take its freshness from. Check its name, or give the source a `loaded_at_field`."
            )
        return metadata.last_change_ms()
