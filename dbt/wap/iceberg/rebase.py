"""Lets a run outlive compaction or snapshot expiry on main, which change a table's files and none of its rows."""

import io
import json
import uuid
from dataclasses import dataclass
from typing import Any

import fastavro

from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage

_AMOUNTS = ("records", "data-files", "files-size")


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
        return bool(self._new) and "parent-snapshot-id" not in self._new[0]

    def can_follow(self) -> bool:
        """Whether the staged rows can be put on top of main's files without reading or writing any."""
        kept = self.main.snapshots.keys() | {each["snapshot-id"] for each in self._new}
        if any(ref["snapshot-id"] not in kept for ref in self.staged.document.get("refs", {}).values()):
            return False
        if self._only_expired:
            return True
        if self.staged.document["format-version"] != 2 or self.main.document["format-version"] != 2 or not self._new:
            return False  # Format 3 gives each row an id when it is written, and both sides have handed out the same.
        appends = all(each["summary"]["operation"] == "append" for each in self._new)
        on_base = self._new[0].get("parent-snapshot-id") == self.base.snapshot_id
        return self._replaces or (
            appends and on_base and not any(each["existing_files_count"] for each in self._appended())
        )

    def followed(self) -> Metadata:
        """The staged version, as if it had been made from main's present one."""
        last, new = self.main.document.get("last-sequence-number", 0), self._new
        if not self._only_expired:
            new = new if self._replaces else [self._append_to_main()]
            new = [{**each, "sequence-number": last + position} for position, each in enumerate(new, 1)]
        snapshots = [*self.main.snapshots.values(), *new]
        document = {**self.staged.document, "snapshots": snapshots}
        if "last-sequence-number" in document:
            document["last-sequence-number"] = max(last, *(each.get("sequence-number", 0) for each in snapshots), 0)
        for key in ("statistics", "partition-statistics"):
            own = [each for each in document.get(key, ()) if each["snapshot-id"] in {one["snapshot-id"] for one in new}]
            document[key] = [*self.main.document.get(key, ()), *own]
        return Metadata(self.staged.location, document)

    def _manifests(self, metadata: Metadata) -> Any:
        return fastavro.reader(io.BytesIO(self.storage.read(metadata.snapshot["manifest-list"])))

    def _appended(self) -> list[Any]:
        new = {each["snapshot-id"] for each in self._new}
        return [each for each in self._manifests(self.staged) if each["added_snapshot_id"] in new]

    def _append_to_main(self) -> Json:
        """One snapshot, with a manifest list of its own, for all that the branch appended."""
        snapshot, theirs, buffer = self.staged.snapshot, self._manifests(self.main), io.BytesIO()
        fastavro.writer(
            buffer,
            json.loads(theirs.metadata["avro.schema"]),
            [*self._appended(), *theirs],
            "deflate",
            metadata={"format-version": "2"},
        )
        location = f"{snapshot['manifest-list'].rpartition('/')[0]}/snap-{snapshot['snapshot-id']}-{uuid.uuid4()}.avro"
        self.storage.write(location, buffer.getvalue())
        summary = {
            **snapshot["summary"],
            **{key: each for key, each in self.main.snapshot["summary"].items() if key.startswith("total-")},
        }
        for key in _AMOUNTS:
            added = sum(int(each["summary"].get(f"added-{key}", 0)) for each in self._new)
            summary |= {f"added-{key}": str(added), f"total-{key}": str((self.main.total(key) or 0) + added)}
        return {**snapshot, "parent-snapshot-id": self.main.snapshot_id, "manifest-list": location, "summary": summary}
