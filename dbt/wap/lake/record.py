"""What is known of a branch, as the gate reads it."""

from collections.abc import Iterable

from dbt.wap.core.evidence import ABSENT, Record, Staged
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.iceberg.identity import has_same_state
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branch import Branch, version_of


def record_of(storage: Storage, branch: Branch, changes: Changes) -> Record:
    builds, results = branch.ledger.builds(), branch.ledger.results()
    seen: dict[str, set[str]] = {name: {version_of(change.before)} for name, change in changes.relations.items()}
    for reads in [*(result.reads for result in results), {name: each.version for name, each in builds.items()}]:
        for name in reads.keys() & seen.keys():
            seen[name].add(reads[name])
    staged = {
        name: Staged(version_of(change.before), version_of(change.after), _equivalents(storage, change, seen[name]))
        for name, change in changes.relations.items()
    }
    return Record(staged, branch.ledger.commands(), builds, results, branch.ledger.marks())


def _equivalents(storage: Storage, change: Change[Pointer], versions: Iterable[str]) -> frozenset[str]:
    if change.after is None or change.after.kind == "view":
        return frozenset()
    now = storage.metadata(change.after.location)
    if not now.is_compaction(now.snapshot_id or -1):
        return frozenset()
    earlier = (version for version in versions if version != ABSENT and storage.exists(version))
    return frozenset(version for version in earlier if has_same_state(now, storage.metadata(version)))
