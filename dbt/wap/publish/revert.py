"""Whether a publication can be taken back, and the versions that do it."""

from dbt.wap.core.pointers import Changes, Pointer
from dbt.wap.iceberg.identity import has_same_content, has_same_state
from dbt.wap.iceberg.manifests import missing_file
from dbt.wap.lake.lake import Lake
from dbt.wap.publish.prepare import copy_for_main
from dbt.wap.state.publications import Entry, Publication


def later_work(lake: Lake, name: str, entry: Entry, now: Pointer | None, publication: Publication) -> str | None:
    if now == entry.after:
        return None
    storage = lake.storage
    then = storage.metadata_if_kept(entry.after.location) if entry.after else None
    if now is not None and then is not None and has_same_state(storage.metadata(now.location), then):
        return None
    latest = lake.publications.of_relation(name, 1)[0]
    if latest.number != publication.number:
        return f"publication {latest.number} has changed it since, and that would be lost. Undo the later ones first."
    present = now and storage.metadata(now.location)
    if present and entry.after and then is None:
        return "the version that was published has expired, so a later change cannot be ruled out."
    what = "its rows or columns" if not (present and then and has_same_content(present, then)) else "its settings"
    return f"someone else has changed it since ({what if present else 'it is dropped'}), and that would be lost."


def loss(lake: Lake, entry: Entry, now: Pointer | None) -> str | None:
    if entry.before is None:
        return None
    storage = lake.storage
    if not storage.exists(entry.before.location):
        return f"its earlier version has expired: {entry.before.location} is gone."
    earlier = storage.metadata(entry.before.location)
    present = now and storage.metadata(now.location)
    if present and present.uuid == earlier.uuid and earlier.snapshot and earlier.snapshot_id not in present.snapshots:
        # Nessie's REST endpoint shows only the current snapshot, and lets no client expire one.
        is_only_hidden = present.properties.get("gc.enabled") == "false" and len(present.snapshots) <= 1
        if not is_only_hidden:
            return f"its earlier snapshot {earlier.snapshot_id} has expired."
    lost = missing_file(storage, earlier)
    return lost and f"its earlier version has expired: {lost} is gone."


def successor(lake: Lake, name: str, changes: Changes, at_ms: int) -> Pointer | None:
    """Going back to the old file would rewrite the table's history, so a new one follows the present."""
    change = changes.relations[name]
    if change.after is None or change.after.kind == "view":
        return change.after
    earlier = lake.storage.metadata(change.after.location)
    # A table that was renamed is now under another of the names.
    holders = (each.before for each in (change, *changes.relations.values()) if each.before)
    tables = (lake.storage.metadata(each.location) for each in holders)
    if (present := next((each for each in tables if each.uuid == earlier.uuid), None)) is None:
        return change.after
    return copy_for_main(lake.storage, present.returned_to(earlier), present, at_ms)
