"""When a table's small files and delete files are worth compacting, and the options that do just that."""

from collections import Counter
from collections.abc import Mapping

from dbt.wap.iceberg.manifests import live_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage

_TARGET_BYTES = 512 * 2**20  # Iceberg's default.
_MANY_DELETE_FILES = 5
_MUCH_DELETED = 0.1


def _small(table: Metadata, mib: float) -> int:
    return min(int(mib * 2**20), int(table.properties.get("write.target-file-size-bytes", _TARGET_BYTES)) // 2)


def surplus(storage: Storage, table: Metadata, mib: float, least: int) -> int:
    """How many files below that size compaction would do away with, if it is `least` or more. A partition needs one."""
    if (table.total("data-files") or 0) <= least:
        return 0
    small, records = _small(table, mib), (each.record for each in live_files(storage, table))
    partitions = Counter(repr(each["partition"]) for each in records if each["file_size_in_bytes"] < small)
    found = partitions.total() - len(partitions)
    return found if found >= least else 0


def burdensome_deletes(table: Metadata) -> int:
    """How many delete files it has, if they slow its readers."""
    files = table.total("delete-files") or 0
    rows = (table.total("position-deletes") or 0) + (table.total("equality-deletes") or 0)
    return files if files >= _MANY_DELETE_FILES or rows >= _MUCH_DELETED * (table.total("records") or 0) else 0


def rewrite_options(table: Metadata, mib: float, *, deletes: bool = False) -> Mapping[str, str]:
    """For `rewrite_data_files`. Larger files are left alone, so the work is bounded however large the table is."""
    options = {"min-file-size-bytes": str(_small(table, mib)), "min-input-files": "2"}
    return options | ({"delete-file-threshold": "1", "remove-dangling-deletes": "true"} if deletes else {})
