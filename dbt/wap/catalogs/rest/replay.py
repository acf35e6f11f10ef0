"""A REST catalog takes no pointers, so the way from one version to the next is spelt out as its updates.

That is sound only onto the version that the branch began from, which the requirements assert.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from dbt.wap.core.errors import RefusedError
from dbt.wap.iceberg.metadata import LAYOUT_PARTS, Json, Metadata

_NOTHING = Metadata("", {})
# For each of LAYOUT_PARTS: the action that adds an item, its key, the action that selects one, and its key.
_ACTIONS = {
    "schemas": ("add-schema", "schema", "set-current-schema", "schema-id"),
    "partition-specs": ("add-spec", "spec", "set-default-spec", "spec-id"),
    "sort-orders": ("add-sort-order", "sort-order", "set-default-sort-order", "sort-order-id"),
}
_ASSERTED = (
    ("assert-current-schema-id", "current-schema-id", "current-schema-id"),
    ("assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"),
    ("assert-default-spec-id", "default-spec-id", "default-spec-id"),
    ("assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id"),
    ("assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id"),
)


def table_commit(
    name: str, base: Metadata | None, after: Metadata, at_ms: int, *, one_snapshot: bool = False
) -> dict[str, Any]:
    """Without `base`, it creates the table. Refused if the server would not end up with `after`."""
    if one_snapshot:
        after = _with_one_snapshot(name, base or _NOTHING, after)
    return {
        "requirements": list(_requirements(base, after)) if base else [{"type": "assert-create"}],
        "updates": list(_updates(name, base or _NOTHING, after, at_ms)),
    }


def expiry(table: Metadata, snapshots: Collection[int]) -> dict[str, Any]:
    """One update for each, as older servers take no more."""
    updates = [{"action": "remove-snapshots", "snapshot-ids": [each]} for each in sorted(snapshots)]
    return {"requirements": list(_requirements(table, table)), "updates": updates}


def _with_one_snapshot(name: str, base: Metadata, after: Metadata) -> Metadata:
    """For a server that takes one with each commit. The last has all the rows, and follows main's."""
    added = after.snapshots.keys() - base.snapshots.keys()
    if any(ref != "main" and each["snapshot-id"] in added for ref, each in after.refs.items()):
        raise RefusedError(
            f"This server takes one snapshot at a time, so {name} cannot get a tag or branch of its own."
        )
    last = dict(after.snapshot) if after.snapshot_id in added else {}
    if last and last.get("parent-snapshot-id") in added:
        last["summary"] = {**last["summary"], "operation": "overwrite"}  # Its own would hide what the others did.
        del last["parent-snapshot-id"]
        last |= {"parent-snapshot-id": base.snapshot_id} if base.snapshot else {}
        if "first-row-id" in last:
            first = base.document.get("next-row-id", 0)
            last |= {"first-row-id": first, "added-rows": after.document["next-row-id"] - first}
    kept = [each for number, each in after.snapshots.items() if number not in added]
    document = {**after.document, "snapshots": [*kept, *([last] if last else [])]}
    for key in ("statistics", "partition-statistics"):
        document[key] = [
            each for each in document.get(key, ()) if each["snapshot-id"] not in added - {after.snapshot_id}
        ]
    return Metadata(after.location, document)


def _requirements(base: Metadata, after: Metadata) -> Iterator[Json]:
    yield {"type": "assert-table-uuid", "uuid": base.uuid}
    for ref in sorted({"main", *base.refs, *after.refs}):
        yield {"type": "assert-ref-snapshot-id", "ref": ref, "snapshot-id": base.refs.get(ref, {}).get("snapshot-id")}
    yield from ({"type": kind, key: base.document[own]} for kind, key, own in _ASSERTED if own in base.document)


