"""Finds the files in a table's folder that nothing leads to."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.files import Stored
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage
from dbt.wap.upkeep.roots import Roots, file_name

_METADATA = (".metadata.json", ".metadata.json.gz")
_ICEBERGS = (*_METADATA, ".avro", ".parquet", ".orc", ".puffin", ".stats")


@dataclass(frozen=True)
class Sweep:
    # In the order of deletion. Once the metadata is gone, nothing can bring back a table that lacks some files.
    layers: Sequence[Sequence[Stored]] = ()
    young: Sequence[Stored] = ()  # Nothing leads to them yet.
    strangers: int = 0  # Other tables in the folder, of which the catalog knows nothing.


def candidates(storage: Storage, folder: str) -> list[Stored]:
    found = (each for part in ("data", "metadata") for each in storage.under(f"{folder.rstrip('/')}/{part}"))
    return [
        each for each in found if each.location.endswith(_ICEBERGS) and not file_name(each.location).startswith(".")
    ]


def sweep(
    storage: Storage,
    listed: Sequence[Stored],
    roots: Roots,
    remaining: Metadata | None,
    ours: Callable[[], Collection[str]],
    before_ms: int,
    dropped_ms: int | None = None,
) -> Sweep:
    """`ours` gives the names of all metadata files that were ever staged or published here."""
    kept = roots.names(remaining)
    loose = [each for each in listed if each.location.endswith(_METADATA) and file_name(each.location) not in kept]
    tables = defaultdict(list)
    for file, uuid in zip(loose, in_parallel(lambda each: storage.uuid_at(each.location), loose), strict=True):
        if uuid is not None and uuid not in roots.uuids:
            tables[uuid].append(file)
    known, strangers = ours() if tables else (), 0
    for files in tables.values():  # Another catalog may have a table here, or have taken over one that was dropped.
        newest = max(files, key=lambda each: (each.modified_ms, each.location))
        lives_on = (
            dropped_ms is not None and newest.modified_ms > dropped_ms and file_name(newest.location) not in known
        )
        if lives_on or not any(file_name(each.location) in known for each in files):
            roots.keep_whole(storage.metadata(newest.location), lenient=True)
            strangers += 1
    unneeded = [each for each in listed if file_name(each.location) not in kept]
    old = [each for each in unneeded if each.modified_ms < before_ms]
    layers = [
        [each for each in old if each.location.endswith(_METADATA) == is_metadata] for is_metadata in (True, False)
    ]
    return Sweep(layers, [each for each in unneeded if each.modified_ms >= before_ms], strangers)
