"""When the small files that refreshes leave are to be compacted."""

from collections import Counter
from collections.abc import Mapping

from dbt.wap.iceberg.manifests import live_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage

_SMALL_BYTES = 8 * 2**20  # So the work is bounded, however large the table is.
_TARGET_BYTES = 512 * 2**20  # Iceberg's default.
_MOST_SURPLUS = 16


def compaction_for(storage: Storage, table: Metadata) -> Mapping[str, str] | None:
    """The options of `rewrite_data_files`, if it is due. A partition needs one file, however small."""
    if (table.total("data-files") or 0) <= _MOST_SURPLUS:
        return None
    small = min(_SMALL_BYTES, int(table.properties.get("write.target-file-size-bytes", _TARGET_BYTES)) // 2)
    records = (each.record for each in live_files(storage, table))
    partitions = Counter(repr(each["partition"]) for each in records if each["file_size_in_bytes"] < small)
    if partitions.total() - len(partitions) < _MOST_SURPLUS:
        return None
    return {"min-file-size-bytes": str(small), "min-input-files": "2"}
