"""Removes old branches, and the files that only their unpublished versions lead to.

Folders are never listed. A file is deleted only if a branch is known to have written it, and neither main, an open
branch, a checkpoint nor a publication leads to it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from dbt.wap.commands import hidden_tables
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.manifests import files_of, manifests_of, statistics_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage, canonical
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.state.unpublished import Draft


@dataclass(frozen=True)
class Garbage:
    branches: Sequence[Branch]
    drafts: Sequence[Draft] = ()
    # In the order of deletion: a file goes before those that lead to it, so that a second try can find what is left.
    layers: Sequence[Sequence[str]] = ()
    data_bytes: int = 0
    tables: Sequence[str] = ()  # Hidden ones, where the catalog owns the storage.

    @property
    def files(self) -> list[str]:
        return [file for layer in self.layers for file in layer]


def find_garbage(
    lake: Lake, cutoff_ms: int, *, close: Sequence[Branch] | None = None, only: str | None = None
) -> Garbage:
    """With `close`, no other branch is taken to be going. With `only`, just that branch's files are sought."""
    branches = [lake.branches.at(entry) for entry in lake.register.open()]
    going = [each for each in branches if _is_old(lake, each, cutoff_ms)] if close is None else list(close)
    if lake.catalog.capabilities.has_own_branches:
        return Garbage(going)
    going_ids = {each.entry.id for each in going}
    for branch in going:
        with lake.lock():
            lake.branches.note_drafts(branch, branch.changes())
    drafts = [each for each in lake.drafts.older_than(cutoff_ms) if only in (None, each.branch_id)]
    # Branches are read before main: what leaves one by being published is then found on main.
    staying = [each for each in branches if each.entry.id not in going_ids]
    kept = {location for each in staying for location in each.held_locations()}
    drafts = [each for each in drafts if each.location not in kept]
    if lake.catalog.lending:
        lake.catalog.main.outline()  # It finds the hidden tables.
    tables = [
        *hidden_tables.unneeded_placeholders(lake, staying, [each.location for each in drafts]),
        *hidden_tables.expired_drops(lake, staying, cutoff_ms),
    ]
    if not drafts:
        return Garbage(going, tables=tables)
    makers = {each.branch_id for each in drafts}
    for publication in lake.publications.from_branches(makers | lake.receipts.adopters(makers)):
        kept.update(publication.changes.locations())
        kept.update(each.staged.location for each in publication.relations.values() if each.staged)
    born = _Files()
    for draft in drafts:
        _add_born(born, lake.storage, draft)
    versions = [
        *_on_main(lake, drafts, born),
        *in_parallel(lake.storage.metadata, set(filter(lake.storage.exists, kept))),
    ]
    spared = _reachable(lake.storage, filter(born.may_be_shared_with, versions))
    layers = [sorted(each for each in layer if canonical(each) not in spared) for layer in born.layers]
    return Garbage(going, drafts, layers, sum(born.sizes.get(each, 0) for each in layers[0]), tables)


def collect(lake: Lake, found: Garbage, cutoff_ms: int, notify: Notify) -> Garbage:
    """Closes the branches that are still idle, and only then decides on the files. Returns what it removed."""
    closed = []
    with exclusive(lake, notify):
        for branch in found.branches:
            entry = lake.register.get(branch.entry.id)
            if entry is not None and _is_old(lake, lake.branches.at(entry), cutoff_ms):
                lake.branches.close(branch, "dropped")
                closed.append(branch)
    garbage = find_garbage(lake, cutoff_ms, close=())
    _delete_files(lake, garbage)
    if lending := lake.catalog.lending:
        with exclusive(lake, notify):  # A command may have started since, and taken a placeholder.
            staying = [lake.branches.at(entry) for entry in lake.register.open()]
            tables = [
                *hidden_tables.unneeded_placeholders(lake, staying),
                *hidden_tables.expired_drops(lake, staying, cutoff_ms),
            ]
            hidden_tables.discard(lake, tables)
            held = {location for each in staying for location in each.held_locations()}
            lending.notes.forget_views(set(lending.notes.old_views()) - held)
        garbage = replace(garbage, tables=tables)
    return replace(garbage, branches=closed)


def discard_drafts(lake: Lake, branch_id: str) -> None:
    """Deletes what a closed branch wrote, and leaves all other garbage as it is."""
    _delete_files(lake, find_garbage(lake, now_ms(), close=(), only=branch_id))


def _delete_files(lake: Lake, garbage: Garbage) -> None:
    for layer in garbage.layers:
        in_parallel(lake.storage.delete, layer)
    for branch_id in {each.branch_id for each in garbage.drafts}:
        lake.drafts.remove(branch_id, [each.location for each in garbage.drafts if each.branch_id == branch_id])


