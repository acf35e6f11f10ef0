"""The `sql` catalog: main is a plain Iceberg JDBC catalog, in the same database as the state."""

from collections.abc import Collection, Mapping, Sequence

from dbt.wap.catalogs.branch_store import JdbcBranches
from dbt.wap.catalogs.shared.compare import conflicts_with
from dbt.wap.catalogs.shared.jdbc import JdbcPointers
from dbt.wap.core.errors import ConflictError
from dbt.wap.core.pointers import Changes, Listing, Outline, Pointer
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Annex, Database


class SqlCatalog(JdbcBranches):
    guarantee = "All or nothing: a publish is one database transaction, together with its record."
    publishes_with_state = True
    is_lazy = False
    has_views = True

    def __init__(self, settings: CatalogSettings, database: Database) -> None:
        super().__init__(settings.name, database, settings.file_options)
        self.main = JdbcPointers(Annex(database), settings.name, settings.file_options)
        self.main.create_layout()

    def outline(self, schema: str | None = None) -> Outline:
        return Outline.of(self.main.read(schema))

    def present(self, names: Collection[str]) -> Listing:
        return self.main.read()

    def conflicts(self, changes: Changes) -> Sequence[str]:
        return conflicts_with(self.main.read(), changes)

    def landed(self, changes: Changes) -> Mapping[str, Pointer | None]:
        now = self.main.get(changes.relations.keys())
        return {name: each.after for name, each in changes.relations.items() if now.get(name) == each.after}

    def publish(self, changes: Changes, message: str) -> None:
        with self.main.exclusively():
            main = self.main.read()
            if conflicts := conflicts_with(main, changes):
                raise ConflictError(conflicts)
            schemas = [name for name, each in changes.schemas.items() if each.before or name not in main.schemas]
            self.main.apply(changes.only(changes.relations.keys(), schemas))

    def close(self) -> None:
        """The database belongs to the lake."""
