"""What a write did, from Iceberg's metadata alone, and what to change if it did too much."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from rich.filesize import decimal

from dbt.wap.core.public import Public
from dbt.wap.core.settings import AdviceSettings
from dbt.wap.iceberg.merges import FATES, merged_rows
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.monitor.diff.summary import row_count

# For each measure: the summary's keys for what was added, and for the total.
_AMOUNTS = {
    "records": ("added-records", "records"),
    "files": ("added-data-files", "data-files"),
    "bytes": ("added-files-size", "files-size"),
}
# A merge changes "few" rows if it copies at least this many for each.
_COPIES_FOR_EACH_CHANGE = 10
_FEWEST_ROWS = 100  # In a smaller table every write is a large share.


@dataclass
class Figures:
    """None stands for what Spark or Iceberg did not report."""

    rows: Annotated[int | None, Public("rows")]
    records_added: Annotated[int, Public("records_added")]
    records_removed: Annotated[int, Public("records_removed")]
    files: Annotated[int, Public("files")]
    files_added: Annotated[int, Public("files_added")]
    files_removed: Annotated[int, Public("files_removed")]
    bytes: Annotated[int, Public("bytes")]
    bytes_added: Annotated[int, Public("bytes_added")]
    bytes_removed: Annotated[int, Public("bytes_removed")]
    share_added: Annotated[float, Public("share_added")]  # Of the table's records afterwards.
    share_removed: Annotated[float, Public("share_removed")]  # Of the table's records before.
    rows_inserted: Annotated[int | None, Public("rows_inserted")]
    rows_updated: Annotated[int | None, Public("rows_updated")]
    rows_deleted: Annotated[int | None, Public("rows_deleted")]
    rows_copied: Annotated[int | None, Public("rows_copied")]
    rows_quarantined: Annotated[int | None, Public("rows_quarantined")] = None
    files_scanned: Annotated[int | None, Public("files_scanned")] = None
    bytes_scanned: Annotated[int | None, Public("bytes_scanned")] = None
    seconds: Annotated[float | None, Public("seconds")] = None

    def __str__(self) -> str:
        fates = {fate: getattr(self, f"rows_{fate}") for fate in (*FATES, "quarantined")}
        told = [f"{number:,} {fate}" for fate, number in fates.items() if number] or [f"{self.records_added:,} written"]
        files = f"+{self.files_added:,} -{self.files_removed:,} files, {decimal(self.bytes_added)}"
        return f"{', '.join(told)} ({files}, {self.share_added:.0%} of the table)"


def measure_write(before: Metadata | None, after: Metadata, strategy: str | None) -> Figures:
    """`strategy` is the incremental one. It tells what an overwrite was, where the summary does not."""
    before = before if before is not None and before.uuid == after.uuid else None
    new = [each for each in after.ancestry() if before is None or each["snapshot-id"] not in before.snapshots]
    amounts: dict[str, Any] = {}
    for name, (added_key, total_key) in _AMOUNTS.items():
        was, now = (before and before.total(total_key)) or 0, after.total(total_key) or 0
        added = sum(int(each.get("summary", {}).get(added_key, 0)) for each in new)
        amounts |= {name: now, f"{name}_added": added, f"{name}_removed": max(0, int(was) + added - now)}
    records = amounts.pop("records")
    held = records - amounts["records_added"] + amounts["records_removed"]
    replaced = row_count(before) if before and new and "parent-snapshot-id" not in new[-1] else 0
    fates = [_fates(each, strategy) for each in new]
    known = sum(map(Counter, filter(None, fates)), Counter(deleted=replaced or 0))
    amounts |= {f"rows_{fate}": None if None in fates else known[fate] for fate in FATES}
    return Figures(
        rows=row_count(after),
        **amounts,
        share_added=round(min(1, amounts["records_added"] / records), 4) if records else 0.0,
        share_removed=round(min(1, amounts["records_removed"] / held), 4) if held > 0 else 0.0,
    )


def _fates(snapshot: Json, strategy: str | None) -> Mapping[str, int] | None:
    summary = snapshot.get("summary", {})
    added, removed = (int(summary.get(key, 0)) for key in ("added-records", "deleted-records"))
    if merged := merged_rows(summary):
        return merged
    if summary.get("operation") == "append" or "parent-snapshot-id" not in snapshot or strategy == "insert_overwrite":
        return {"inserted": added, "deleted": removed}
    if summary.get("operation") in ("delete", "replace") or strategy == "microbatch":
        return {"copied": added, "deleted": removed - added + int(summary.get("added-position-deletes", 0))}
    return None


def advise(figures: Figures, strategy: str | None, limits: AdviceSettings, *, is_sorted: bool) -> Iterator[str]:
    """`strategy` is None unless the write was incremental."""
    if figures.files > limits.small_files and figures.bytes / figures.files < limits.small_file_mib * 2**20:
        yield (
            f"it has {figures.files:,} files of {decimal(figures.bytes // figures.files)} on average. Choose a coarser "
            "`partition_by`, or compact it: dbt-wap maintain"
        )
    held = figures.records_removed / figures.share_removed if figures.share_removed else figures.rows
    if strategy is None or not held or held < _FEWEST_ROWS or figures.rows_copied is None:
        return
    changed = (figures.rows_updated or 0) + (figures.rows_deleted or 0)
    mostly_copied = figures.rows_copied >= max(1, changed) * _COPIES_FOR_EACH_CHANGE
    if figures.share_removed >= limits.merge_rewrite and mostly_copied:
        yield (
            f"it rewrote {figures.share_removed:.0%} of the table to change {changed:,} rows. Set "
            "`tblproperties={'write.merge.mode': 'merge-on-read'}`" + ("." if is_sorted else ", or `sort_by` the key.")
        )
    if changed / held >= limits.overwrite:
        yield (
            f"it replaced {min(1, changed / held):.0%} of the table's rows. Narrow the `is_incremental()` filter, "
            "or set `materialized='table'`."
        )
