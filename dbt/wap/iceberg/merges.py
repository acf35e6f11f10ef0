"""What a MERGE did to rows, from the counts that Spark 4.1 puts in its snapshot's summary."""

from collections.abc import Mapping

FATES = ("inserted", "updated", "deleted", "copied")
_PREFIX = "spark.merge-into.num-target-rows-"


def merged_rows(summary: Mapping[str, str]) -> dict[str, int] | None:
    """Spark counts a row each time that it computes it: twice for a sorted table, whose rows it samples first.

    Iceberg's own counts of the rows in the files are exact, so Spark's are scaled to them.
    """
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
