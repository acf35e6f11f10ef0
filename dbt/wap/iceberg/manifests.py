"""The files that a version of a table leads to.

Manifests are read as plain Avro: pyiceberg's reader takes longer to import than a small project takes to test.
"""

import io
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import fastavro

from dbt.wap.core.errors import WapError
from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage

_DELETED = 2
_FACTS = ("content", "file_path", "file_format", "partition", "record_count", "file_size_in_bytes", "key_metadata")
_WORTH_SKIPPING = 20_000  # In bytes.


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


def avro_records(storage: Storage, location: str) -> list[Any]:
    return list(_records(storage, location))


def _records(storage: Storage, location: str, fields: Collection[str] | None = None) -> Iterator[Any]:
    """`fields` are those to read of a manifest's files. Their statistics are nearly all of it."""
    try:
        data = storage.read(location)
        reader = fastavro.reader(io.BytesIO(data))
        if fields is not None and len(data) > _WORTH_SKIPPING:
            schema = json.loads(reader.metadata["avro.schema"])
            (file,) = (each["type"] for each in schema["fields"] if each["name"] == "data_file")
            file["fields"] = [each for each in file["fields"] if each["name"] in fields]
            reader = fastavro.reader(io.BytesIO(data), schema)
        yield from reader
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


def files_of(storage: Storage, manifest: Manifest, *statistics: str) -> Iterator[File]:
    """Of their columns' statistics, they need have only those that are named."""
    entries = _records(storage, manifest.path, {*_FACTS, *statistics}) if manifest.live_files != 0 else ()
    for each in entries:
        if each["status"] != _DELETED:
            yield File(each["snapshot_id"] or manifest.snapshot_id, each["data_file"])


def live_files(storage: Storage, metadata: Metadata) -> Iterator[File]:
    """The data files of the current snapshot, with one manifest in memory at a time."""
    for manifest in manifests_of(storage, metadata.snapshot):
        yield from () if manifest.lists_deletes else files_of(storage, manifest)


def statistics_files(metadata: Metadata) -> Iterator[tuple[int, str]]:
    """Each with the id of its snapshot."""
    for key in ("statistics", "partition-statistics"):
        yield from ((each["snapshot-id"], each["statistics-path"]) for each in metadata.document.get(key, ()))


def files_behind(storage: Storage, snapshots: Iterable[Json], seen: set[str], *, lenient: bool) -> Iterator[str]:
    """Their manifest lists, manifests and data files, but for the lists and manifests in `seen`, to which it adds.

    With `lenient`, one that is gone is no error.
    """

    def is_new(path: str) -> bool:
        was_seen = path in seen
        seen.add(path)
        return not was_seen and (not lenient or storage.exists(path))

    for snapshot in (each for each in snapshots if is_new(each["manifest-list"])):
        yield snapshot["manifest-list"]
        for manifest in (each for each in manifests_of(storage, snapshot) if is_new(each.path)):
            yield manifest.path
            yield from (each.path for each in files_of(storage, manifest))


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
