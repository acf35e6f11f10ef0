"""Iceberg as Spark and other writers leave it: real metadata documents and manifests, over rows that stay in memory.

What a version holds is always read from its document, as the product writes documents of its own.
"""

import itertools
from functools import cached_property

FIELDS = [
    {"id": 1, "name": "id", "required": True, "type": "long"},
    {"id": 2, "name": "v", "required": False, "type": "long"},
]


class SparkError(Exception):
    pass


class Row:
    """One copy of a row. `origin` is the copy that it was made from, which was read through the nodes in `via`."""

    __slots__ = ("bad", "id", "origin", "rejected", "relation", "step", "via")

    def __init__(self, id, bad, relation, step, origin=None, via=()):
        self.id, self.bad, self.relation, self.step, self.origin, self.via = id, bad, relation, step, origin, via
        self.rejected = {}  # When each test last failed on this copy while it was staged.

    def __repr__(self):
        return f"({self.id}, {self.bad})"


class Version:
    def __init__(self, tables, location, document):
        self.location, self.document, self._tables = location, document, tables
        self.is_view = "view-uuid" in document
        self.snapshots = {each["snapshot-id"]: each for each in document.get("snapshots", ())}
        self.snapshot = self.snapshots.get(document.get("current-snapshot-id"))
        key = document["versions"][-1]["timestamp-ms"] if self.is_view else self.snapshot["snapshot-id"]
        # Every step that led to it, and those of them since the last that replaced it whole.
        self.history, self.content = tables.lineage[key]
        self.manifests = [] if self.is_view else tables.manifests_of(self.snapshot)

    @property
    def writer(self):
        return max(self.content, key=lambda step: step.time)

    @property
    def sql(self):
        return self.is_view and self.document["versions"][-1]["representations"]

    @cached_property
    def rows(self):
        return [row for each in self.manifests for row in self._tables.rows[each["manifest_path"]]]

    @cached_property
    def files(self):
        return {self.location, *(self._tables.files_of(self.snapshot) if self.snapshot else ())}

    @property
    def settings(self):
        """What only outsiders set."""
        document = self.document
        if self.is_view:
            return None
        schema = next(each for each in document["schemas"] if each["schema-id"] == document["current-schema-id"])
        return {
            "identifier": schema.get("identifier-field-ids"),
            "column": [each["name"] for each in schema["fields"]],
            "location": document["location"],
            "retention": document["refs"]["main"].get("min-snapshots-to-keep"),
            "property": document["properties"].get("comment"),
        }

    def appended_since(self, earlier):
        """What an incremental reader gets, or None if something other than appends and compaction lies between."""
        rows, snapshot = [], self.snapshot
        while snapshot is not None and snapshot["snapshot-id"] != earlier.snapshot["snapshot-id"]:
            if snapshot["summary"]["operation"] == "append":
                for each in self._tables.manifests_of(snapshot):
                    if each["added_snapshot_id"] == snapshot["snapshot-id"]:
                        rows += self._tables.rows[each["manifest_path"]]
            elif snapshot["summary"]["operation"] != "replace":
                return None
            snapshot = self.snapshots.get(snapshot.get("parent-snapshot-id"))
        return None if snapshot is None else rows


