"""The files that a version of a table leads to."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from dbt.wap.storage import Storage
from dbt.wap.tables.metadata import Json, Metadata

if TYPE_CHECKING:
    from pyiceberg.manifest import ManifestEntry, ManifestFile

T = TypeVar("T")
R = TypeVar("R")

PARALLEL_REQUESTS = 16


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For requests to object storage, whose time is nearly all waiting."""
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, items))


def manifests_of(storage: Storage, snapshot: Json) -> list["ManifestFile"]:
    """Raises `FileNotFoundError` if the manifest list is gone."""
    from pyiceberg.manifest import read_manifest_list

    return list(read_manifest_list(storage.io.new_input(snapshot["manifest-list"]))) if snapshot else []


def entries_of(storage: Storage, manifest: "ManifestFile") -> list["ManifestEntry"]:
    """Its live data or delete files. Raises `FileNotFoundError` if the manifest is gone."""
    return manifest.fetch_manifest_entry(storage.io)


def statistics_files(metadata: Metadata) -> Iterator[tuple[int, str]]:
    """Each with the id of its snapshot."""
    for key in ("statistics", "partition-statistics"):
        yield from ((each["snapshot-id"], each["statistics-path"]) for each in metadata.document.get(key, ()))


def missing_file(storage: Storage, metadata: Metadata, known: Metadata | None = None) -> str | None:
    """A file that the current snapshot needs and that is gone. Those of `known`'s snapshots are taken on trust."""
    snapshot = metadata.snapshot
    if not snapshot or (known is not None and known.snapshot_id == metadata.snapshot_id):
        return None
    if not storage.exists(snapshot["manifest-list"]):
        return str(snapshot["manifest-list"])
    for manifest in manifests_of(storage, snapshot):
        if known is not None and manifest.added_snapshot_id in known.snapshots:
            continue
        if not storage.exists(manifest.manifest_path):
            return manifest.manifest_path
        paths = [entry.data_file.file_path for entry in entries_of(storage, manifest)]
        for path, exists in zip(paths, in_parallel(storage.exists, paths), strict=True):
            if not exists:
                return path
    return None
