"""A target's catalog, warehouse and state database, opened together."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import cache, cached_property
from pathlib import Path

from dbt.wap.catalogs.open import open_catalog
from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.core.pointers import Outline
from dbt.wap.core.settings import Settings
from dbt.wap.database.base import Database
from dbt.wap.database.postgres import Postgres
from dbt.wap.database.sqlite import Sqlite
from dbt.wap.iceberg.statistics import Statistics
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branches import Branches
from dbt.wap.lake.ownership import Ownership
from dbt.wap.lake.temporary_copy import refuse_temporary_lake
from dbt.wap.state.branches import BranchRegister
from dbt.wap.state.metrics import Metrics
from dbt.wap.state.migrations import migrate
from dbt.wap.state.projects import Projects
from dbt.wap.state.proofs import Passes
from dbt.wap.state.publications import PublicationLog
from dbt.wap.state.receipts import Receipts
from dbt.wap.state.runs import RunLog
from dbt.wap.state.unpublished import Drafts


class Lake:
    def __init__(self, settings: Settings) -> None:
        refuse_temporary_lake(settings)
        self.settings = settings
        self.database = open_database(settings.state)
        migrate(self.database)
        self.storage = Storage(settings.catalog.properties)
        self.statistics = Statistics(self.storage)
        self.catalog = open_catalog(settings.catalog, self.database, self.storage)
        self._expect(lambda: settings.named)
        self.owner = owner = Ownership(settings, self.database, self.catalog.main, self.storage).establish()
        self.register = BranchRegister(self.database, owner)
        self.publications = PublicationLog(self.database, owner)
        self.runs = RunLog(self.database, owner)
        self.drafts = Drafts(self.database, owner)
        self.passes = Passes(self.database)
        self.receipts = Receipts(self.database, owner)
        self.metrics = Metrics(self.database, owner)
        self.leases = self.database.leases()
        self.projects = Projects(self.database, owner)
        self._expect(cache(lambda: {*settings.named, *(known := self.projects.of_target()).relations(known.nodes)}))
        self.branches = Branches(
            settings, self.database, self.catalog, self.register, self.publications, self.drafts, self.leases
        )

    def _expect(self, names: Callable[[], Collection[str]]) -> None:
        if isinstance(self.catalog.main, LazyMain):
            self.catalog.main.expected = names

    @cached_property
    def outline(self) -> Outline:
        """Main's names when they were first asked for."""
        return self.catalog.main.outline()

    def lock(self) -> AbstractContextManager[object]:
        """One transaction of the state database. Commands start, and ask the gate, one at a time."""
        return self.database.transaction()

    def close(self) -> None:
        self.leases.release_all()
        self.catalog.main.close()
        self.database.close()


def open_database(url: str) -> Database:
    return Sqlite(Path(url.removeprefix("sqlite:///")), create=True) if url.startswith("sqlite:") else Postgres(url)
