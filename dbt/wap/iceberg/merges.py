"""What a MERGE or a refresh did to rows, from the counts that it puts in its snapshot's summary."""

from collections.abc import Mapping

FATES = ("inserted", "updated", "deleted", "copied")
_PREFIX = "spark.merge-into.num-target-rows-"  # Since Spark 4.1.
_STALE = "dbt-wap.stale-records"  # As in Replacement.java.


def merged_rows(summary: Mapping[str, str]) -> dict[str, int] | None:
    """Spark counts a row each time that it computes it: twice for a sorted table, whose rows it samples first.

    Iceberg's own counts of the rows in the files are exact, so Spark's are scaled to them.
    """
    if _STALE in summary:
        added, removed, stale = (int(summary.get(key, 0)) for key in ("added-records", "deleted-records", _STALE))
        return {"inserted": added - (removed - stale), "updated": 0, "deleted": stale, "copied": removed - stale}
    if f"{_PREFIX}inserted" not in summary:
        return None
    counts = {fate: max(0, int(summary.get(_PREFIX + fate, 0))) for fate in FATES}
    written = counts["inserted"] + counts["updated"] + counts["copied"]
    if written:
        scale = int(summary.get("added-records", 0)) / written
    else:
        stored = int(summary.get("deleted-records", 0)) + int(summary.get("added-position-deletes", 0))
        scale = min(1, stored / counts["deleted"]) if counts["deleted"] else 1
    return {fate: round(number * scale) for fate, number in counts.items()}
