"""Whether each file that a merge's key range leaves in play has a row to update, so that none has to be sought.

The answer changes no row. A wrong yes would only have a file rewritten for nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dbt.wap.iceberg.manifests import manifests_of
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.lake import Lake

_MOST_READ = 20_000  # Files times columns. Reading their bounds has to cost far less than Spark's search.
_MOST_ENDS = 16  # Beside the rewriting of more files, the search counts for little.
_STORED_AS_NUMBERS = ("int", "long", "date", "timestamptz")  # Their bounds are not cut short, as those of text are.


@dataclass(frozen=True)
class FileEnds:
    """The greatest key of each of the files with the greatest keys. A batch that looks back a little has those."""

    keys: Sequence[int]
    next_below: int | None

    @classmethod
    def of(cls, lake: Lake, table: Metadata, column: str) -> "FileEnds | None":
        """None if the statistics do not tell."""
        field = next(each for each in table.schema["fields"] if each["name"].lower() == column)
        is_plain = table.copies_on_merge and table.total("delete-files") == 0
        is_cheap = 0 < (table.total("data-files") or 0) * table.document["last-column-id"] <= _MOST_READ
        if not (is_plain and is_cheap and field["type"] in _STORED_AS_NUMBERS):
            return None
        ends = set()
        for manifest in manifests_of(lake.storage, table.snapshot):
            for file in lake.statistics.files(manifest, ("upper_bounds",), field["id"]):
                if (bound := file.figures.get("upper_bounds")) is None:
                    return None
                ends.add(int.from_bytes(bound, "little", signed=True))
        ordered = sorted(ends, reverse=True)
        return cls(ordered[:_MOST_ENDS], max(ordered[_MOST_ENDS:], default=None))

    def are_all_matched(self, low: int, in_batch: Sequence[bool]) -> bool:
        """`low` is the batch's least key. `in_batch` says of each of `keys` whether the batch has it."""
        is_rest_skipped = self.next_below is None or self.next_below < low
        return is_rest_skipped and all(found or key < low for key, found in zip(self.keys, in_batch, strict=True))
