"""What the engine needs of a catalog: its pointers, copies of them, and a way to swap them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol, runtime_checkable

from dbt.wap.catalogs.shared.compare import conflicts_with
from dbt.wap.core.pointers import Changes, Listing, Outline, Pointer, Progress
from dbt.wap.iceberg.metadata import Metadata


class Pointers(Protocol):
    """One map from names to versions: main, a branch, or the versions that a branch started from."""

    def read(self, schema: str | None = None) -> Listing:
        """Everything, or one schema's relations. A failure raises: it never looks like absence."""

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        """The pointers of those names that exist."""

    def spark_options(self) -> Mapping[str, str]:
        """The options of an Iceberg Spark catalog that shows this map."""


class BranchPointers(Pointers, Protocol):
    @property
    def base(self) -> Pointers:
        """Main's versions as the branch took them. A relation is staged while it differs from these."""

    @property
    def marker(self) -> str:
        """A schema that only this branch has, and that listings leave out."""

    def pyiceberg_options(self) -> Mapping[str, str]:
        """The properties with which pyiceberg shows this branch."""

    def read_with_base(self) -> tuple[Listing, Listing]:
        """The branch and its base at one instant."""

    def apply(self, changes: Changes) -> None:
        """In one step, sets each name on the branch to `after`. The base stays, so that the change is staged."""

    def reset(self, changes: Changes) -> None:
        """In one step: where the pointer is still `before`, it and its base become `after`."""

    def rebase(self, changes: Changes) -> None:
        """As `reset`, but each base moves even where the pointer has been written since."""


class Main(Pointers, Protocol):
    """The defaults suit a catalog that can be read whole in one request."""

    @property
    def has_views(self) -> bool:
        return True

    def outline(self, schema: str | None = None) -> Outline:
        """The names on main, or those of one schema."""
        return Outline.of(self.read(schema))

    def present(self, names: Collection[str]) -> Listing:
        """Main's schemas and at least these relations. Unless the catalog is lazy, all of them."""
        return self.read()

    def conflicts(self, changes: Changes) -> Sequence[str]:
        """The names for which main no longer holds `before`."""
        return conflicts_with(self.read(), changes)

    def close(self) -> None:
        return None


class BranchStore(Protocol):
    def create(self, branch_id: str) -> None: ...

    def open(self, branch_id: str) -> BranchPointers: ...

    def drop(self, branch_id: str) -> None:
        """Removes the branch's pointers and no file of any relation."""


class Committer(Protocol):
    """Unless it is `Resumable`, it commits within the state database's transaction."""

    @property
    def guarantee(self) -> str:
        """What all-or-nothing means here, as a sentence for the user."""

    def commit(self, changes: Changes, message: str) -> None:
        """Applies the changes to main, each only where it still holds `before`, or raises `ConflictError`."""


@runtime_checkable
class Resumable(Protocol):
    """A committer that can stop half way, or without an answer, and so runs under the journal."""

    def commit(self, changes: Changes, message: str) -> None:
        """After any error, `progress` tells how far it got."""

    def progress(self, changes: Changes) -> Progress: ...

    def clean_up(self, changes: Changes) -> None:
        """Between attempts, clears away what an earlier one left behind. Most leave nothing."""
        return


@runtime_checkable
class Expiring(Protocol):
    """A committer that takes no pointers, and so has to be told which snapshots go."""

    def expire(self, name: str, table: Metadata, snapshots: Collection[int]) -> None:
        """Raises `ConflictError` if main's tags or branches are no longer those of `table`."""