def _is_old(lake: Lake, branch: Branch, cutoff_ms: int) -> bool:
    if branch.entry.used_ms > cutoff_ms or lake.branches.is_in_use(branch):
        return False
    try:
        lake.branches.recover(branch)
        staged = [each.after for each in branch.changes().relations.values()]
    except WapError:  # Whatever cannot be read is left to a person: `dbt-wap branch drop`.
        return False
    if branch.entry.kind == "staging" and not staged:
        return False
    # Another engine that writes on the branch leaves no other sign of life.
    storage = lake.storage
    versions = (storage.metadata(each.location) for each in staged if each and storage.exists(each.location))
    return all(each.updated_ms <= cutoff_ms for each in versions)


def _on_main(lake: Lake, drafts: Sequence[Draft], born: "_Files") -> list[Metadata]:
    """Another team's table may be unreadable. One of a draft's name, or in a draft's folder, has to be read."""
    main, storage = lake.catalog.main, lake.storage
    own = {each.location for each in main.get({each.relation for each in drafts}).values()}
    locations = own | {pointer.location for pointer in main.read().relations.values()}
    if lending := lake.catalog.lending:  # A dropped table, or one that a publish has filled and not yet renamed.
        found = (lending.api.load("table", name) for name in (*lending.own("old"), *lending.own("new")))
        locations |= {each["metadata-location"] for each in found if each}

    def read(location: str) -> Metadata | None:
        try:
            return storage.metadata(location)
        except WapError:
            if location in own or canonical(location).startswith(tuple(born.folders)):
                raise
            return None

    return [each for each in in_parallel(read, locations) if each]


@dataclass
class _Files:
    data: set[str] = field(default_factory=set)
    manifests: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)
    earlier: set[str] = field(default_factory=set)
    versions: set[str] = field(default_factory=set)
    sizes: dict[str, int] = field(default_factory=dict)
    uuids: set[str | None] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)

    @property
    def layers(self) -> list[set[str]]:
        return [self.data, self.manifests, self.lists, self.earlier - self.versions, self.versions]

    def may_be_shared_with(self, other: Metadata) -> bool:
        folder = _folder(other)
        overlaps = any(each.startswith(folder) or folder.startswith(each) for each in self.folders)
        # `add_files` and `snapshot` leave a name mapping, and bring in files from anywhere.
        return other.uuid in self.uuids or overlaps or "schema.name-mapping.default" in other.properties


def _folder(metadata: Metadata) -> str:
    return canonical(metadata.document["location"]).rstrip("/") + "/"


def _add_born(born: _Files, storage: Storage, draft: Draft) -> None:
    """Adds the files that were written on the branch for this version."""
    if (version := storage.metadata_if_kept(draft.location)) is None:
        return
    imported = "schema.name-mapping.default" in version.properties
    if version.properties.get("gc.enabled", "true").lower() == "false" or version.updated_ms < draft.clean_ms:
        return
    # The times tell where the base cannot: for a table that was renamed or registered, or whose base is gone.
    base = storage.metadata_if_kept(draft.base)
    new = {
        number: snapshot
        for number, snapshot in version.snapshots.items()
        if snapshot["timestamp-ms"] >= draft.clean_ms and not (base and number in base.snapshots)
    }
    inherited = {draft.base, *(base.earlier_locations if base else ())}
    folder = _folder(version)

    def add(layer: set[str], path: str) -> None:
        if canonical(path).startswith(folder):
            layer.add(path)

    born.uuids.add(version.uuid)
    born.folders.add(folder)
    add(born.versions, version.location)
    for entry in version.document.get("metadata-log", ()):
        if entry["timestamp-ms"] >= draft.clean_ms and entry["metadata-file"] not in inherited:
            add(born.earlier, entry["metadata-file"])
    for number, path in statistics_files(version):
        if number in new:
            add(born.data, path)
    for snapshot in new.values():
        if not storage.exists(snapshot["manifest-list"]):
            continue
        add(born.lists, snapshot["manifest-list"])
        for manifest in manifests_of(storage, snapshot):
            path = manifest.path
            if manifest.snapshot_id in new and path not in born.manifests and storage.exists(path):
                add(born.manifests, path)
                for each in [] if imported else files_of(storage, manifest):
                    if each.snapshot_id in new:
                        add(born.data, each.path)
                        born.sizes[each.path] = each.record["file_size_in_bytes"]


def _reachable(storage: Storage, versions: Iterable[Metadata]) -> set[str]:
    found: set[str] = set()
    for version in versions:
        found.update([version.location, *version.earlier_locations, *(path for _, path in statistics_files(version))])
        for snapshot in version.snapshots.values():
            if snapshot["manifest-list"] in found or not storage.exists(snapshot["manifest-list"]):
                continue
            found.add(snapshot["manifest-list"])
            for manifest in manifests_of(storage, snapshot):
                if manifest.path not in found and storage.exists(manifest.path):
                    found.add(manifest.path)
                    found.update(each.path for each in files_of(storage, manifest))
    return set(map(canonical, found))
