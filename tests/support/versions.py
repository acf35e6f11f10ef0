"""Changes to a table, for `written` or for a table in any catalog, that pyiceberg has no single call for."""

import secrets
import time

from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate

from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.lake.workspace import take
from tests.support.lake import rows_of


def commit(table, *updates):
    table._do_commit(updates, ())


def adding(*values):
    return lambda table: table.append(rows_of(*values))


def compact(table):
    """A `replace` snapshot over the same files, as a compaction that finds little to do leaves."""
    now, number = table.current_snapshot(), secrets.randbits(62)
    totals = {key: value for key, value in now.summary.additional_properties.items() if key.startswith("total-")}
    changes = {
        "snapshot_id": number,
        "parent_snapshot_id": now.snapshot_id,
        "sequence_number": table.metadata.next_sequence_number(),
        "timestamp_ms": time.time_ns() // 1_000_000,
        "summary": Summary(Operation.REPLACE, **totals),
    }
    commit(
        table,
        AddSnapshotUpdate(snapshot=now.model_copy(update=changes)),
        SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=number),
    )


def expire(table):
    """All but the current snapshot. Where pyiceberg writes the metadata, that one loses its parent's id."""
    old = [each.snapshot_id for each in table.snapshots() if each != table.current_snapshot()]
    table.maintenance.expire_snapshots().by_ids(old).commit()


def in_turn(*changes):
    return lambda table: [change(table) for change in changes]


def stage_copy(lake, branch, name, **keys):
    """Stages a relation's metadata with some keys changed, for what pyiceberg cannot write."""
    take(lake, branch, [name])
    now = branch.pointers.get([name])[name]
    document = {**lake.storage.metadata(now.location).document, **{k.replace("_", "-"): v for k, v in keys.items()}}
    location = f"{now.location.rpartition('/')[0]}/{secrets.token_hex(8)}.metadata.json"
    lake.storage.write_metadata(location, document)
    branch.pointers.apply(Changes({name: Change(now, Pointer(now.kind, location))}))


def stage_rename(lake, branch, old, new):
    take(lake, branch, [old, new])
    now = branch.pointers.get([old, new])
    branch.pointers.apply(Changes({old: Change(now[old], None), new: Change(now.get(new), now[old])}))
