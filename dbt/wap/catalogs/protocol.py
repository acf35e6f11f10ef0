"""What the engine needs of a catalog: its pointers, copies of them, and a way to swap them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

T = TypeVar("T")

MARKER_PREFIX = "__wap_"
# A JDBC catalog has a schema only by having a property of it.
EXISTS: Mapping[str, str] = {"exists": "true"}


Kind = Literal["table", "view"]


class Pointer(NamedTuple):
    kind: Kind
    location: str  # The metadata file, which is the relation's version.


@dataclass(frozen=True)
class Listing:
    relations: Mapping[str, Pointer]
    schemas: Mapping[str, Mapping[str, str]]  # With their properties.


@dataclass(frozen=True)
class Outline:
    """Names alone, which a catalog can give without loading any relation. Some may not be Iceberg's."""

    relations: Mapping[str, Kind]
    schemas: Collection[str]

    @classmethod
    def of(cls, listing: Listing) -> "Outline":
        return cls({name: pointer.kind for name, pointer in listing.relations.items()}, listing.schemas.keys())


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

    def only(self, relations: Collection[str], schemas: Collection[str] = ()) -> "Changes":
        return Changes(
            {name: change for name, change in self.relations.items() if name in relations},
            {name: change for name, change in self.schemas.items() if name in schemas},
        )

    def reversed(self) -> "Changes":
        return Changes(
            {name: Change(each.after, each.before) for name, each in self.relations.items()},
            {name: Change(each.after, each.before) for name, each in self.schemas.items()},
        )

    def starting_from(self, now: Listing) -> "Changes":
        """Those whose `before` is what the listing holds."""
        return self.only(
            {name for name, each in self.relations.items() if now.relations.get(name) == each.before},
            {name for name, each in self.schemas.items() if now.schemas.get(name) == each.before},
        )

    def to_json(self) -> dict[str, Any]:
        parts: dict[str, Mapping[str, Change[Any]]] = {"relations": self.relations, "schemas": self.schemas}
        return {key: {name: [each.before, each.after] for name, each in part.items()} for key, part in parts.items()}

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "Changes":
        return cls(
            {name: Change(*(each and Pointer(*each) for each in pair)) for name, pair in json["relations"].items()},
            {name: Change(*pair) for name, pair in json["schemas"].items()},
        )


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


class Catalog(Protocol):
    @property
    def guarantee(self) -> str:
        """What all-or-nothing means here, as a sentence for the user."""

    @property
    def publishes_with_state(self) -> bool:
        """Whether a publish is part of the state database's transaction. If not, it runs under the journal."""

    @property
    def is_lazy(self) -> bool:
        """Each pointer costs a request, so a branch starts without any and takes those that it needs."""

    @property
    def has_views(self) -> bool: ...

    @property
    def main(self) -> Pointers: ...

    def outline(self, schema: str | None = None) -> Outline:
        """The names on main, or those of one schema."""

    def present(self, names: Collection[str]) -> Listing:
        """Main's schemas and at least these relations. Unless the catalog is lazy, all of them."""

    def create_branch(self, branch_id: str) -> BranchPointers: ...

    def branch(self, branch_id: str) -> BranchPointers: ...

    def drop_branch(self, branch_id: str) -> None:
        """Removes the branch's pointers and no file of any relation."""

    def conflicts(self, changes: Changes) -> Sequence[str]:
        """The names for which main no longer holds `before`."""

    def landed(self, changes: Changes) -> Mapping[str, Pointer | None]:
        """The relations whose change main has taken, each with the version that main got."""

    def publish(self, changes: Changes, message: str) -> None:
        """Applies the changes to main, each only where it still holds `before`, or raises `ConflictError`.

        After any error, `landed` tells how far it got.
        """

    def close(self) -> None: ...
