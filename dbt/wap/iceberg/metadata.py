"""One version of a table or view, as its Iceberg metadata file describes it.

The JSON is kept as it is, because a copy must keep fields and format versions that pyiceberg's models drop.
"""

import json
import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dbt.wap.core.types import Field, fields_from_iceberg, fields_from_spark
from dbt.wap.iceberg.merges import merged_rows

Json = Mapping[str, Any]

_COMPACTION = "replace"
# The property and the one column of a table that stands for plain files, as in Declaration.java.
_FILES, _FILES_COLUMN = "wap.files", "readable_only_through_dbt_spark_wap"
# For each list in a table's metadata: its key, the key of an item's id, and the key of the current item's id.
LAYOUT_PARTS = (
    ("schemas", "schema-id", "current-schema-id"),
    ("partition-specs", "spec-id", "default-spec-id"),
    ("sort-orders", "order-id", "default-sort-order-id"),
)


@dataclass(frozen=True)
class Metadata:
    location: str
    document: Json

    @property
    def is_view(self) -> bool:
        return "view-uuid" in self.document

    @property
    def uuid(self) -> str | None:
        return self.document.get("table-uuid") or self.document.get("view-uuid")

    @property
    def properties(self) -> Mapping[str, str]:
        return self.document.get("properties") or {}

    @property
    def forbids_cleaning(self) -> bool:
        return self.properties.get("gc.enabled", "true").lower() == "false"

    @property
    def has_imported_files(self) -> bool:
        """`add_files` and `snapshot` leave a name mapping, and bring in files from anywhere."""
        return "schema.name-mapping.default" in self.properties

    @property
    def updated_ms(self) -> int:
        return int((self.view_version["timestamp-ms"] if self.is_view else self.document.get("last-updated-ms")) or 0)

    @property
    def earlier_locations(self) -> list[str]:
        return [entry["metadata-file"] for entry in self.document.get("metadata-log", ())]

    @property
    def settings(self) -> dict[str, str]:
        """The properties, without those that Nessie's client rewrites with every commit."""
        return {key: value for key, value in self.properties.items() if not key.startswith("nessie.")}

    def _current(self, items: str, key: str, wanted: object) -> Json:
        return next((item for item in self.document.get(items, ()) if item[key] == wanted), {})

    @property
    def view_version(self) -> Json:
        return self._current("versions", "version-id", self.document.get("current-version-id"))

    @property
    def view_sql(self) -> str:
        dialects = {each["dialect"]: each["sql"] for each in self.view_version["representations"]}
        return str(dialects.get("spark") or next(iter(dialects.values())))

    @property
    def schema(self) -> Json:
        wanted = self.view_version["schema-id"] if self.is_view else self.document.get("current-schema-id")
        return self._current("schemas", "schema-id", wanted) or self.document["schema"]

    @cached_property
    def declared_files(self) -> Json | None:
        """The format, location, options and schema of the plain files that this table stands for, if it does."""
        is_declaration = _FILES in self.properties and any(each.name == _FILES_COLUMN for each in self.stored_columns)
        return json.loads(self.properties[_FILES]) if is_declaration else None

    @cached_property
    def stored_columns(self) -> tuple[Field, ...]:
        return fields_from_iceberg(self.schema)

    @cached_property
    def columns(self) -> tuple[Field, ...]:
        """As a query sees them."""
        return fields_from_spark(self.declared_files["schema"]) if self.declared_files else self.stored_columns

    @property
    def partition_fields(self) -> list[Json]:
        spec = self._current("partition-specs", "spec-id", self.document.get("default-spec-id"))
        return list(spec.get("fields", self.document.get("partition-spec", ())))

    @property
    def sort_fields(self) -> list[Json]:
        order = self._current("sort-orders", "order-id", self.document.get("default-sort-order-id"))
        return list(order.get("fields", ()))

    @cached_property
    def snapshots(self) -> dict[int, Json]:
        return {snapshot["snapshot-id"]: snapshot for snapshot in self.document.get("snapshots", ())}

    @property
    def snapshot(self) -> Json:
        """The current snapshot. Empty for a view, and for a table that was never written."""
        return self.snapshots.get(self.document.get("current-snapshot-id") or -1, {})

    @property
    def snapshot_id(self) -> int | None:
        return self.snapshot.get("snapshot-id")

    def total(self, key: str) -> int | None:
        value = self.snapshot.get("summary", {}).get(f"total-{key}")
        return None if value is None or self.declared_files else int(value)

    def ancestry(self) -> Iterator[Json]:
        """The current snapshot, then those it came from."""
        snapshot = self.snapshot
        while snapshot:
            yield snapshot
            snapshot = self.snapshots.get(snapshot.get("parent-snapshot-id", -1), {})

    @property
    def refs(self) -> Mapping[str, Json]:
        return self.document.get("refs") or {}

    def is_compaction(self, snapshot_id: int) -> bool:
        return bool(self.snapshots.get(snapshot_id, {}).get("summary", {}).get("operation") == _COMPACTION)

    @cached_property
    def carriers(self) -> list[int]:
        """The snapshots that are known to hold the current rows, newest first. The last may have expired."""
        found: list[int] = []
        number = self.snapshot_id
        while number is not None and number not in found:
            found.append(number)
            number = self.snapshots[number].get("parent-snapshot-id") if self.is_compaction(number) else None
        return found

    def last_change_ms(self) -> int | None:
        """When the rows last changed for readers. Compaction does not count, and staged time does not either."""
        log = self.document.get("snapshot-log", ())
        carriers = self.snapshots.keys() & self.carriers
        times = [entry["timestamp-ms"] for entry in log if entry["snapshot-id"] in carriers]
        return min(times) if times else self.snapshot.get("timestamp-ms")

    @property
    def copies_on_merge(self) -> bool:
        return self.properties.get("write.merge.mode", "copy-on-write").lower() == "copy-on-write"

    def rows_written_since(self, earlier: "Metadata | None") -> int:
        """Rows inserted, updated or deleted. Rows merely copied into a rewritten file are not counted."""
        known = earlier.snapshots if earlier else {}
        new = [snapshot for snapshot in self.ancestry() if snapshot["snapshot-id"] not in known]
        return 0 if self.declared_files else sum(_rows_written(snapshot.get("summary", {})) for snapshot in new)

    def as_published(self, base: "Metadata | None", now_ms: int) -> tuple[str, Json]:
        """A location and a copy of this version whose logs say that it followed `base` just now.

        Otherwise time travel on main would find snapshots at the times when they were only staged.
        """
        before = base.document if base is not None and base.uuid == self.uuid else {}
        now_ms = max(now_ms, self.document.get("last-updated-ms", 0), before.get("last-updated-ms", 0) + 1)
        history: list[Json] = []
        for entry in before.get("snapshot-log", ()):
            # A gap would make time travel return the snapshot before it, so the log restarts there.
            history = [*history, entry] if entry["snapshot-id"] in self.snapshots else []
        if self.snapshot and (not history or history[-1]["snapshot-id"] != self.snapshot_id):
            history.append({"timestamp-ms": now_ms, "snapshot-id": self.snapshot_id})
        files = list(before.get("metadata-log", ()))
        if base is not None and before:
            files.append({"timestamp-ms": before["last-updated-ms"], "metadata-file": base.location})
        kept = max(1, int(self.properties.get("write.metadata.previous-versions-max", 100)))
        changes = {"last-updated-ms": now_ms, "snapshot-log": history, "metadata-log": files[-kept:]}
        return self._next_location(), {**self.document, **changes}

    def returned_to(self, earlier: "Metadata") -> "Metadata":
        """This table as `earlier` showed it, with every later snapshot kept. If it lacks `earlier`'s, that is added."""
        document = {**self.document, "properties": earlier.properties, "location": earlier.document["location"]}
        if earlier.snapshot and earlier.snapshot_id not in self.snapshots:
            again = {key: value for key, value in earlier.snapshot.items() if key != "parent-snapshot-id"}
            if "last-sequence-number" in document:
                again["sequence-number"] = document["last-sequence-number"] = document["last-sequence-number"] + 1
            document["snapshots"] = [*self.snapshots.values(), again]
        snapshots = {each["snapshot-id"] for each in document.get("snapshots", ())}
        for items, key, current in LAYOUT_PARTS:
            wanted = earlier._current(items, key, earlier.document.get(current))
            if wanted and not self._current(items, key, wanted[key]):
                document[items] = [*document[items], wanted]
            document[current] = earlier.document.get(current, document.get(current))
        refs = earlier.document.get("refs", {})
        document["refs"] = {name: ref for name, ref in refs.items() if ref["snapshot-id"] in snapshots}
        document["current-snapshot-id"] = earlier.snapshot_id or -1
        if "schema" in document:  # Format 1 repeats these.
            document |= {"schema": earlier.schema, "partition-spec": earlier.partition_fields}
        return Metadata(self.location, document)

    def without(self, expired: Collection[int], cutoff_ms: int) -> "Metadata":
        """These snapshots are gone from it, and so are the earlier metadata files from before the cutoff."""
        document = dict(self.document)
        for key in ("snapshots", "statistics", "partition-statistics"):
            document[key] = [each for each in document.get(key, ()) if each["snapshot-id"] not in expired]
        document["metadata-log"] = [it for it in document.get("metadata-log", ()) if it["timestamp-ms"] > cutoff_ms]
        return Metadata(self.location, document)

    def _next_location(self) -> str:
        folder, _, file = self.location.rpartition("/")
        numbered = re.match(r"(\d+)-", file)
        suffix = ".gz.metadata.json" if file.endswith(".gz.metadata.json") else ".metadata.json"
        return f"{folder}/{int(numbered[1]) + 1 if numbered else 0:05d}-{uuid.uuid4()}{suffix}"


def _rows_written(summary: Mapping[str, str]) -> int:
    def count(key: str) -> int:
        return max(0, int(summary.get(key, 0)))

    if merged := merged_rows(summary):
        return merged["inserted"] + merged["updated"] + merged["deleted"]
    if summary.get("operation") == _COMPACTION:
        return 0
    if summary.get("operation") == "delete":
        return count("deleted-records") + count("added-position-deletes")
    return count("added-records")
