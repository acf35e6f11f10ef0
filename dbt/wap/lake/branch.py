"""A branch: its pointers in the catalog together with its record in the state database."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import ABSENT, BranchEntry, Record, Staged
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.state.checkpoints import Checkpoints
from dbt.wap.state.ledger import Ledger
from dbt.wap.state.unpublished import Draft

if TYPE_CHECKING:
    from dbt.wap.lake.lake import Lake


def version_of(pointer: Pointer | None) -> str:
    return pointer.location if pointer else ABSENT


class Branch:
    def __init__(self, lake: "Lake", entry: BranchEntry) -> None:
        self.lake = lake
        self.entry = entry
        self.pointers = lake.catalog.branch(entry.id)
        self.ledger = Ledger(lake.database, entry.id)
        self.checkpoints = Checkpoints(lake.database, entry.id)
        self._sought: set[str] = set()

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
            for publication in self.lake.publications.unsettled(self.entry.id):
                relations = {name: Change(each.staged, each.after) for name, each in publication.relations.items()}
                schemas = {name: Change(each.after, each.after) for name, each in publication.schemas.items()}
                self.pointers.rebase(Changes(relations, schemas))
                self.lake.publications.mark_settled(publication.number)
            self.reap()

    def reap(self) -> None:
        with self.lake.lock():
            for command in self.ledger.live_commands():
                if not self.lake.leases.is_held(self.lease(command)):
                    self.ledger.update_command(command, status="interrupted")

    def is_in_use(self) -> bool:
        self.reap()
        return bool(self.ledger.live_commands()) or self.lake.leases.is_held(self.entry.id)

    def require_idle(self) -> None:
        if self.is_in_use():
            raise WapError(f"A dbt command is running on branch {self.name}. Wait for it, or stop it.")

    def settle(self) -> bool:
        """Starts the record afresh once the gate has opened. Returns whether the branch has served its purpose."""
        self.ledger.settle()
        self.ledger.clear_held_calls()
        return self.entry.kind in ("build", "aside") and not self.ledger.live_commands()

    def current_entry(self) -> BranchEntry:
        entry = self.lake.register.get(self.entry.id)
        if entry is None:
            raise WapError(f"Branch {self.name} has been closed by another command. This one changed nothing on main.")
        return entry

    def changes(self) -> Changes:
        """Found by comparing pointers, so it includes what hooks and other programs wrote."""
        now, base = self.pointers.read_with_base()
        return Changes.between(base, now)

    def versions(self, relations: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The present versions, and those of them that are staged."""
        names = {name for name in relations if not self.lake.settings.is_unbranched(split_name(name)[0])}
        now, base = self.pointers.get(names), self.pointers.base.get(names)
        versions = {name: version_of(now.get(name)) for name in names}
        return versions, {name: versions[name] for name in names if now.get(name) != base.get(name)}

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

    def project(self) -> Project:
        """As it was last seen."""
        return self.ledger.project() or self.lake.memory.project()

    def adopt(self, current: Project) -> Project:
        """Stores the current project, and returns it with the others that ran here, which keep their tests."""
        name = self.lake.settings.project
        for ledger in (self.ledger, self.lake.memory):
            ledger.set_project(name, current)
        return self.ledger.project(without=name) | current

    def note_drafts(self, changes: Changes) -> None:
        """Tells `gc` of the staged versions."""
        clean_ms, now = self.current_entry().clean_ms, now_ms()
        self.lake.drafts.add(
            self.entry.id,
            (
                Draft(self.entry.id, each.after.location, name, each.before and each.before.location, clean_ms, now)
                for name, each in changes.relations.items()
                if each.after is not None
            ),
        )

    def take(self, names: Collection[str]) -> None:
        """On a lazy catalog, takes main's version of those relations that the branch has never had.

        A name is sought once: if someone creates it on main later, that has to be a conflict.
        """
        if not self.lake.catalog.is_lazy or not (wanted := set(names) - self._sought):
            return
        wanted -= self.pointers.base.get(wanted).keys()
        if wanted & self.lake.outline.relations.keys():
            live = self.ledger.live_commands()
            building = {mark.relation for mark in self.ledger.marks() if mark.command in live}
            found = self.lake.catalog.main.get((wanted & self.lake.outline.relations.keys()) - building)
            with self.lake.lock():
                unseen = found.keys() - self.pointers.base.get(found.keys()).keys()
                self.pointers.reset(Changes({name: Change(None, found[name]) for name in unseen}))
        self._sought.update(names)

    def refresh(self) -> None:
        """Takes main's present version of everything that the branch has not changed."""
        now, base = self.pointers.read_with_base()
        moved = Changes.between(base, self.lake.catalog.present(base.relations.keys()))
        self.pointers.reset(moved)
        # A crash between the two steps of a reset on Nessie leaves main's own version looking staged.
        healed = {
            name: Change(each.after, each.after)
            for name, each in moved.relations.items()
            if each.after is not None and now.relations.get(name) == each.after
        }
        if healed:
            self.pointers.rebase(Changes(healed))

    def restart(self, relations: Collection[str], schemas: Collection[str] = ()) -> None:
        """Lets go of what is staged under these names, and takes main's."""
        now, main = self.pointers.read(), self.lake.catalog.present(relations)
        self.pointers.reset(
            Changes(
                {name: Change(now.relations.get(name), main.relations.get(name)) for name in relations},
                {name: Change(now.schemas.get(name), main.schemas.get(name)) for name in schemas},
            )
        )
        self.ledger.forget(relations)
