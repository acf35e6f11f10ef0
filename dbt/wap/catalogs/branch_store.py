"""Branches as JDBC catalogs in the state database, for every catalog but Nessie."""

from collections.abc import Mapping
from dataclasses import dataclass

from dbt.wap.catalogs.protocol import Main
from dbt.wap.catalogs.shared.jdbc import JdbcPointers, base_catalog_name
from dbt.wap.core.pointers import EXISTS, MARKER_PREFIX, Change, Changes, Listing
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Annex, Database


class JdbcBranch(JdbcPointers):
    """The base is a second catalog in the same database, so that both can move in one transaction."""

    def __init__(self, annex: Annex, catalog_name: str, options: Mapping[str, str], branch_id: str) -> None:
        super().__init__(annex, catalog_name, options)
        self.base = JdbcPointers(annex, base_catalog_name(catalog_name), options)
        self.marker = MARKER_PREFIX + branch_id

    def fill(self, main: Listing) -> None:
        with self.database.transaction():
            self.create_layout()
            copy = Changes.between(Listing({}, {}), main)
            self.base.apply(copy)
            self.apply(Changes(copy.relations, {**copy.schemas, self.marker: Change(None, EXISTS)}))

    def read_with_base(self) -> tuple[Listing, Listing]:
        with self.database.transaction(write=False):
            return self.read(), self.base.read()

    def reset(self, changes: Changes) -> None:
        if not changes:
            return
        with self.exclusively():
            unmoved = changes.starting_from(self.read())
            self.apply(unmoved)
            self.base.apply(unmoved)

    def rebase(self, changes: Changes) -> None:
        with self.database.transaction():
            self.reset(changes)
            self.base.apply(changes)


@dataclass(frozen=True)
class JdbcBranches:
    main: Main
    settings: CatalogSettings
    database: Database

    def create(self, branch_id: str) -> None:
        start = self.main.present(())
        self.database.annex(branch_id, create=True)
        self.open(branch_id).fill(start)

    def open(self, branch_id: str) -> JdbcBranch:
        annex = self.database.annex(branch_id, create=False)
        return JdbcBranch(annex, self.settings.name, self.settings.file_options, branch_id)

    def drop(self, branch_id: str) -> None:
        self.database.drop_annex(branch_id)
