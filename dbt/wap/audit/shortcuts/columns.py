"""One column of one snapshot: its files, their statistics, and its values."""

import re
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.manifests import Manifest, manifests_of
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.statistics import DataFile, Statistics
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.lake import Lake

# Past these, Spark is quicker, and dbt's process would need too much memory.
_MOST_ROWS = 5_000_000
_MOST_BYTES = 64_000_000
_MOST_OPENED = 500
_MOST_FILES = 100_000
_ENTRIES_A_QUERY = 100_000  # Each is one column of one file. Python reads so many in the time of a query.
_COLUMNS_WITH_STATISTICS = 100  # Iceberg's default.
FOR_NULLS = ("null_value_counts",)
FOR_RANGES = ("null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds")
FOR_READING = ("column_sizes", "lower_bounds", "upper_bounds")
_FAMILIES = {"int": "integer", "long": "integer", "date": "date", "string": "string"}


class UndecidedError(Exception):
    """The shortcut cannot tell."""


@dataclass(frozen=True)
class StoredColumn:
    storage: Storage
    statistics: Statistics
    sharers: int  # How many tests of this command read the table.
    metadata: Metadata
    field_id: int
    type: str

    @classmethod
    def named(cls, lake: Lake, sharers: int, metadata: Metadata | None, name: str) -> "StoredColumn":
        if metadata is None:
            raise UndecidedError
        found = [each for each in metadata.schema["fields"] if each["name"].lower() == name]
        if len(found) != 1 or not isinstance(found[0]["type"], str):
            raise UndecidedError
        return cls(lake.storage, lake.statistics, sharers, metadata, found[0]["id"], found[0]["type"])

    @property
    def family(self) -> str:
        """Columns of one family compare here as they do in Spark."""
        if self.type not in _FAMILIES:
            raise UndecidedError
        return _FAMILIES[self.type]

    def files(self, snapshot_id: int | None, names: tuple[str, ...] = FOR_READING) -> dict[str, DataFile]:
        """With the named statistics."""
        manifests = manifests_of(self.storage, self.metadata.snapshots[snapshot_id] if snapshot_id else {})
        if any(each.lists_deletes and each.live_files != 0 for each in manifests):
            raise UndecidedError
        self._require_cheap(manifests, names)
        parts = in_parallel(lambda each: self.statistics.files(each, names, self.field_id), manifests)
        files = {each.path: each for part in parts for each in part}
        if len(files) != sum(map(len, parts)):  # A file that is listed twice has its rows twice.
            raise UndecidedError
        return files

    def _require_cheap(self, manifests: Sequence[Manifest], names: tuple[str, ...]) -> None:
        """Spark reads manifests faster, but again for each test."""
        unread = sum(each.live_files or 0 for each in manifests if not self.statistics.has(each, names))
        entries = unread * min(self.metadata.document["last-column-id"], _COLUMNS_WITH_STATISTICS)
        if sum(each.live_files or 0 for each in manifests) > _MOST_FILES or entries > _ENTRIES_A_QUERY * self.sharers:
            raise UndecidedError

    def bounds(self, file: DataFile) -> tuple[Any, Any]:
        """Each is None if it is unknown. A string's are bytes, and may have been cut short: outwards."""
        low, high = (file.figures.get(name) for name in ("lower_bounds", "upper_bounds"))
        return self._decoded(low), self._decoded(high)

    def _decoded(self, bound: bytes | None) -> Any:
        if bound is None or self.type == "string":
            return bound
        # A file from before a widening has the narrower type's bytes.
        if self.type in ("int", "long", "date"):
            return int.from_bytes(bound, "little", signed=True)
        if self.type in ("float", "double"):
            return struct.unpack("<f" if len(bound) == 4 else "<d", bound)[0]
        if scale := re.fullmatch(r"decimal\(\d+, ?(\d+)\)", self.type):
            return Decimal(f"{int.from_bytes(bound, 'big', signed=True)}E-{scale[1]}")
        raise UndecidedError

    def may_hold(self, files: Collection[DataFile], values: Any) -> list[DataFile]:
        """Those whose bounds do not rule out all of the values."""
        import pyarrow.compute

        if not len(values):
            return []
        least, most = (each.as_py() for each in pyarrow.compute.min_max(values).values())
        bounded = ((file, *self.bounds(file)) for file in files)
        return [file for file, low, high in bounded if (low is None or low <= most) and (high is None or least <= high)]

    def values(self, files: Sequence[DataFile]) -> Any:
        """An Arrow array without the nulls: of int64, or for strings of their bytes."""
        import pyarrow

        kind = pyarrow.large_binary() if self.family == "string" else pyarrow.int64()
        stored = (each.figures.get("column_sizes") or each.size for each in files)
        if len(files) > _MOST_OPENED or sum(each.rows for each in files) > _MOST_ROWS or sum(stored) > _MOST_BYTES:
            raise UndecidedError
        try:
            columns = [each.cast("int32") if self.family == "date" else each for each in in_parallel(self._read, files)]
            parts = [part.cast(kind) for each in columns for part in each.chunks]
            return pyarrow.chunked_array(parts, kind).drop_null()
        except (pyarrow.ArrowException, OSError):
            raise UndecidedError from None

    def _read(self, file: DataFile) -> Any:
        import pyarrow.parquet

        if not file.is_plain_parquet:
            raise UndecidedError
        with self.storage.open(file.path) as stream:
            parquet = pyarrow.parquet.ParquetFile(stream)
            # By id, as columns are renamed. A file without it gets its values from a default or its partition.
            ids = [(each.name, (each.metadata or {}).get(b"PARQUET:field_id")) for each in parquet.schema_arrow]
            names = [name for name, field_id in ids if field_id == str(self.field_id).encode()]
            table = parquet.read(columns=names)
        if len(names) != 1 or table.column_names != names or table.num_rows != file.rows:
            raise UndecidedError
        return table.column(0)
