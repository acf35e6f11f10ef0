"""The files that a version of a table leads to.

Manifests are read as plain Avro: pyiceberg's reader takes longer to import than a small project takes to test.
"""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import fastavro

from dbt.wap.core.errors import WapError
from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage

_DELETED = 2


@dataclass(frozen=True)
class Manifest:
    path: str
    snapshot_id: int  # The snapshot that wrote it.
    lists_deletes: bool
    live_files: int | None


@dataclass(frozen=True)
class File:
    """A data or delete file."""

    snapshot_id: int  # The snapshot that added it.
    record: Mapping[str, Any]

    @property
    def path(self) -> str:
        return str(self.record["file_path"])

    def statistic(self, name: str, field_id: int) -> Any:
        return next((each["value"] for each in self.record.get(name) or () if each["key"] == field_id), None)


def avro_records(storage: Storage, location: str) -> list[Any]:
    try:
        return list(fastavro.reader(io.BytesIO(storage.read(location))))
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise WapError(f"Cannot read the Iceberg manifest {location}: {cause}.") from error


def manifests_of(storage: Storage, snapshot: Json) -> list[Manifest]:
    def count_of(record: Json) -> int | None:
        counts = [
            record.get(f"{kind}_files_count", record.get(f"{kind}_data_files_count")) for kind in ("added", "existing")
        ]
        return None if None in counts else sum(counts)

    return [
        Manifest(each["manifest_path"], each["added_snapshot_id"], bool(each.get("content")), count_of(each))
        for each in (avro_records(storage, snapshot["manifest-list"]) if snapshot else ())
    ]


def files_of(storage: Storage, manifest: Manifest) -> list[File]:
    entries = avro_records(storage, manifest.path) if manifest.live_files != 0 else []
    return [
        File(each["snapshot_id"] or manifest.snapshot_id, each["data_file"])
        for each in entries
        if each["status"] != _DELETED
    ]


def live_files(storage: Storage, metadata: Metadata) -> Iterator[File]:
    """The data files of the current snapshot, with one manifest in memory at a time."""
    for manifest in manifests_of(storage, metadata.snapshot):
        yield from () if manifest.lists_deletes else files_of(storage, manifest)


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
    trusted = known.snapshots if known else {}
    for manifest in manifests_of(storage, snapshot):
        if manifest.snapshot_id in trusted:
            continue
        if not storage.exists(manifest.path):
            return manifest.path
        paths = [each.path for each in files_of(storage, manifest) if each.snapshot_id not in trusted]
        for path, exists in zip(paths, in_parallel(storage.exists, paths), strict=True):
            if not exists:
                return path
    return None
