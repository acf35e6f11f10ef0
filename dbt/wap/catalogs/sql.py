"""The `sql` catalog: main is a plain Iceberg JDBC catalog in SQLite, and each branch is a file beside it."""

from collections.abc import Sequence
from pathlib import Path

from dbt.wap.catalogs.jdbc import JdbcBranch, JdbcPointers, create_layout
from dbt.wap.catalogs.protocol import Changes
from dbt.wap.database import Database
from dbt.wap.errors import ConflictError
from dbt.wap.names import split_name
from dbt.wap.settings import CatalogSettings


class SqlCatalog:
    guarantee = "All or nothing: a publish is one database transaction, together with its record."

    def __init__(self, settings: CatalogSettings, database: Database) -> None:
        self._name = settings.name
        self._options = {**settings.properties, "warehouse": settings.warehouse}
        self._database = database
        self._branches: dict[str, JdbcBranch] = {}
        create_layout(database)
        self.main = JdbcPointers(database, self._name, self._options)

    def _file(self, branch_id: str) -> Path:
        return Path(f"{self._database.path}.wap", "branches", f"{branch_id}.db")

    def create_branch(self, branch_id: str) -> JdbcBranch:
        branch = self._open(branch_id, create=True)
        branch.fill(self.main.read())
        return branch

    def branch(self, branch_id: str) -> JdbcBranch:
        return self._branches.get(branch_id) or self._open(branch_id, create=False)

    def _open(self, branch_id: str, *, create: bool) -> JdbcBranch:
        database = Database(self._file(branch_id), create=create)
        self._branches[branch_id] = JdbcBranch(database, self._name, self._options, branch_id)
        return self._branches[branch_id]

    def drop_branch(self, branch_id: str) -> None:
        if branch := self._branches.pop(branch_id, None):
            branch.database.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._file(branch_id)}{suffix}").unlink(missing_ok=True)

    def conflicts(self, changes: Changes) -> Sequence[str]:
        main = self.main.read()
        found = [name for name, change in changes.relations.items() if main.relations.get(name) != change.before]
        occupied = {split_name(name)[0] for name in main.relations if name not in changes.relations}
        for schema, change in changes.schemas.items():
            # Two runs may well create the same schema.
            altered = change.before is not None and main.schemas.get(schema) not in (
                change.before,
                change.after,
            )
            if altered or (change.after is None and schema in occupied):
                found.append(schema)
        return found

    def publish(self, changes: Changes) -> None:
        with self._database.transaction():
            if conflicts := self.conflicts(changes):
                raise ConflictError(conflicts)
            existing = self.main.read().schemas
            schemas = {
                name: change
                for name, change in changes.schemas.items()
                if change.before is not None or name not in existing
            }
            self.main.apply(Changes(changes.relations, schemas))

    def close(self) -> None:
        for branch in self._branches.values():
            branch.database.close()
