"""What the engine needs of a catalog: its pointers, copies of them, and a way to swap them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Pointer(NamedTuple):
    kind: Literal["table", "view"]
    location: str  # The metadata file, which is the relation's version.


@dataclass(frozen=True)
class Listing:
    relations: Mapping[str, Pointer]
    schemas: Mapping[str, Mapping[str, str]]  # With their properties.


@dataclass(frozen=True)
class Change(Generic[T]):
    """`None` means that there is nothing of that name."""

    before: T | None
    after: T | None


@dataclass(frozen=True)
class Changes:
    relations: Mapping[str, Change[Pointer]] = field(default_factory=dict)
    schemas: Mapping[str, Change[Mapping[str, str]]] = field(default_factory=dict)

    @classmethod
    def between(cls, before: Listing, after: Listing) -> "Changes":
        return cls(_differences(before.relations, after.relations), _differences(before.schemas, after.schemas))

    def __bool__(self) -> bool:
        return bool(self.relations or self.schemas)


def _differences(before: Mapping[str, T], after: Mapping[str, T]) -> dict[str, Change[T]]:
    names = sorted(before.keys() | after.keys())
    return {name: Change(before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)}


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

    def read_with_base(self) -> tuple[Listing, Listing]:
        """The branch and its base at one instant."""

    def apply(self, changes: Changes) -> None:
        """In one step, sets each name on the branch to `after`. The base stays, so that the change is staged."""

    def reset(self, changes: Changes) -> None:
        """In one step: where the pointer is still `before`, it and its base become `after`."""

    def rebase(self, changes: Changes) -> None:
        """As `reset`, but each base moves even where the pointer has been written since."""


class Catalog(Protocol):
    @property
    def guarantee(self) -> str:
        """What all-or-nothing means here, as a sentence for the user."""

    @property
    def main(self) -> Pointers: ...

    def create_branch(self, branch_id: str) -> BranchPointers: ...

    def branch(self, branch_id: str) -> BranchPointers: ...

    def drop_branch(self, branch_id: str) -> None:
        """Removes the branch's pointers and no file of any relation."""

    def conflicts(self, changes: Changes) -> Sequence[str]:
        """The names for which main no longer holds `before`."""

    def publish(self, changes: Changes) -> None:
        """Applies the changes to main, or raises `ConflictError` and applies none.

        It is called inside the state database's transaction that records the publication.
        """

    def close(self) -> None: ...
