"""A branch: its pointers in the catalog together with its record in the state database."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from dbt.wap.catalogs.protocol import Change, Changes, Pointer
from dbt.wap.project import Project
from dbt.wap.record import ABSENT, Record, Staged
from dbt.wap.state.branches import BranchEntry
from dbt.wap.state.ledger import Ledger

if TYPE_CHECKING:
    from dbt.wap.lake import Lake


def version_of(pointer: Pointer | None) -> str:
    return pointer.location if pointer else ABSENT


class Branch:
    def __init__(self, lake: "Lake", entry: BranchEntry) -> None:
        self.lake = lake
        self.entry = entry
        self.pointers = lake.catalog.branch(entry.id)
        self.ledger = Ledger(lake.database, entry.id)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def publishes_itself(self) -> bool:
        """A branch keeps the mode that it was opened with, and a `manual` command never publishes."""
        return self.entry.publish == "auto" and self.lake.settings.publish != "manual"

    def lease(self, command: int) -> str:
        return f"{self.entry.id}-{command}"

    def recover(self) -> None:
        """Finishes what dead processes left: a publish that main already has, and commands marked live."""
        with self.lake.lock():
            for number, moves in self.lake.publications.unsettled(self.entry.id):
                self.pointers.rebase(moves)
                self.lake.publications.mark_settled(number)
            self.reap()

    def reap(self) -> None:
        with self.lake.lock():
            for command in self.ledger.live_commands():
                if not self.lake.leases.is_held(self.lease(command)):
                    self.ledger.update_command(command, status="interrupted")

    def changes(self) -> Changes:
        """Found by comparing pointers, so it includes what hooks and other programs wrote."""
        now, base = self.pointers.read_with_base()
        return Changes.between(base, now)

    def record(self, changes: Changes) -> Record:
        builds, results = self.ledger.builds(), self.ledger.results()
        seen: dict[str, set[str]] = {name: {version_of(change.before)} for name, change in changes.relations.items()}
        for reads in [
            *(result.reads for result in results),
            {name: each.version for name, each in builds.items()},
        ]:
            for name in reads.keys() & seen.keys():
                seen[name].add(reads[name])
        staged = {
            name: Staged(version_of(change.before), version_of(change.after), self._equivalents(change, seen[name]))
            for name, change in changes.relations.items()
        }
        return Record(staged, self.ledger.commands(), builds, results, self.ledger.marks())

    def _equivalents(self, change: Change[Pointer], versions: Iterable[str]) -> frozenset[str]:
        if change.after is None or change.after.kind == "view":
            return frozenset()
        storage = self.lake.storage
        now = storage.metadata(change.after.location)
        if not now.is_compacted:
            return frozenset()
        earlier = (version for version in versions if version != ABSENT and storage.exists(version))
        return frozenset(version for version in earlier if now.differs_only_in_files(storage.metadata(version)))

    def project(self, current: Project | None = None) -> Project:
        """Stores the current project if one is given. Other projects that ran here keep their tests."""
        if current is not None:
            self.ledger.set_project(self.lake.settings.project, current)
        return self.ledger.project() | (current or Project())

    def refresh(self) -> None:
        """Takes main's present version of everything that the branch has not changed."""
        moved = Changes.between(self.pointers.base.read(), self.lake.catalog.main.read())
        self.pointers.reset(moved)

    def restart(self, relations: Collection[str], schemas: Collection[str] = ()) -> None:
        """Lets go of what is staged under these names, and takes main's."""
        now, main = self.pointers.read(), self.lake.catalog.main.read()
        self.pointers.reset(
            Changes(
                {name: Change(now.relations.get(name), main.relations.get(name)) for name in relations},
                {name: Change(now.schemas.get(name), main.schemas.get(name)) for name in schemas},
            )
        )
        self.ledger.forget(relations)
