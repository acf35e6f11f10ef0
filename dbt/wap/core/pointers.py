"""A catalog as a map from names to versions, and changes to that map."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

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

    def locations(self) -> set[str]:
        return {each.location for change in self.relations.values() for each in (change.before, change.after) if each}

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


class Progress(NamedTuple):
    """How far a commit got."""

    landed: Mapping[str, Pointer | None]  # Each relation with the version that main got.
    unknown: Sequence[str] = ()  # Main no longer shows whether it took these.


def _differences(before: Mapping[str, T], after: Mapping[str, T]) -> dict[str, Change[T]]:
    names = [name for name, each in after.items() if before.get(name) != each]
    return {name: Change(before.get(name), after.get(name)) for name in sorted([*names, *before.keys() - after.keys()])}
