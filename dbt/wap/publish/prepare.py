"""Makes up a publication: checks the staged files, and writes the copies that main will point at."""

from collections.abc import Iterator

from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import Measure
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.gate.outcome import Outcome
from dbt.wap.iceberg.manifests import missing_file
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.rebase import Maintained
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.state.publications import Entry, Publication


def publication_of(lake: Lake, branch: Branch, outcome: Outcome, origin: Origin) -> Publication:
    staged, record, project = outcome.passing, outcome.record, outcome.project
    at_ms = now_ms()

    def prepare(name: str) -> Change[Pointer]:
        change, storage = staged.relations[name], lake.storage
        _check_files(storage, name, change)
        if main := outcome.maintained.get(name):
            assert change.before and change.after
            versions = (storage.metadata(each.location) for each in (change.before, change.after, main))
            table = Maintained(storage, *versions)
            return Change(main, copy_for_main(storage, table.followed(), table.main, at_ms))
        return Change(change.before, _for_main(storage, change, staged, at_ms))

    copies = in_parallel(prepare, staged.relations)
    entries = {}
    for (name, change), copy in zip(staged.relations.items(), copies, strict=True):
        steps = [record.steps[each.step] for each in record.standing.get(name, ())]
        built = [(step.name, step.inputs) for step in steps if step.kind == "node" and name in project.builders]
        entries[name] = Entry(copy.before, change.after, copy.after, *(built[-1] if built else (None, {})))
    tests = [
        {
            "id": each.test.id,
            "name": each.test.name,
            "status": each.status,
            "failures": each.failures,
            "waiver": each.waiver,
        }
        for each in outcome.verdict.passed
        if outcome.held_back.keys().isdisjoint(each.reads)
    ]
    return Publication(branch.entry.id, branch.name, origin, at_ms, entries, staged.schemas, tests, outcome.held_back)


def measures_of(outcome: Outcome) -> Iterator[Measure]:
    """Of anomaly tests that passed, warned or were waived on what is being published."""
    present = outcome.record.present
    for test in {each.test for each in outcome.record.results if each.measure}:
        names = outcome.record.expanded(outcome.project.names(test.parents))
        result = outcome.verdict.results.latest(
            test, {name: present[name] for name in names if name in outcome.record.staged}
        )
        if result and result.measure and result.status != "fail" and outcome.held_back.keys().isdisjoint(result.reads):
            yield result.measure


def _check_files(storage: Storage, name: str, change: Change[Pointer]) -> None:
    """Orphan clean-up on main knows nothing of branches, and may have deleted what an old one wrote."""
    if change.after is None or change.after.kind == "view":
        return
    base = storage.metadata(change.before.location) if change.before else None
    staged = storage.metadata_if_kept(change.after.location)
    if staged and "encryption.key-id" in staged.properties:
        raise WapError(
            f"{name} asks for Iceberg's table encryption, which a branch cannot keep. Put its schema under "
            "`unbranched`, or have the storage encrypt it."
        )
    if lost := (missing_file(storage, staged, base) if staged else change.after.location):
        raise WapError(
            f"{name} has lost its file {lost}, perhaps to `remove_orphan_files` on main, so it cannot be "
            "published. Drop the branch, and build again."
        )


def _for_main(storage: Storage, change: Change[Pointer], staged: Changes, at_ms: int) -> Pointer | None:
    if change.after is None:
        return None
    metadata = storage.metadata(change.after.location)
    if metadata.is_view:
        return change.after
    # A table that was renamed on the branch has its history under the name that was dropped.
    origins = [change.before] if change.before else []
    origins += [each.before for each in staged.relations.values() if each.before and each.after is None]
    bases = (storage.metadata(pointer.location) for pointer in origins if pointer.kind == "table")
    base = next((each for each in bases if each.uuid == metadata.uuid), None)
    return copy_for_main(storage, metadata, base, at_ms)


def copy_for_main(storage: Storage, metadata: Metadata, base: Metadata | None, at_ms: int) -> Pointer:
    location, document = metadata.as_published(base, at_ms)
    storage.write_metadata(location, document)
    return Pointer("table", location)
