"""The `sql` catalog: main is a plain Iceberg JDBC catalog, in the same database as the state."""

from dbt.wap.catalogs.protocol import Main
from dbt.wap.catalogs.shared.compare import conflicts_with
from dbt.wap.catalogs.shared.jdbc import JdbcPointers
from dbt.wap.core.errors import ConflictError
from dbt.wap.core.pointers import Changes
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Annex, Database


class SqlMain(JdbcPointers, Main):
    guarantee = "All or nothing: a publish is one database transaction, together with its record."

    def __init__(self, settings: CatalogSettings, database: Database) -> None:
        super().__init__(Annex(database), settings.name, settings.file_options)
        self.create_layout()

    def commit(self, changes: Changes, message: str) -> None:
        with self.exclusively():
            main = self.read()
            if conflicts := conflicts_with(main, changes):
                raise ConflictError(conflicts)
            schemas = [name for name, each in changes.schemas.items() if each.before or name not in main.schemas]
            self.apply(changes.only(changes.relations.keys(), schemas))
