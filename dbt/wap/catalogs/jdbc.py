"""The rows of an Iceberg JDBC catalog, which hold main in a `sql` catalog and hold its branches."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Column, ColumnElement, MetaData, String, Table, bindparam, inspect, select, tuple_

from dbt.wap.catalogs.protocol import Change, Changes, Listing, Pointer
from dbt.wap.database import BUSY_SECONDS, Database
from dbt.wap.names import relation_name, split_name

MARKER_PREFIX = "__wap_"
_NAMES_PER_QUERY = 400

_layout = MetaData()
_tables = Table(
    "iceberg_tables",
    _layout,
    Column("catalog_name", String(255), primary_key=True),
    Column("table_namespace", String(255), primary_key=True),
    Column("table_name", String(255), primary_key=True),
    Column("metadata_location", String(1000)),
    Column("previous_metadata_location", String(1000)),
    Column("iceberg_type", String(5)),
)
_namespaces = Table(
    "iceberg_namespace_properties",
    _layout,
    Column("catalog_name", String(255), primary_key=True),
    Column("namespace", String(255), primary_key=True),
    Column("property_key", String(255), primary_key=True),
    Column("property_value", String(1000)),
)


def create_layout(database: Database) -> None:
    with database.transaction() as connection:
        _layout.create_all(connection)
        if "iceberg_type" not in {column["name"] for column in inspect(connection).get_columns(_tables.name)}:
            # Iceberg's own step from its first layout to the one that has views.
            connection.exec_driver_sql("alter table iceberg_tables add column iceberg_type varchar(5)")


class JdbcPointers:
    def __init__(self, database: Database, catalog_name: str, options: Mapping[str, str]) -> None:
        self.database = database
        self.catalog_name = catalog_name
        self._options = options

    def spark_options(self) -> Mapping[str, str]:
        return {
            "jdbc.journal_mode": "WAL",
            "jdbc.busy_timeout": str(BUSY_SECONDS * 1000),
            **self._options,
            "type": "jdbc",
            "uri": f"jdbc:sqlite:{self.database.path}",
            "jdbc.schema-version": "V1",
            "jdbc.init-catalog-tables": "false",
        }

    def read(self, schema: str | None = None) -> Listing:
        properties = select(_namespaces).where(_namespaces.c.catalog_name == self.catalog_name)
        if schema is not None:
            properties = properties.where(_namespaces.c.namespace == schema)
        schemas: dict[str, dict[str, str]] = defaultdict(dict)
        with self.database.transaction(write=False) as connection:
            relations = self._relations(*([] if schema is None else [_tables.c.table_namespace == schema]))
            for row in connection.execute(properties):
                if not row.namespace.startswith(MARKER_PREFIX):
                    schemas[row.namespace][row.property_key] = row.property_value
        return Listing(relations, dict(schemas))

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        keys = [split_name(name) for name in names]
        found: dict[str, Pointer] = {}
        with self.database.transaction(write=False):
            for start in range(0, len(keys), _NAMES_PER_QUERY):
                chunk = keys[start : start + _NAMES_PER_QUERY]
                # SQLite uses the primary key for the two plain lists, and not for the list of pairs.
                found |= self._relations(
                    _tables.c.table_namespace.in_({schema for schema, _ in chunk}),
                    _tables.c.table_name.in_({table for _, table in chunk}),
                    tuple_(_tables.c.table_namespace, _tables.c.table_name).in_(chunk),
                )
        return found

    def _relations(self, *conditions: ColumnElement[bool]) -> dict[str, Pointer]:
        query = select(_tables).where(_tables.c.catalog_name == self.catalog_name, *conditions)
        with self.database.transaction(write=False) as connection:
            return {
                relation_name(row.table_namespace, row.table_name): Pointer(
                    "view" if row.iceberg_type == "VIEW" else "table", row.metadata_location
                )
                for row in connection.execute(query)
                if row.metadata_location is not None
            }

    def apply(self, changes: Changes) -> None:
        """Sets each name to `after`, whatever it holds. The caller's transaction has checked `before`."""
        with self.database.transaction() as connection:
            keys = [dict(zip(("schema", "table"), split_name(name), strict=True)) for name in changes.relations]
            if keys:
                removal = _tables.delete().where(
                    _tables.c.catalog_name == self.catalog_name,
                    _tables.c.table_namespace == bindparam("schema"),
                    _tables.c.table_name == bindparam("table"),
                )
                connection.execute(removal, keys)
            if rows := [self._row(name, each, each.after) for name, each in changes.relations.items() if each.after]:
                connection.execute(_tables.insert(), rows)
            for schema, change in changes.schemas.items():
                ours = {"catalog_name": self.catalog_name, "namespace": schema}
                connection.execute(_namespaces.delete().filter_by(**ours))
                for key, value in (change.after or {}).items():
                    connection.execute(_namespaces.insert(), {**ours, "property_key": key, "property_value": value})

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


class JdbcBranch(JdbcPointers):
    """The base is a second catalog in the same database, so that both can move in one transaction."""

    def __init__(self, database: Database, catalog_name: str, options: Mapping[str, str], branch_id: str) -> None:
        super().__init__(database, catalog_name, options)
        self.base = JdbcPointers(database, base_catalog_name(catalog_name), options)
        self.marker = MARKER_PREFIX + branch_id

    def fill(self, main: Listing) -> None:
        with self.database.transaction():
            create_layout(self.database)
            copy = Changes.between(Listing({}, {}), main)
            self.base.apply(copy)
            self.apply(Changes(copy.relations, {**copy.schemas, self.marker: Change(None, {"exists": "true"})}))

    def read_with_base(self) -> tuple[Listing, Listing]:
        with self.database.transaction(write=False):
            return self.read(), self.base.read()

    def reset(self, changes: Changes) -> None:
        if not changes:
            return
        with self.database.transaction():
            now = self.read()
            unmoved = Changes(
                {name: each for name, each in changes.relations.items() if now.relations.get(name) == each.before},
                {name: each for name, each in changes.schemas.items() if now.schemas.get(name) == each.before},
            )
            self.apply(unmoved)
            self.base.apply(unmoved)

    def rebase(self, changes: Changes) -> None:
        with self.database.transaction():
            self.reset(changes)
            self.base.apply(changes)
