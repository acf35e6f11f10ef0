"""What is needed beside main's present versions: by open branches, running commands, refreshes and undo.

It is gathered once. Whatever starts later starts from a version that main has had since, and writes only newer files.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import Version
from dbt.wap.core.parallel import few_at_a_time
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import as_folder, canonical
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.versions import is_file


class Held(NamedTuple):
    relation: str
    location: str
    base: str | None  # Of its snapshots, those that this version lacks are a branch's own.


class OnMain(NamedTuple):
    location: str
    uuid: str | None
    folders: frozenset[str] | None  # Where its files are. None if they may be anywhere.

    def may_use(self, folder: str) -> bool:
        return self.folders is None or any(each.startswith(folder) or folder.startswith(each) for each in self.folders)


def folder_above(file: str) -> str:
    """That of the table, given a file in its `metadata` folder."""
    return canonical(file).rsplit("/", 2)[0] + "/"


def _folders(version: Metadata) -> frozenset[str] | None:
    files = [version.location, *(each.get("manifest-list", version.location) for each in version.snapshots.values())]
    named = [version.document["location"], *map(version.properties.get, ("write.data.path", "write.metadata.path"))]
    found = {*map(folder_above, {each.rpartition("/")[0] + "/file" for each in files})}
    found |= {as_folder(each) for each in named if each}
    return None if version.has_imported_files else frozenset(found)


class Needs:
    def __init__(self, lake: Lake, cutoff_ms: int) -> None:
        """Branches are read first, then publications, then main: that is the way that a version takes."""
        self._lake, self.cutoff_ms = lake, cutoff_ms
        self.held: set[Held] = set()
        self.busy: dict[str, str] = {}  # The tables that a branch has changed or is about to, each with its name.
        self.running_since_ms: int | None = None
        self.refreshed_from: dict[str, set[tuple[int, ...]]] = defaultdict(set)  # Any one of each set of snapshots.
        branches = [lake.branches.recover(lake.branches.at(each)) for each in lake.register.open()]
        for branch in branches:
            self._add(branch)
        for holder in (*(each.entry.id for each in branches), lake.receipts.main):
            for receipt in (each for each in lake.receipts.of(holder) if each.refreshes):
                for name, content in receipt.inputs.items():
                    self.refreshed_from[name].add(content.snapshots)
        drafts = lake.drafts.older_than(2**62)
        self.drafts = {each.location for each in drafts}
        self.held |= {Held(it.relation, it.location, it.base) for it in drafts if it.created_ms > cutoff_ms}
        self.moves = lake.publications.moves_since(cutoff_ms)
        self.main = dict(few_at_a_time(self._describe, self._on_main()))

    def _add(self, branch: Branch) -> None:
        ledger = branch.ledger
        if (since := ledger.live_since_ms()) is not None:
            self.running_since_ms = min(since, self.running_since_ms or since)
        live = ledger.live_commands()
        now, base = (each.relations for each in branch.pointers.read_with_base())
        bases = {name: each.location for name, each in base.items()}
        coming = [each.relation for each in ledger.steps().values() if each.command in live and each.relation]
        staged = [name for name in now.keys() | base.keys() if now.get(name) != base.get(name)]
        # Only a retry goes on with a build that has failed, and compaction makes that report a conflict.
        is_left = branch.entry.kind in ("build", "aside") and branch.entry.publish == "auto" and not live
        self.busy |= dict.fromkeys([] if is_left else [*staged, *coming], branch.name)
        pairs = [*bases.items(), *((name, each.location) for name, each in now.items())]
        pairs += [(name, each.location) for name, each in _recorded(branch) if is_file(each.location)]
        pairs += [(each.relation, each.detail) for each in ledger.marks("earlier") if is_file(each.detail)]
        self.held |= {Held(name, location, bases.get(name)) for name, location in pairs}
        for checkpoint in branch.checkpoints.all():
            for name, change in checkpoint.changes.relations.items():
                start = change.before and change.before.location
                self.held |= {Held(name, each.location, start) for each in (change.before, change.after) if each}

    def _on_main(self) -> list[tuple[str, str]]:
        catalog = self._lake.catalog
        found = [(name, each.location) for name, each in catalog.main.read().relations.items()]
        if lending := catalog.lending:  # Dropped tables, and those that wait for a publish.
            hidden = {name: lending.api.load("table", name) for name in (*lending.own("old"), *lending.own("new"))}
            found += [(name, each["metadata-location"]) for name, each in hidden.items() if each]
        return found

    def _describe(self, pair: tuple[str, str]) -> tuple[str, OnMain]:
        name, location = pair
        try:
            version = self._lake.storage.metadata(location)
        except WapError:  # It may be another team's. If it shares a folder that is swept, that fails.
            return name, OnMain(location, None, frozenset([folder_above(location)]))
        return name, OnMain(location, version.uuid, _folders(version))

    def held_for(self, name: str, folder: str) -> list[Held]:
        found = (each for each in self.held if each.relation == name or canonical(each.location).startswith(folder))
        return sorted(found, key=str)


def _recorded(branch: Branch) -> Iterator[tuple[str, Version]]:
    """A rollback may return to these, and the gate may have to test them."""
    for write in branch.ledger.writes():
        yield write.relation, write.version
        yield from write.reads
    for result in branch.ledger.results():
        yield from result.reads.items()
