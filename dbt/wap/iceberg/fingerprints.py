"""Describes a version so that a later one can be compared with it when its metadata file is long gone."""

from collections.abc import Collection
from contextlib import suppress

from dbt.wap.core.digest import digest
from dbt.wap.core.errors import WapError
from dbt.wap.core.receipts import Content, Output
from dbt.wap.iceberg.identity import form_of, layout_of
from dbt.wap.iceberg.manifests import manifests_of
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage

_MOST_SNAPSHOTS = 20
_CHANGES = ("added-data-files", "deleted-data-files", "added-delete-files", "removed-delete-files")


def content_of(storage: Storage, metadata: Metadata) -> Content:
    """Compaction, and a commit that changed no file, keep it."""
    if metadata.is_view or metadata.document.get("current-snapshot-id") in (None, -1):
        return Content(digest(form_of(metadata)), (0,))
    found: list[int] = []
    number = metadata.snapshot_id
    while number is not None and len(found) < _MOST_SNAPSHOTS:
        found.append(number)
        snapshot = metadata.snapshots.get(number, {})
        is_same = metadata.is_compaction(number) or _has_its_parents_files(storage, metadata, snapshot)
        number = snapshot.get("parent-snapshot-id") if is_same else None
    return Content(digest(form_of(metadata)), tuple(found))


def _has_its_parents_files(storage: Storage, metadata: Metadata, snapshot: Json) -> bool:
    """Some engines leave the counts out of a summary, so the manifests have the last word."""
    parent, summary = metadata.snapshots.get(snapshot.get("parent-snapshot-id", -1)), snapshot.get("summary", {})
    if parent is not None and all(summary.get(key, "0") == "0" for key in _CHANGES):
        with suppress(WapError):
            one, other = (
                {manifest.path for manifest in manifests_of(storage, each) if manifest.live_files != 0}
                for each in (snapshot, parent)
            )
            return one == other
    return False


def output_of(storage: Storage, metadata: Metadata) -> Output:
    names = tuple(sorted(metadata.settings))
    return Output(metadata.location, content_of(storage, metadata), names, layout_digest(metadata, names))


def layout_digest(metadata: Metadata, properties: Collection[str]) -> str:
    return digest(layout_of(metadata), [metadata.properties.get(each) for each in properties])
