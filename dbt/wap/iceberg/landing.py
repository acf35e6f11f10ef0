"""Whether main has taken a version, judged from what it holds now. Others may have written on top since."""

from dbt.wap.iceberg.identity import has_same_content
from dbt.wap.iceberg.metadata import Metadata


def has_landed(now: Metadata, before: str | None, base: Metadata | None, after: Metadata) -> bool | None:
    """None if the history that would tell has been cleaned away.

    `after` is a copy made for main, to follow the file `before`. That is `base`, unless it has been deleted.
    """
    if now.is_view or after.is_view:
        return shows(now, after, base if base and base.is_view else None)  # A table leaves a view no properties.
    if now.uuid != after.uuid:
        return False
    if base.uuid != after.uuid if base else before not in after.earlier_locations:
        return True  # Nobody else could have brought this table to this name.
    if not _moves_snapshot(base, after):
        # Without the base, nobody knows which properties were to be removed.
        is_plain = base is not None or now.settings == after.settings
        return _is_defined_as(now, after, base) and (is_plain or None)
    for snapshot in now.ancestry():
        for number in (snapshot["snapshot-id"], snapshot.get("parent-snapshot-id")):
            if number in after.snapshots:
                return bool(number == after.snapshot_id)
    if not now.snapshot and not after.snapshot:
        return True
    if base is not None and after.snapshot_id in now.snapshots.keys() - base.snapshots.keys():
        return True
    # Had it landed, every later snapshot would have a higher number.
    others = [each.get("sequence-number") for number, each in now.snapshots.items() if number not in after.snapshots]
    last = after.document.get("last-sequence-number")
    is_overtaken = last and any(each and each <= last for each in others)
    return False if is_overtaken or not others else None


def shows(now: Metadata, after: Metadata, base: Metadata | None) -> bool:
    """Whether `now` is `after` as a server wrote it down, with no later work on it."""
    if now.is_view or after.is_view:
        is_same = now.is_view == after.is_view and (now.view_sql, now.columns) == (after.view_sql, after.columns)
        return is_same and _has_properties(now, after, base)
    return has_same_content(now, after) and _is_defined_as(now, after, base)


def _moves_snapshot(base: Metadata | None, after: Metadata) -> bool:
    if base is not None:
        return base.snapshot_id != after.snapshot_id
    # The copy for main logs a change of snapshot at the copy's own time.
    log = after.document.get("snapshot-log") or [{}]
    return log[-1].get("timestamp-ms") == after.updated_ms or not after.snapshot


def _is_defined_as(now: Metadata, after: Metadata, base: Metadata | None) -> bool:
    def definition(table: Metadata) -> tuple[object, ...]:
        refs = {name: ref for name, ref in table.refs.items() if name != "main"}
        facts = (table.document["format-version"], table.document["location"].rstrip("/"))
        return table.columns, table.partition_fields, table.sort_fields, refs, facts

    return definition(now) == definition(after) and _has_properties(now, after, base)


def _has_properties(now: Metadata, after: Metadata, base: Metadata | None) -> bool:
    """A server may add properties of its own."""
    removed = base.settings.keys() - after.settings.keys() if base else set()
    return after.settings.items() <= now.settings.items() and not removed & now.properties.keys()
