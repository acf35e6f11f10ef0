"""When two versions of a relation are the same. Whatever cannot be told counts as different."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dbt.wap.core.digest import digest
from dbt.wap.iceberg.metadata import LAYOUT_PARTS, Json, Metadata

# The properties that change what a query returns: they bind a file's or a query's columns to the schema.
_BINDINGS = ("schema.name-mapping.default", "spark.query-column-names")
# What any commit rewrites. A key that is not listed here, even one from a later format, is part of the definition.
_HISTORY = frozenset(
    ("last-updated-ms", "last-sequence-number", "next-row-id", "metadata-log", "statistics", "partition-statistics")
) | {"snapshots", "snapshot-log", "current-snapshot-id", "versions", "version-log", "current-version-id", "view-uuid"}
# These only ever rise, so an undo leaves them as they are.
_COUNTERS = ("format-version", "last-column-id", "last-partition-id")
_LAYOUT = {"schema", "partition-spec", *(key for items, _, current in LAYOUT_PARTS for key in (items, current))}


@dataclass(frozen=True)
class Unknown:
    """Rows whose origin cannot be told. They equal only those of the same metadata file."""

    location: str


def data_snapshot(metadata: Metadata) -> int | Unknown | None:
    """The id of the last snapshot that changed rows, even if it has expired. None if the table was never written."""
    carriers = metadata.carriers
    if not carriers:
        return None if metadata.document.get("current-snapshot-id") in (None, -1) else Unknown(metadata.location)
    # pyiceberg's expiry removes the parent's id from the snapshots that it keeps.
    return Unknown(metadata.location) if metadata.is_compaction(carriers[-1]) else carriers[-1]


def content_id(metadata: Metadata) -> str:
    """A digest that two versions share only if a query gives the same rows and columns on both.

    Compaction, expiry, comments, properties and publishing keep it. A view's does not cover the tables that it reads.
    """
    return digest(_shape(metadata), data_snapshot(metadata))


def has_same_content(one: Metadata, other: Metadata) -> bool:
    """True wherever the content ids are equal, and also where the two histories overlap enough to show it."""
    if _shape(one) != _shape(other):
        return False
    return one.is_view or data_snapshot(one) == data_snapshot(other) or bool({*one.carriers} & {*other.carriers})


def has_same_state(one: Metadata, other: Metadata) -> bool:
    """Whether content and definition are the same, so that only the history tells the two apart."""
    return has_same_content(one, other) and _definition(one) == _definition(other)


def is_only_maintained(base: Metadata, now: Metadata) -> bool:
    """Whether nothing but compaction, expiry and new statistics led from `base` to `now`."""
    if base.is_view or not has_same_state(base, now):
        return False
    added = now.snapshots.keys() - base.snapshots.keys()
    return (
        all(number in now.carriers and now.is_compaction(number) for number in added)
        and all(base.document.get(key) == now.document.get(key) for key in _COUNTERS)
        and all(_layout_ids(now, items, key) <= _layout_ids(base, items, key) for items, key, _ in LAYOUT_PARTS)
    )


def form_of(metadata: Metadata) -> Any:
    """All that a table built from this one takes over, but for the rows. That has comments in it, and no tags."""
    if metadata.is_view:
        return [_shape(metadata), [each.comment for each in metadata.stored_columns]]
    return [metadata.uuid, _plain(metadata.schema["fields"]), [metadata.properties.get(key) for key in _BINDINGS]]


def layout_of(metadata: Metadata) -> Any:
    return _plain([metadata.document["format-version"], metadata.partition_fields, metadata.sort_fields])


def _layout_ids(metadata: Metadata, items: str, key: str) -> set[int]:
    return {each[key] for each in metadata.document.get(items, ())}


def _shape(metadata: Metadata) -> Any:
    """All that decides a query's answer, but for the current snapshot."""
    bindings = [metadata.properties.get(key) for key in _BINDINGS]
    if metadata.is_view:
        version = metadata.view_version
        texts = {each["dialect"]: each["sql"] for each in version["representations"]}
        columns = _plain(metadata.schema["fields"], "doc", "id", "element-id", "key-id", "value-id")
        return [texts, version.get("default-catalog"), version.get("default-namespace") or [], columns, bindings]
    refs = {name: ref["snapshot-id"] for name, ref in metadata.refs.items() if name != "main"}
    return [metadata.uuid, _plain(metadata.schema["fields"], "doc", "write-default"), refs, bindings]


def _definition(metadata: Metadata) -> Json:
    others = metadata.document.keys() - _HISTORY - _LAYOUT - {*_COUNTERS}
    return {
        **_plain({key: metadata.document[key] for key in others - {"refs"}}),
        "properties": metadata.settings,
        "schema": _plain(metadata.schema, "schema-id"),
        "layout": _plain([metadata.partition_fields, metadata.sort_fields]),
        "retention": _plain({name: _plain(ref, "snapshot-id", "type") for name, ref in metadata.refs.items()}),
    }


def _plain(value: Any, *without: str) -> Any:
    """Writers differ in whether they leave out what is empty, and in the space within `decimal(9, 2)`."""
    if isinstance(value, list):
        return [_plain(each, *without) for each in value]
    if not isinstance(value, Mapping):
        return value
    return {
        key: each.replace(" ", "") if key in ("type", "element", "key", "value") and isinstance(each, str) else each
        for key, raw in value.items()
        if key not in without and (each := _plain(raw, *without)) not in (None, [], {})
    }
