"""Puts a table that one branch built whole on top of the history that another has of it, without copying a file."""

from dbt.wap.iceberg.metadata import LAYOUT_PARTS, Metadata

_FIRST_WITH_ROW_IDS = 3


def grafted(built: Metadata, base: Metadata, now: Metadata) -> Metadata | None:
    """As if `built` had replaced `now`, and not `base`. None where that would take new files.

    Data files name their columns, and manifests their partitioning, by ids. So `now` must not have given out any since.
    """
    if built.is_view or not built.uuid == base.uuid == now.uuid or base.settings != now.settings:
        return None
    version, snapshot = built.document["format-version"], built.snapshot
    if version >= _FIRST_WITH_ROW_IDS or now.document["format-version"] != version:
        return None  # Both have handed out the same row ids.
    if not snapshot or "parent-snapshot-id" in snapshot or now.document["location"] != base.document["location"]:
        return None
    if any(each not in built.document.get(items, ()) for items, *_ in LAYOUT_PARTS for each in now.document[items]):
        return None
    document = {**built.document, **{key: now.document.get(key, []) for key in ("statistics", "partition-statistics")}}
    snapshots = list(now.snapshots.values())
    if "last-sequence-number" in document:
        document["last-sequence-number"] = now.document["last-sequence-number"]
    if built.snapshot_id not in now.snapshots:
        if "last-sequence-number" in document:
            last = 1 + max(document["last-sequence-number"], snapshot["sequence-number"])
            document["last-sequence-number"], snapshot = last, {**snapshot, "sequence-number": last}
        snapshots.append(snapshot)
    main = {"type": "branch", **now.refs.get("main", {}), "snapshot-id": built.snapshot_id}
    return Metadata(now.location, {**document, "snapshots": snapshots, "refs": {**now.refs, "main": main}})
