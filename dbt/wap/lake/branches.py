"""Opens, finds, recovers and closes branches."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from dbt.wap.catalogs.open import Catalog
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.evidence import BranchEntry, BranchKind, BranchStatus
from dbt.wap.core.names import STAGING, check_branch_name
from dbt.wap.core.pointers import Change, Changes
from dbt.wap.core.settings import PublishMode, Settings
from dbt.wap.database.base import Database, Leases
from dbt.wap.lake.branch import Branch
from dbt.wap.state.branches import BranchRegister
from dbt.wap.state.checkpoints import Checkpoints
from dbt.wap.state.ledger import Ledger
from dbt.wap.state.publications import PublicationLog
from dbt.wap.state.unpublished import Draft, Drafts


@dataclass(frozen=True)
class Branches:
    settings: Settings
    database: Database
    catalog: Catalog
    register: BranchRegister
    publications: PublicationLog
    drafts: Drafts
    leases: Leases

    def at(self, entry: BranchEntry) -> Branch:
        ledger, marked = Ledger(self.database, entry.id), Checkpoints(self.database, entry.id)
        return Branch(entry, self.catalog.branches.open(entry.id), ledger, marked)

    def stored_name(self, name: str) -> str:
        return self.settings.staging_branch if name == STAGING else check_branch_name(name)

    def listed(self) -> list[BranchEntry]:
        return [entry for entry in self.register.open() if entry.kind != "scratch"]

    def find(self, name: str) -> Branch | None:
        entry = self.register.find(self.stored_name(name))
        return self.at(entry) if entry else None

    def get(self, name: str) -> Branch:
        if found := self.find(name):
            return found
        if closed := self.register.last_closed(name):
            raise WapError(f"Branch {name} was {closed.status}, and is gone. See what is left: dbt-wap branches")
        if name == STAGING:
            raise WapError("This target has no staging branch yet: `dbt run` or `dbt seed` opens it.")
        known = [entry.name for entry in self.register.open()]
        raise WapError(f"There is no branch {name}.{suggestion(name, known)} List them: dbt-wap branches")

    def current_entry(self, branch: Branch) -> BranchEntry:
        if (entry := self.register.get(branch.entry.id)) is None:
            raise WapError(
                f"Branch {branch.name} has been closed by another command. This one changed nothing on main."
            )
        return entry

    def unused_name(self, prefix: str) -> str:
        while True:
            name = f"{prefix}_{time.strftime('%m%d')}_{secrets.token_hex(2)}"
            if self.register.find(name) is None:
                return name

    def open(self, name: str, kind: BranchKind, publish: PublishMode) -> Branch:
        with self.database.transaction():
            entry = self.register.add(name, kind, publish)
            self.catalog.branches.create(entry.id)
        return self.at(entry)

    def open_scratch(self) -> Branch:
        """A copy of main that is never published. Those of dead processes are cleared away."""
        with self.database.transaction():
            for entry in self.register.open():
                if entry.kind == "scratch" and not self.leases.is_held(entry.id):
                    self.close(self.at(entry), "dropped")
            branch = self.open(self.unused_name("scratch"), "scratch", "manual")
            self.leases.take(branch.entry.id)
        return branch

    def close(self, branch: Branch, status: BranchStatus) -> None:
        """Files stay: main may share them."""
        with self.database.transaction():
            if status == "dropped" and branch.entry.kind != "scratch":
                with suppress(WapError):  # A damaged branch must be droppable too.
                    self.note_drafts(branch, branch.changes())
            self.register.update(branch.entry.id, status=status)
            branch.ledger.erase()
            self.database.after_commit(lambda: self.catalog.branches.drop(branch.entry.id))

    def note_drafts(self, branch: Branch, changes: Changes) -> None:
        """Tells `gc` of the staged versions."""
        self.drafts.add(branch.entry.id, self.drafts_of(branch, changes))

    def drafts_of(self, branch: Branch, changes: Changes) -> list[Draft]:
        entry, now = self.current_entry(branch), now_ms()
        return [
            Draft(entry.id, each.after.location, name, each.before and each.before.location, entry.clean_ms, now)
            for name, each in changes.relations.items()
            if each.after is not None
        ]

    def recover(self, branch: Branch) -> Branch:
        """Finishes what dead processes left: a publish that main already has, and commands marked live.

        Only then does it take the lock, so readers do not wait.
        """
        if self.publications.unsettled(branch.entry.id):
            self._settle(branch)
        self.reap(branch)
        return branch

    def _settle(self, branch: Branch) -> None:
        with self.database.transaction():
            for publication in self.publications.unsettled(branch.entry.id):
                relations = {name: Change(each.staged, each.after) for name, each in publication.relations.items()}
                schemas = {name: Change(each.after, each.after) for name, each in publication.schemas.items()}
                branch.pointers.rebase(Changes(relations, schemas))
                self.publications.mark_settled(publication.number)

    def reap(self, branch: Branch) -> None:
        if all(self.leases.is_held(branch.lease(each)) for each in branch.ledger.live_commands()):
            return
        with self.database.transaction():
            for command in branch.ledger.live_commands():
                if not self.leases.is_held(branch.lease(command)):
                    with suppress(WapError):  # A damaged branch must stay droppable.
                        branch.shut_out(command)
                    branch.ledger.update_command(command, status="interrupted")

    def is_in_use(self, branch: Branch) -> bool:
        self.reap(branch)
        return bool(branch.ledger.live_commands()) or self.leases.is_held(branch.entry.id)
