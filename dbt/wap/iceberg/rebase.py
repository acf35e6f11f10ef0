"""Lets a run outlive compaction or snapshot expiry on main, which change a table's files and none of its rows."""

import io
import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fastavro

from dbt.wap.iceberg.manifests import avro_records
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage


@dataclass(frozen=True)
class Maintained:
    """A table that the branch changed while main only maintained it."""

    storage: Storage
    base: Metadata
    staged: Metadata
    main: Metadata

    @property
    def _new(self) -> list[Json]:
        """The staged snapshots, oldest first."""
        return [each for each in self.staged.ancestry() if each["snapshot-id"] not in self.base.snapshots][::-1]

    @property
    def _only_expired(self) -> bool:
        return self.main.snapshot_id == self.base.snapshot_id

    @property
    def _replaces(self) -> bool:
        """A missing parent does not show it: pyiceberg's expiry removes the parent's id."""
        if not self._new or "parent-snapshot-id" in (first := self._new[0]):
            return False
        manifests = avro_records(self.storage, first["manifest-list"])
        return all(each["added_snapshot_id"] == first["snapshot-id"] and not _carries_files(each) for each in manifests)

    def is_stranded(self) -> bool:
        """Whether the staged version builds on a snapshot whose files main has deleted."""
        return (
            bool(self.base.snapshot)
            and not self._replaces
            and not self.storage.exists(self.base.snapshot["manifest-list"])
        )

    def can_follow(self) -> bool:
        """Whether the staged rows can be put on top of main's files without reading or writing any."""
        kept = self.main.snapshots.keys() | {each["snapshot-id"] for each in self._new}
        if any(ref["snapshot-id"] not in kept for ref in self.staged.refs.values()):
            return False
        parent = self._new[0].get("parent-snapshot-id") if self._new else None
        if self._only_expired:
            return not self._new or parent in self.main.snapshots or self._replaces
        if self.staged.document["format-version"] != 2 or self.main.document["format-version"] != 2 or not self._new:
            return False  # Format 3 gives each row an id when it is written, and both sides have handed out the same.
        appends = parent == self.base.snapshot_id and all(
            each["summary"]["operation"] == "append" for each in self._new
        )
        return self._replaces or (appends and not any(map(_carries_files, self._appended())))

    def followed(self) -> Metadata:
        """The staged version, as if it had been made from main's present one."""
        last = self.main.document.get("last-sequence-number", 0)
        if self._only_expired:
            new = [each for number, each in self.staged.snapshots.items() if number not in self.base.snapshots]
        else:
            new = [{**each, "sequence-number": last + position} for position, each in enumerate(self._new, 1)]
            new = new if self._replaces else list(self._appends_to_main(new))
        snapshots = [*self.main.snapshots.values(), *new]
        document = {**self.staged.document, "snapshots": snapshots}
        if "last-sequence-number" in document:
            document["last-sequence-number"] = max(last, *(each.get("sequence-number", 0) for each in snapshots), 0)
        if "next-row-id" in document:
            document["next-row-id"] = max(document["next-row-id"], self.main.document.get("next-row-id", 0))
        for key in ("statistics", "partition-statistics"):
            own = [each for each in document.get(key, ()) if each["snapshot-id"] in {one["snapshot-id"] for one in new}]
            document[key] = [*self.main.document.get(key, ()), *own]
        return Metadata(self.staged.location, document)

    def _appended(self) -> list[Json]:
        new = {each["snapshot-id"] for each in self._new}
        manifests = avro_records(self.storage, self.staged.snapshot["manifest-list"])
        return [each for each in manifests if each["added_snapshot_id"] in new]

    def _appends_to_main(self, appends: list[Json]) -> Iterator[Json]:
        """Each stays a snapshot, with a new manifest list: an incremental reader finds files by their snapshot."""
        parent, appended = self.main.snapshot, self._appended()
        theirs = fastavro.reader(io.BytesIO(self.storage.read(parent["manifest-list"])))
        schema, manifests = json.loads(theirs.metadata["avro.schema"]), list[Any](theirs)
        for snapshot in appends:
            number, buffer = snapshot["snapshot-id"], io.BytesIO()
            order = dict.fromkeys(("sequence_number", "min_sequence_number"), snapshot["sequence-number"])
            manifests = [*({**each, **order} for each in appended if each["added_snapshot_id"] == number), *manifests]
            fastavro.writer(buffer, schema, manifests, "deflate", metadata={"format-version": "2"})
            location = f"{snapshot['manifest-list'].rpartition('/')[0]}/snap-{number}-{uuid.uuid4()}.avro"
            self.storage.write(location, buffer.getvalue())
            summary = _summary_after(parent["summary"], snapshot["summary"])
            links = {"parent-snapshot-id": parent["snapshot-id"], "manifest-list": location}
            parent = {**snapshot, **links, "summary": summary}
            yield parent


def _carries_files(manifest: Json) -> bool:
    """Whether it also lists files of earlier snapshots."""
    return bool(manifest.get("existing_files_count", manifest.get("existing_data_files_count")) != 0)


def _summary_after(parent: Json, append: Json) -> Json:
    """A total that the parent lacks stays unknown."""
    totals = {
        key: str(int(value) + int(append.get(key.replace("total-", "added-"), 0)))
        for key, value in parent.items()
        if key.startswith("total-")
    }
    return {key: value for key, value in append.items() if not key.startswith("total-")} | totals
