"""What manifests say of each file and column, read once and kept small. A wide table has millions of these figures."""

import marshal
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache

from dbt.wap.iceberg.manifests import Manifest, files_of
from dbt.wap.iceberg.storage import Storage

_MOST_BYTES = 100_000_000
_BYTES_OF_A_FILE = 400
_LOCKS = 16


class DataFile(NamedTuple):
    path: str
    rows: int
    size: int
    is_plain_parquet: bool
    figures: Mapping[str, Any]  # Of one column, by the name of the statistic. None is unknown.


class _Digest(NamedTuple):
    files: Sequence[tuple[str, int, int, bool]]
    columns: Mapping[tuple[str, int], bytes]  # By statistic and field id: a packed list, with an item for each file.

    @property
    def size(self) -> int:
        return min(_MOST_BYTES, _BYTES_OF_A_FILE * (1 + len(self.files)) + sum(map(len, self.columns.values())))


class Statistics:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._kept = LRUCache[tuple[str, tuple[str, ...]], _Digest](_MOST_BYTES, lambda each: each.size)
        self._keeping = threading.Lock()
        self._reading = [threading.Lock() for _ in range(_LOCKS)]  # Tests of one table start at the same moment.

    def has(self, manifest: Manifest, names: tuple[str, ...]) -> bool:
        with self._keeping:
            return (manifest.path, names) in self._kept

    def files(self, manifest: Manifest, names: tuple[str, ...], field_id: int) -> list[DataFile]:
        """With the named statistics of one column."""
        key = manifest.path, names
        with self._reading[hash(key) % _LOCKS]:
            with self._keeping:
                digest = self._kept.get(key)
            if digest is None:
                digest = self._read(manifest, names)
                with self._keeping:
                    self._kept[key] = digest
        figures = {name: marshal.loads(it) for name in names if (it := digest.columns.get((name, field_id)))}
        return [
            DataFile(*facts, {name: values[position] for name, values in figures.items() if position < len(values)})
            for position, facts in enumerate(digest.files)
        ]

    def _read(self, manifest: Manifest, names: tuple[str, ...]) -> _Digest:
        files: list[tuple[str, int, int, bool]] = []
        columns: dict[tuple[str, int], list[Any]] = defaultdict(list)
        for position, file in enumerate(files_of(self._storage, manifest, *names)):
            record = file.record
            is_plain = record["file_format"].upper() == "PARQUET" and not record.get("key_metadata")
            files.append((file.path, record["record_count"], record["file_size_in_bytes"], is_plain))
            for name in names:
                for each in record.get(name) or ():
                    values = columns[name, each["key"]]
                    if len(values) != position:  # Earlier files lack it.
                        values[position:] = [None] * (position - len(values))
                    values.append(each["value"])
        return _Digest(files, {key: marshal.dumps(each) for key, each in columns.items()})