def _updates(name: str, base: Metadata, after: Metadata, at_ms: int) -> Iterator[Json]:
    old, new = base.document, after.document
    if not old:
        yield {"action": "assign-uuid", "uuid": after.uuid}
    added = [snapshot for number, snapshot in after.snapshots.items() if number not in base.snapshots]
    added.sort(key=lambda each: (each.get("sequence-number", 0), each["timestamp-ms"]))
    # From format 3 on, a server refuses a snapshot that was written without row ids.
    early = [each for each in added if new["format-version"] > 2 and "first-row-id" not in each]
    if early and not old:
        raise RefusedError(f"{name} has snapshots from before format 3, with which a REST catalog cannot create it.")
    if early and old["format-version"] == 1 and any(each.get("sequence-number") for each in early):
        yield {"action": "upgrade-format-version", "format-version": 2}
    yield from _additions(early, at_ms)
    if old.get("format-version") != new["format-version"]:
        yield {"action": "upgrade-format-version", "format-version": new["format-version"]}
    yield from _layout_updates(name, base, after)
    if old.get("location") != new["location"]:
        yield {"action": "set-location", "location": new["location"]}
    yield from _property_updates(base, after)
    # The server counts the row ids that it has handed out from the snapshots that it is sent.
    if old.get("next-row-id", 0) + sum(each.get("added-rows", 0) for each in added) < new.get("next-row-id", 0):
        raise RefusedError(f"Snapshots of {name} have expired, so a REST catalog would give out their row ids again.")
    yield from _additions([each for each in added if each not in early], at_ms)
    yield from ({"action": "remove-snapshot-ref", "ref-name": ref} for ref in base.refs.keys() - after.refs.keys())
    for ref, target in after.refs.items():
        if base.refs.get(ref) != target:
            yield {"action": "set-snapshot-ref", "ref-name": ref, **target}
    for key in ("statistics", "partition-statistics"):
        for each in new.get(key, ()):
            if each not in old.get(key, ()):
                yield {"action": f"set-{key}", "snapshot-id": each["snapshot-id"], key: each}


def _additions(snapshots: list[Json], at_ms: int) -> Iterator[Json]:
    """The server logs a new snapshot at its own time, and time travel must not find it while it was only staged."""
    return ({"action": "add-snapshot", "snapshot": {**each, "timestamp-ms": at_ms}} for each in snapshots)


def _layout_updates(name: str, base: Metadata, after: Metadata) -> Iterator[Json]:
    schemas = after.document["schemas"]
    for items, key, _ in LAYOUT_PARTS:
        add, item_key, _, _ = _ACTIONS[items]
        known = {each[key] for each in base.document.get(items, ())}
        for item in sorted(after.document.get(items, ()), key=lambda each: each[key]):
            if item[key] in known:
                continue
            # The server numbers them itself, and manifests refer to the branch's numbers.
            is_order = items == "sort-orders"
            if item[key] != max(known, default=0 if is_order else -1) + 1 and not (is_order and item[key] == 0):
                raise RefusedError(f"The {items} of {name} have gaps in their ids, which a REST catalog cannot keep.")
            known.add(item[key])
            if items == "schemas":
                yield {"action": add, item_key: item, "last-column-id": after.document["last-column-id"]}
                continue
            # It is checked against the current schema, which has to be one that has its columns.
            columns = {each["source-id"] for each in item["fields"]}
            fitting = [each for each in (*schemas, after.schema) if columns <= set(_field_ids(each))] or [after.schema]
            yield {"action": "set-current-schema", "schema-id": fitting[-1]["schema-id"]}
            yield {"action": add, item_key: item}
    for items, _, current in LAYOUT_PARTS:
        _, _, select, id_key = _ACTIONS[items]
        yield {"action": select, id_key: after.document[current]}


def _field_ids(struct: Json) -> Iterator[int]:
    for field in struct.get("fields", ()):
        yield field["id"]
        if isinstance(field["type"], Mapping):
            yield from _field_ids(field["type"])


def _property_updates(base: Metadata, after: Metadata) -> Iterator[Json]:
    if changed := {key: value for key, value in after.settings.items() if base.properties.get(key) != value}:
        yield {"action": "set-properties", "updates": changed}
    if removed := sorted(base.settings.keys() - after.settings.keys()):
        yield {"action": "remove-properties", "removals": removed}


def view_creation(name: str, after: Metadata, at_ms: int) -> Json:
    version = {**after.view_version, "timestamp-ms": at_ms}
    return {"name": name, "schema": after.schema, "view-version": version, "properties": after.settings}


def view_commit(base: Metadata, after: Metadata, at_ms: int) -> Json:
    """The server adds no schema or version that it has already, and then has no "last added" one to refer to."""
    last_added = -1
    updates: list[Json] = []
    schemas = (each["schema-id"] for each in base.document["schemas"] if each["fields"] == after.schema["fields"])
    version = {**after.view_version, "schema-id": next(schemas, last_added), "timestamp-ms": at_ms}
    if version["schema-id"] == last_added:
        highest = max(_field_ids(after.schema), default=0)  # Older servers insist on it.
        updates.append({"action": "add-schema", "schema": after.schema, "last-column-id": highest})
    telling = version.keys() - {"version-id", "timestamp-ms"}
    same = [each for each in base.document["versions"] if all(each.get(key) == version[key] for key in telling)]
    if not same:
        updates.append({"action": "add-view-version", "view-version": version})
    updates.append(
        {"action": "set-current-view-version", "view-version-id": same[0]["version-id"] if same else last_added}
    )
    return {
        "requirements": [{"type": "assert-view-uuid", "uuid": base.uuid}],
        "updates": [*updates, *_property_updates(base, after)],
    }
