"""The rows of an Iceberg JDBC catalog, which hold main in a `sql` catalog, and the branches of most catalogs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import Column, ColumnElement, MetaData, Select, String, Table, Text, bindparam, inspect, select

from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.pointers import MARKER_PREFIX, Change, Changes, Listing, Pointer
from dbt.wap.database.base import Annex

_NAMES_PER_QUERY = 400


@lru_cache(maxsize=64)
def _layout(schema: str | None) -> tuple[Table, Table]:
    layout = MetaData(schema=schema)
    tables = Table(
        "iceberg_tables",
        layout,
        Column("catalog_name", String(255), primary_key=True),
        Column("table_namespace", String(255), primary_key=True),
        Column("table_name", String(255), primary_key=True),
        Column("metadata_location", Text),
        Column("previous_metadata_location", Text),
        Column("iceberg_type", String(5)),
    )
    namespaces = Table(
        "iceberg_namespace_properties",
        layout,
        Column("catalog_name", String(255), primary_key=True),
        Column("namespace", String(255), primary_key=True),
        Column("property_key", String(255), primary_key=True),
        Column("property_value", Text),
    )
    return tables, namespaces


def _pointers(rows: Iterable[Any]) -> dict[str, Pointer]:
    return {
        relation_name(schema, table): Pointer("view" if kind == "VIEW" else "table", location)
        for schema, table, kind, location in rows
        if location is not None
    }


def _batches(names: Iterable[str]) -> Iterator[dict[str, object]]:
    by_schema: dict[str, list[str]] = defaultdict(list)
    for schema, table in map(split_name, names):
        by_schema[schema].append(table)
    for schema, tables in by_schema.items():
        for start in range(0, len(tables), _NAMES_PER_QUERY):
            yield {"schema": schema, "tables": tables[start : start + _NAMES_PER_QUERY]}


class JdbcPointers:
    def __init__(self, annex: Annex, catalog_name: str, options: Mapping[str, str]) -> None:
        self.database = annex.database
        self.catalog_name = catalog_name
        self._schema = annex.schema
        self._tables, self._namespaces = _layout(annex.schema)
        self._options = options

    def create_layout(self) -> None:
        if self._has_layout():  # Then there is no need to wait for a turn.
            return
        with self.database.transaction() as connection:
            self._tables.metadata.create_all(connection)
            if not self._has_layout():
                # Iceberg's own step from its first layout to the one that has views.
                connection.exec_driver_sql("alter table iceberg_tables add column iceberg_type varchar(5)")

    def _has_layout(self) -> bool:
        with self.database.transaction(write=False) as connection:
            found = inspect(connection)
            return all(found.has_table(each.name, self._schema) for each in (self._tables, self._namespaces)) and any(
                column["name"] == "iceberg_type" for column in found.get_columns(self._tables.name, self._schema)
            )

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with self.database.transaction():
            self.database.exclude_writers(self._tables, self._namespaces)
            yield

    def spark_options(self) -> Mapping[str, str]:
        return {
            **self._options,
            **self.database.jdbc_options(self._schema),
            "type": "jdbc",
            "jdbc.schema-version": "V1",
            "jdbc.init-catalog-tables": "false",
        }

    def pyiceberg_options(self) -> Mapping[str, str]:
        shared = {key: value for key, value in self._options.items() if not key.startswith(("jdbc.", "io-impl"))}
        return {
            **shared,
            "type": "sql",
            "uri": self.database.sqlalchemy_url(self._schema),
            "init_catalog_tables": "false",
        }

    def read(self, schema: str | None = None) -> Listing:
        properties = select(self._namespaces).where(self._namespaces.c.catalog_name == self.catalog_name)
        if schema is not None:
            properties = properties.where(self._namespaces.c.namespace == schema)
        schemas: dict[str, dict[str, str]] = defaultdict(dict)
        with self.database.transaction(write=False) as connection:
            chosen = [] if schema is None else [self._tables.c.table_namespace == schema]
            relations = _pointers(connection.execute(self._listing.where(*chosen)).all())
            for row in connection.execute(properties):
                if not row.namespace.startswith(MARKER_PREFIX):
                    schemas[row.namespace][row.property_key] = row.property_value
        return Listing(relations, dict(schemas))

    def has_schema(self, schema: str) -> bool:
        """Even one that listings leave out."""
        query = select(self._namespaces).filter_by(catalog_name=self.catalog_name, namespace=schema)
        return self.database.read(query).first() is not None

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        found: dict[str, Pointer] = {}
        with self.database.transaction(write=False) as connection:
            for batch in _batches(names):
                found |= _pointers(connection.execute(self._lookup, batch).all())
        return {name: found[name] for name in (relation_name(*split_name(each)) for each in names) if name in found}

    @cached_property
    def _listing(self) -> Select[Any]:
        column = self._tables.c
        query = select(column.table_namespace, column.table_name, column.iceberg_type, column.metadata_location)
        return query.where(column.catalog_name == self.catalog_name)

    @cached_property
    def _lookup(self) -> Select[Any]:
        """Each node asks several times, and to put a query together takes longer than to run it."""
        return self._listing.where(self._in_batch)

    @property
    def _in_batch(self) -> ColumnElement[bool]:
        column, tables = self._tables.c, bindparam("tables", expanding=True, type_=String)
        return (column.table_namespace == bindparam("schema")) & column.table_name.in_(tables)

    def apply(self, changes: Changes) -> None:
        """Sets each name to `after`, whatever it holds. The caller's transaction has checked `before`."""
        removal = self._tables.delete().filter_by(catalog_name=self.catalog_name).where(self._in_batch)
        rows = [self._row(name, each, each.after) for name, each in changes.relations.items() if each.after]
        with self.database.transaction():
            for batch in _batches(changes.relations):
                self.database.write(removal, batch)
            self.database.write(self._tables.insert(), rows)
            for schema, change in changes.schemas.items():
                ours = {"catalog_name": self.catalog_name, "namespace": schema}
                self.database.write(self._namespaces.delete().filter_by(**ours))
                for key, value in (change.after or {}).items():
                    row = {**ours, "property_key": key, "property_value": value}
                    self.database.write(self._namespaces.insert(), row)

    def _row(self, name: str, change: Change[Pointer], after: Pointer) -> dict[str, str | None]:
        schema, table = split_name(name)
        return {
            "catalog_name": self.catalog_name,
            "table_namespace": schema,
            "table_name": table,
            "metadata_location": after.location,
            "previous_metadata_location": change.before.location if change.before else None,
            "iceberg_type": after.kind.upper(),
        }


def base_catalog_name(catalog_name: str) -> str:
    return f"{catalog_name}__main"
