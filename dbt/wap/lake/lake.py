"""A target's catalog, warehouse and state database, opened together."""

import contextlib
import hashlib
import secrets
import time
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

from dbt.wap.catalogs.open import open_catalog
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.evidence import BranchEntry, BranchKind, BranchStatus
from dbt.wap.core.names import STAGING, check_branch_name
from dbt.wap.core.pointers import Outline
from dbt.wap.core.settings import PublishMode, Settings
from dbt.wap.database.base import Database
from dbt.wap.database.postgres import Postgres
from dbt.wap.database.sqlite import Sqlite
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branch import Branch
from dbt.wap.state.branches import BranchRegister
from dbt.wap.state.ledger import Ledger
from dbt.wap.state.metrics import Metrics
from dbt.wap.state.migrations import migrate
from dbt.wap.state.proofs import Passes
from dbt.wap.state.publications import PublicationLog
from dbt.wap.state.runs import RunLog
from dbt.wap.state.unpublished import Drafts


class Lake:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = open_database(settings.state)
        migrate(self.database)
        self.storage = Storage(settings.catalog.properties)
        self.catalog = open_catalog(settings.catalog, self.database, self.storage)
        self.register = BranchRegister(self.database, settings)
        self.publications = PublicationLog(self.database, settings)
        self.runs = RunLog(self.database, settings)
        self.drafts = Drafts(self.database, settings.catalog.name)
        self.passes = Passes(self.database)
        self.metrics = Metrics(self.database, settings.catalog.name)
        self.leases = self.database.leases()
        owner = hashlib.sha256(f"{settings.catalog.name}\0{settings.target}\0{settings.schema}".encode())
        # Holds each project as this target last saw it, for commands that do not parse.
        self.memory = Ledger(self.database, owner.hexdigest()[:32])

    @cached_property
    def outline(self) -> Outline:
        """Main's names when they were first asked for."""
        return self.catalog.outline()

    def lock(self) -> AbstractContextManager[object]:
        """One transaction of the state database. Commands start, and ask the gate, one at a time."""
        return self.database.transaction()

    def stored_name(self, name: str) -> str:
        return self.settings.staging_branch if name == STAGING else check_branch_name(name)

    def find_branch(self, name: str) -> Branch | None:
        entry = self.register.find(self.stored_name(name))
        return Branch(self, entry) if entry else None

    def branch(self, name: str) -> Branch:
        if found := self.find_branch(name):
            return found
        if closed := self.register.last_closed(name):
            raise WapError(f"Branch {name} was {closed.status}, and is gone. See what is left: dbt-wap branches")
        if name == STAGING:
            raise WapError("This target has no staging branch yet: `dbt run` or `dbt seed` opens it.")
        known = [entry.name for entry in self.register.open()]
        raise WapError(f"There is no branch {name}.{suggestion(name, known)} List them: dbt-wap branches")

    def open_branch(self, name: str, kind: BranchKind, publish: PublishMode) -> Branch:
        with self.lock():
            entry = self.register.add(name, kind, publish)
            self.catalog.create_branch(entry.id)
        return Branch(self, entry)

    def unused_name(self, prefix: str) -> str:
        while True:
            name = f"{prefix}_{time.strftime('%m%d')}_{secrets.token_hex(2)}"
            if self.register.find(name) is None:
                return name

    def close_branch(self, branch: Branch, status: BranchStatus) -> None:
        """Files stay: main may share them."""
        with self.lock():
            if status == "dropped" and branch.entry.kind != "scratch":
                with contextlib.suppress(WapError):  # A damaged branch must be droppable too.
                    branch.note_drafts(branch.changes())
            self.register.update(branch.entry.id, status=status)
            branch.ledger.erase()
            self.database.after_commit(lambda: self.catalog.drop_branch(branch.entry.id))

    def branches(self) -> list[BranchEntry]:
        return [entry for entry in self.register.open() if entry.kind != "scratch"]

    def close(self) -> None:
        self.leases.release_all()
        self.catalog.close()
        self.database.close()


def open_database(url: str) -> Database:
    return Sqlite(Path(url.removeprefix("sqlite:///")), create=True) if url.startswith("sqlite:") else Postgres(url)
