"""Removes old branches, and the files that only their unpublished versions lead to.

Folders are never listed. A file is deleted only if a branch is known to have written it, and neither main, an open
branch, a checkpoint nor a publication leads to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dbt.wap.commands import hidden_tables
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.parallel import few_at_a_time, in_parallel
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.state.unpublished import Draft
from dbt.wap.upkeep.born import Born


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
    unnoted = [each for branch in going for each in lake.branches.drafts_of(branch, branch.changes())]
    drafts = [each for each in lake.drafts.older_than(cutoff_ms) if only in (None, each.branch_id)]
    drafts = list({(each.branch_id, each.location): each for each in (*unnoted, *drafts)}.values())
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
    born = Born(lake.storage)
    for draft in drafts:
        born.add(draft)
    makers = {each.branch_id for each in drafts}
    published = lake.publications.versions_from(
        makers | lake.receipts.adopters(makers), min(it.clean_ms for it in drafts)
    )
    followed = set()
    for version in _on_main(lake, drafts, born):
        born.spare(version)
        followed.add(version.uuid)
    for location in kept:
        if held := lake.storage.metadata_if_kept(location):
            born.spare(held)
    for location in filter(born.is_near, published):  # Newest first. An undo needs a snapshot that its successor has.
        born.spare_files([location])
        if (uuid := lake.storage.uuid_at(location)) and uuid in born.uuids - followed:
            born.spare(lake.storage.metadata(location))
            followed.add(uuid)
    layers = [sorted(each.values()) for each in born.layers]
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


def _on_main(lake: Lake, drafts: Sequence[Draft], born: Born) -> Iterator[Metadata]:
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
            if location in own or born.is_near(location):
                raise
            return None

    return filter(None, few_at_a_time(read, locations))