class Tables:
    def __init__(self, files):
        self.files = files
        self.rows, self.rows_written, self.lineage, self.deleted = {}, {}, {}, set()
        self._versions, self._lists, self._numbers = {}, {}, itertools.count(1)

    def version(self, location):
        if (found := self._versions.get(location)) is None:
            found = self._versions[location] = Version(self, location, self.files.document(location))
        return found

    def is_whole(self, version):
        return not self.deleted or self.deleted.isdisjoint(version.files)

    def manifests_of(self, snapshot):
        path = snapshot["manifest-list"]
        if path not in self._lists:
            self._lists[path] = self.files.records(path)
        return self._lists[path]

    def files_of(self, snapshot):
        manifests = [each["manifest_path"] for each in self.manifests_of(snapshot)]
        return [snapshot["manifest-list"], *manifests, *map(_data_file, manifests)]

    def _store(self, folder, old, document):
        now = self.files.now_ms()
        if "table-uuid" in document:
            log = [{"timestamp-ms": old.document["last-updated-ms"], "metadata-file": old.location}] if old else []
            document |= {"last-updated-ms": now, "metadata-log": [*document["metadata-log"], *log]}
        number = next(self._numbers)
        location = f"{folder}/metadata/{number:05d}-{number}.metadata.json"
        self.files.write_document(location, document)
        return self.version(location)

    def _uuid(self):
        return f"00000000-0000-4000-8000-{next(self._numbers):012d}"

    def write_view(self, folder, old, step, sql, schema):
        now = self.files.now_ms()
        self.lineage[now] = ((old.history if old else frozenset()) | {step}, frozenset([step]))
        version = {
            "version-id": 1,
            "timestamp-ms": now,
            "schema-id": 0,
            "summary": {},
            "default-catalog": "lake",
            "default-namespace": [schema],
            "representations": [{"type": "sql", "sql": sql, "dialect": "spark"}],
        }
        document = {
            "view-uuid": old.document["view-uuid"] if old else self._uuid(),
            "format-version": 1,
            "location": folder,
            "properties": {"spark.query-column-names": "id,v"},
            "schemas": [{"type": "struct", "schema-id": 0, "fields": FIELDS}],
            "current-version-id": 1,
            "versions": [version],
            "version-log": [{"timestamp-ms": now, "version-id": 1}],
        }
        return self._store(folder, None, document)

    def _new_table(self, folder):
        return {
            "format-version": 2,
            "table-uuid": self._uuid(),
            "location": folder,
            "last-sequence-number": 0,
            "last-column-id": 2,
            "current-schema-id": 0,
            "schemas": [{"type": "struct", "schema-id": 0, "fields": FIELDS}],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "last-partition-id": 999,
            "default-sort-order-id": 0,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "properties": {},
            "refs": {"main": {"type": "branch"}},
            "snapshots": [],
            "statistics": [],
            "partition-statistics": [],
            "snapshot-log": [],
            "metadata-log": [],
        }

    def write(self, folder, old, step, rows, how, *, upgrade=False):
        """`how` is append, or with all of the table's rows: create (or replace), overwrite, delete or replace."""
        document = dict(old.document) if old else self._new_table(folder)
        number, now = 1000 + next(self._numbers), self.files.now_ms()
        sequence, continues = document["last-sequence-number"] + 1, old is not None and how != "create"
        manifests = list(old.manifests) if continues and how == "append" else []
        if rows:
            manifests.insert(0, self._write_manifest(folder, number, sequence, rows))
        path = f"{folder}/metadata/snap-{number}.avro"
        self.files.write_records(path, manifests)
        self._lists[path] = manifests
        total = sum(each["added_rows_count"] for each in manifests)
        amounts = {"records": (len(rows), total), "data-files": (int(bool(rows)), len(manifests))}
        summary = {"operation": "append" if how == "create" else how, "total-delete-files": "0"}
        for key, (added, whole) in {**amounts, "files-size": amounts["records"]}.items():
            summary[f"added-{key}"], summary[f"total-{key}"] = str(added), str(whole)
        snapshot = {
            "sequence-number": sequence,
            "snapshot-id": number,
            **({"parent-snapshot-id": old.snapshot["snapshot-id"]} if continues else {}),
            "timestamp-ms": now,
            "summary": summary,
            "manifest-list": path,
            "schema-id": document["current-schema-id"],
        }
        if upgrade:
            document["format-version"] = 3
        if document["format-version"] == 3:
            snapshot |= {"first-row-id": document.get("next-row-id", 0), "added-rows": len(rows)}
            document["next-row-id"] = snapshot["first-row-id"] + len(rows)
        self.rows_written[number] = [row for each in manifests for row in self.rows[each["manifest_path"]]]
        own = frozenset([step] if step else ())
        self.lineage[number] = (old.history | own if old else own, old.content | own if continues else own)
        document |= {
            "last-sequence-number": sequence,
            "current-snapshot-id": number,
            "refs": {"main": {**document["refs"]["main"], "snapshot-id": number}},
            "snapshots": [*document["snapshots"], snapshot],
            "snapshot-log": [*document["snapshot-log"], {"timestamp-ms": now, "snapshot-id": number}],
        }
        return self._store(folder, old, document)

    def _write_manifest(self, folder, number, sequence, rows):
        path = f"{folder}/metadata/m-{number}.avro"
        self.rows[path] = rows
        self.files.write_data(_data_file(path))
        data_file = {"content": 0, "file_path": _data_file(path), "record_count": len(rows), "file_size_in_bytes": 0}
        self.files.write_records(path, [{"status": 1, "snapshot_id": number, "data_file": data_file}])
        return {
            "manifest_path": path,
            "content": 0,
            "partition_spec_id": 0,
            "sequence_number": sequence,
            "min_sequence_number": sequence,
            "added_snapshot_id": number,
            "added_files_count": 1,
            "existing_files_count": 0,
            "deleted_files_count": 0,
            "added_rows_count": len(rows),
            "existing_rows_count": 0,
            "deleted_rows_count": 0,
        }

    def expire(self, folder, old, library):
        """Java deletes the files of old snapshots. pyiceberg keeps them, and forgets the parent of the one left."""
        kept = dict(old.snapshot)
        if library == "java":
            self.delete({path for each in old.snapshots.values() for path in self.files_of(each)} - old.files)
        else:
            kept.pop("parent-snapshot-id", None)
        log = old.document["snapshot-log"][-1:]
        return self._store(folder, old, {**old.document, "snapshots": [kept], "snapshot-log": log})

    def alter(self, folder, old, setting):
        document, number = dict(old.document), next(self._numbers)
        schema = next(each for each in document["schemas"] if each["schema-id"] == document["current-schema-id"])
        if setting == "location":
            document["location"] = f"{folder}_{number}"
        elif setting == "retention":
            document["refs"] = {"main": {**document["refs"]["main"], "min-snapshots-to-keep": number}}
        elif setting == "property":
            document["properties"] = {**document["properties"], "comment": str(number)}
        else:
            column = {"id": document["last-column-id"] + 1, "name": f"c{number}", "required": False, "type": "long"}
            change = {"fields": [*schema["fields"], column]} if setting == "column" else {"identifier-field-ids": [1]}
            document["schemas"] = [*document["schemas"], {**schema, **change, "schema-id": number}]
            document["current-schema-id"] = number
            document["last-column-id"] += setting == "column"
        return self._store(folder, old, document)

    def remove_orphans(self, folder, versions):
        kept = set()
        for version in versions:
            kept |= {version.location, *(each["metadata-file"] for each in version.document.get("metadata-log", ()))}
            kept.update(path for each in version.snapshots.values() for path in self.files_of(each))
        self.delete({path for path in self.files.under(folder) if path not in kept})

    def delete(self, paths):
        for path in paths - self.deleted:
            if path.endswith(".json"):  # The world goes on knowing what it held.
                self.version(path)
            elif "/snap-" in path:
                self.manifests_of({"manifest-list": path})
        for path in paths - self.deleted:
            self.files.delete(path)
        self.deleted |= paths


def _data_file(manifest):
    return manifest.replace("/metadata/m-", "/data/").replace(".avro", ".parquet")
