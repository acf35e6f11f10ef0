"""A table's partitioning, sort order and properties: as configured, as stored, and how to get from one to the other."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import Token, quote_name, tokenize
from dbt.wap.core.words import as_text
from dbt.wap.iceberg.metadata import Json, Metadata

# Lists the properties that came from the model's config, so that those set by others are never removed.
MANAGED = "dbt.managed-properties"
_FORMAT_VERSION = "format-version"
_TRANSFORMS = {
    **dict.fromkeys(("year", "years"), "year"),
    **dict.fromkeys(("month", "months"), "month"),
    **dict.fromkeys(("day", "days", "date"), "day"),
    **dict.fromkeys(("hour", "hours", "date_hour"), "hour"),
    "identity": "identity",
}
_SIZED = ("bucket", "truncate")


@dataclass(frozen=True)
class Term:
    transform: str  # As Iceberg's metadata spells it: identity, month, bucket[8].
    path: tuple[str, ...]  # In lower case.

    @property
    def column(self) -> str:
        return ".".join(map(quote_name, self.path))

    @property
    def sql(self) -> str:
        return self.applied_to(self.column)

    def applied_to(self, value: str, prefix: str = "") -> str:
        """In a query, a transform is a function whose name needs the prefix `catalog.system.`."""
        if sized := re.fullmatch(r"(\w+)\[(\d+)\]", self.transform):
            return f"{prefix}{sized[1]}({sized[2]}, {value})"
        return value if self.transform == "identity" else f"{prefix}{self.transform}s({value})"


@dataclass(frozen=True)
class SortKey:
    term: Term
    direction: str
    nulls: str  # nulls-first or nulls-last

    @property
    def sql(self) -> str:
        return f"{self.term.sql} {self.direction} {self.nulls.replace('-', ' ')}"


@dataclass(frozen=True)
class Layout:
    partitioning: tuple[Term, ...] = ()
    order: tuple[SortKey, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def configured(cls, config: Mapping[str, Any], comment: str | None = None) -> "Layout":
        partitioning = [_term(tokens, "partition_by") for tokens in _items(config, "partition_by")]
        if (buckets := config.get("buckets")) is not None:
            columns = (_term(tokens, "clustered_by") for tokens in _items(config, "clustered_by"))
            partitioning += [Term(f"bucket[{buckets}]", column.path) for column in columns]
        properties = config.get("tblproperties") or {}
        if not isinstance(properties, Mapping):
            raise WapError(f"`tblproperties` must be a mapping of names to values, not {properties!r}.")
        if comment:
            properties = {**properties, "comment": comment}
        order = tuple(_sort_key(tokens) for tokens in _items(config, "sort_by"))
        return cls(tuple(partitioning), order, as_text(properties))

    @classmethod
    def stored(cls, metadata: Metadata) -> "Layout":
        paths = dict(_paths(metadata.schema, ()))

        def term(each: Json) -> Term:
            return Term(each["transform"], paths.get(each["source-id"], ("?",)))

        return cls(
            tuple(term(each) for each in metadata.partition_fields if each["transform"] != "void"),
            tuple(SortKey(term(each), each["direction"], each["null-order"]) for each in metadata.sort_fields),
            {**metadata.properties, _FORMAT_VERSION: str(metadata.document[_FORMAT_VERSION])},
        )

    @property
    def _managed(self) -> dict[str, str]:
        """The configured properties, with the list of their names. The list of a sorted table says so."""
        names = sorted({*self.properties, *(["sort_by"] if self.order else [])} - {_FORMAT_VERSION})
        return {**self.properties, **({MANAGED: json.dumps(names)} if names else {})}

    def creation_properties(self, required: Iterable[str] = ()) -> dict[str, str]:
        """The two `wap.` properties are instructions to DeclaredTable.java."""
        order = (
            "\t".join([key.term.transform, ".".join(key.term.path), key.direction, key.nulls]) for key in self.order
        )
        declared = {"wap.sort-order": "\n".join(order), "wap.required": "\n".join(required).lower()}
        return {**self._managed, **{key: value for key, value in declared.items() if value}}

    def change_from(self, stored: "Layout") -> "LayoutChange":
        was_managed = set(json.loads(stored.properties.get(MANAGED, "[]")))
        wanted = self._managed
        # A sort order that someone set by hand is theirs, until the config names one.
        reorder = self.order != stored.order and (bool(self.order) or "sort_by" in was_managed)
        return LayoutChange(
            add_partitions=tuple(term for term in self.partitioning if term not in stored.partitioning),
            drop_partitions=tuple(term for term in stored.partitioning if term not in self.partitioning),
            order=self.order if reorder else None,
            set_properties={key: value for key, value in wanted.items() if stored.properties.get(key) != value},
            unset_properties=tuple(sorted(({*was_managed, MANAGED} & stored.properties.keys()) - wanted.keys())),
        )


@dataclass(frozen=True)
class LayoutChange:
    add_partitions: tuple[Term, ...]
    drop_partitions: tuple[Term, ...]
    order: tuple[SortKey, ...] | None  # None to leave it as it is.
    set_properties: Mapping[str, str]
    unset_properties: tuple[str, ...]

    @property
    def repartitions(self) -> bool:
        return bool(self.add_partitions or self.drop_partitions)


def _paths(struct: Json, parent: tuple[str, ...]) -> Iterable[tuple[int, tuple[str, ...]]]:
    for each in struct["fields"]:
        path = (*parent, each["name"].lower())
        yield each["id"], path
        if isinstance(each["type"], Mapping) and each["type"]["type"] == "struct":
            yield from _paths(each["type"], path)


def _items(config: Mapping[str, Any], key: str) -> list[list[Token]]:
    """The tokens of each entry. One string may hold several, parted by commas."""
    value = config.get(key) or []
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, (list, tuple)) or not all(isinstance(text, str) for text in texts):
        raise WapError(f"`{key}` must be a column or transform, or a list of them, such as ['months(sold_at)'].")
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokenize(",".join(texts)):
        depth += {"(": 1, ")": -1}.get(token.value, 0) if token.kind == "symbol" else 0
        if token[:2] == ("symbol", ",") and depth == 0:
            items.append([])
        else:
            items[-1].append(token)
    return [item for item in items if item]


def _term(tokens: list[Token], key: str) -> Term:
    values = [token.value for token in tokens]
    transform, inner = "identity", tokens
    if len(values) > 3 and values[1] == "(" and values[-1] == ")":
        sizes = [token.value for token in tokens[2:-1] if token.kind == "word" and token.value.isdigit()]
        inner = [token for token in tokens[2:-1] if token.value not in (",", *sizes)]
        if values[0] in _SIZED and len(sizes) == 1:
            transform = f"{values[0]}[{int(sizes[0])}]"
        else:
            transform = "" if sizes else _TRANSFORMS.get(values[0], "")
    is_path = all(token.kind in ("word", "quoted") for token in inner[::2]) and len(inner) % 2 == 1
    if not transform or not is_path or any(token.value != "." for token in inner[1::2]):
        raise WapError(
            f"`{key}` cannot use `{' '.join(values)}`. Give a column, or one of years(c), months(c), days(c), "
            "hours(c), bucket(N, c) and truncate(N, c)."
        )
    return Term(transform, tuple(token.value for token in inner[::2]))


def _sort_key(tokens: list[Token]) -> SortKey:
    nulls = direction = None
    if len(tokens) > 2 and tokens[-2].value == "nulls" and tokens[-1].value in ("first", "last"):
        nulls, tokens = f"nulls-{tokens[-1].value}", tokens[:-2]
    if len(tokens) > 1 and tokens[-1].value in ("asc", "desc"):
        direction, tokens = tokens[-1].value, tokens[:-1]
    default_nulls = "nulls-last" if direction == "desc" else "nulls-first"
    return SortKey(_term(tokens, "sort_by"), direction or "asc", nulls or default_nulls)
