"""A branch: its pointers in the catalog together with its record in the state database."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from dbt.wap.catalogs.open import Catalog
from dbt.wap.catalogs.protocol import BranchPointers
from dbt.wap.core.evidence import ABSENT, BranchEntry
from dbt.wap.core.names import is_scratch
from dbt.wap.core.pointers import EXISTS, MARKER_PREFIX, Change, Changes, Listing, Pointer
from dbt.wap.core.settings import Settings
from dbt.wap.state.checkpoints import Checkpoints
from dbt.wap.state.ledger import Ledger


def version_of(pointer: Pointer | None) -> str:
    return pointer.location if pointer else ABSENT


@dataclass(frozen=True)
class Branch:
    entry: BranchEntry
    pointers: BranchPointers
    ledger: Ledger
    checkpoints: Checkpoints
    sought: set[str] = field(default_factory=set)  # The names that it has asked a lazy catalog for.

    @property
    def name(self) -> str:
        return self.entry.name

    def publishes_itself(self, settings: Settings) -> bool:
        """A branch keeps the mode that it was opened with, and a `manual` command never publishes."""
        return self.entry.publish == "auto" and settings.publish != "manual"

    def lease(self, command: int) -> str:
        return f"{self.entry.id}-{command}"

    def fence(self, command: int) -> str:
        """A hidden schema. Once the branch has it, Spark refuses every commit of that command."""
        return f"{MARKER_PREFIX}ended_{command}"

    def shut_out(self, command: int) -> None:
        """On a warm or remote Spark a statement outlives the process that sent it."""
        self.pointers.apply(Changes({}, {self.fence(command): Change(None, EXISTS)}))

    def settle(self) -> bool:
        """Starts the record afresh once the gate has opened. Returns whether the branch has served its purpose."""
        self.ledger.settle()
        self.ledger.clear_held_calls()
        return self.entry.kind in ("build", "aside") and not self.ledger.live_commands()

    def changes(self) -> Changes:
        """Found by comparing pointers, so it includes what hooks and other programs wrote."""
        now, base = self.listings()
        return Changes.between(base, now)

    def listings(self) -> tuple[Listing, Listing]:
        """The branch and its base, without what is never published."""
        now, base = (
            Listing({name: pointer for name, pointer in each.relations.items() if not is_scratch(name)}, each.schemas)
            for each in self.pointers.read_with_base()
        )
        return now, base

    def held_locations(self) -> set[str]:
        """The versions that it has, started from, or can go back to."""
        found = {each.location for listing in self.pointers.read_with_base() for each in listing.relations.values()}
        return found.union(*(each.changes.locations() for each in self.checkpoints.all()))

    def refresh(self, catalog: Catalog, keep: Callable[[str, Change[Pointer]], bool] = lambda *_: False) -> Changes:
        """Takes main's present version of what the branch has not changed and does not `keep`. Returns what it took."""
        now, base = self.pointers.read_with_base()
        moved = Changes.between(base, catalog.main.present(base.relations.keys()))
        kept = {
            name
            for name, each in moved.relations.items()
            if now.relations.get(name) == each.before and keep(name, each)
        }
        moved = moved.only(moved.relations.keys() - kept, moved.schemas.keys())
        self.pointers.reset(moved)
        # A crash between the two steps of a reset on Nessie leaves main's own version looking staged.
        healed = {
            name: Change(each.after, each.after)
            for name, each in moved.relations.items()
            if each.after is not None and now.relations.get(name) == each.after
        }
        if healed:
            self.pointers.rebase(Changes(healed))
        return moved.starting_from(now)

    def restart(self, catalog: Catalog, relations: Collection[str], schemas: Collection[str] = ()) -> None:
        """Discards what is staged under these names, and takes main's."""
        now, main = self.pointers.read(), catalog.main.present(relations)
        self.pointers.reset(
            Changes(
                {name: Change(now.relations.get(name), main.relations.get(name)) for name in relations},
                {name: Change(now.schemas.get(name), main.schemas.get(name)) for name in schemas},
            )
        )
