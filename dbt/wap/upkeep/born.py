"""The files that branches wrote for versions which were never published, less those that something else leads to."""

from collections.abc import Iterable

from dbt.wap.iceberg.manifests import files_behind, files_of, manifests_of, statistics_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage, as_folder, canonical
from dbt.wap.state.unpublished import Draft


class Born:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        # Each file by its canonical name.
        self._data: dict[str, str] = {}
        self._manifests: dict[str, str] = {}
        self._lists: dict[str, str] = {}
        self._earlier: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        self._folders: set[str] = set()
        self._seen: set[str] = set()
        self.sizes: dict[str, int] = {}
        self.uuids: set[str | None] = set()

    @property
    def layers(self) -> list[dict[str, str]]:
        earlier = {key: each for key, each in self._earlier.items() if key not in self._versions}
        return [self._data, self._manifests, self._lists, earlier, self._versions]

    def is_near(self, location: str) -> bool:
        return canonical(location).startswith(tuple(self._folders))

    def add(self, draft: Draft) -> None:
        storage = self._storage
        if (version := storage.metadata_if_kept(draft.location)) is None:
            return
        if version.forbids_cleaning or version.updated_ms < draft.clean_ms:
            return
        # The times tell where the base cannot: for a table that was renamed or registered, or whose base is gone.
        base = storage.metadata_if_kept(draft.base)
        new = {
            number: snapshot
            for number, snapshot in version.snapshots.items()
            if snapshot["timestamp-ms"] >= draft.clean_ms and not (base and number in base.snapshots)
        }
        inherited = {draft.base, *(base.earlier_locations if base else ())}
        folder = as_folder(version.document["location"])

        def add(layer: dict[str, str], path: str) -> None:
            if (key := canonical(path)).startswith(folder):
                layer[key] = path

        self.uuids.add(version.uuid)
        self._folders.add(folder)
        add(self._versions, version.location)
        for entry in version.document.get("metadata-log", ()):
            if entry["timestamp-ms"] >= draft.clean_ms and entry["metadata-file"] not in inherited:
                add(self._earlier, entry["metadata-file"])
        for number, path in statistics_files(version):
            if number in new:
                add(self._data, path)
        for snapshot in new.values():
            if not storage.exists(snapshot["manifest-list"]):
                continue
            add(self._lists, snapshot["manifest-list"])
            for manifest in manifests_of(storage, snapshot):
                path = manifest.path
                if manifest.snapshot_id in new and canonical(path) not in self._manifests and storage.exists(path):
                    add(self._manifests, path)
                    for each in () if version.has_imported_files else files_of(storage, manifest):
                        if each.snapshot_id in new:
                            add(self._data, each.path)
                            self.sizes[each.path] = each.record["file_size_in_bytes"]

    def spare(self, version: Metadata) -> None:
        """Takes out all that it leads to."""
        folder = as_folder(version.document["location"])
        overlaps = any(each.startswith(folder) or folder.startswith(each) for each in self._folders)
        if version.uuid in self.uuids or overlaps or version.has_imported_files:
            self.spare_files(
                [version.location, *version.earlier_locations, *(it for _, it in statistics_files(version))]
            )
            self.spare_files(files_behind(self._storage, version.snapshots.values(), self._seen, lenient=True))

    def spare_files(self, paths: Iterable[str]) -> None:
        for key in map(canonical, paths):
            for layer in (self._data, self._manifests, self._lists, self._earlier, self._versions):
                layer.pop(key, None)
