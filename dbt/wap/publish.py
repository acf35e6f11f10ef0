"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbt.wap.branch import Branch
from dbt.wap.catalogs.protocol import Change, Changes, Pointer
from dbt.wap.errors import WapError
from dbt.wap.gate import Ask, Verdict, decide, latest_result
from dbt.wap.lake import Lake
from dbt.wap.project import Project
from dbt.wap.record import Mark, Record
from dbt.wap.spark.jvm import Launch
from dbt.wap.spark.session import Session
from dbt.wap.state.branches import BranchEntry, now_ms
from dbt.wap.state.publications import Evidence, Origin
from dbt.wap.views import ViewCheck
from dbt.wap.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    branch: BranchEntry
    project: Project
    changes: Changes
    record: Record
    verdict: Verdict
    conflicts: Sequence[str] = ()
    publication: int | None = None
    held_calls: Sequence[str] = ()
    # The gate opened and publishing was allowed. With nothing staged there is no publication.
    released: bool = False


def inspect(branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """What the gate says now. Without `views`, those are not checked, and Spark is not needed."""
    changes = branch.changes()
    record = branch.record(changes)
    verdict = decide(record, project, ask)
    if views is not None and not verdict.rejects and not verdict.running:
        verdict = decide(record, project, replace(ask, broken_views=views.broken(changes, record, project)))
    return Outcome(branch.entry, project, changes, record, verdict, held_calls=branch.ledger.held_calls())


def publish(branch: Branch, project: Project, ask: Ask, views: ViewCheck, origin: Origin) -> Outcome:
    """Publishes exactly the versions that the gate saw, or nothing."""
    lake = branch.lake
    with lake.lock():
        if lake.register.get(branch.entry.id).status != "open":
            raise WapError(f"Branch {branch.name} was closed by another command. This one published nothing.")
        branch.recover()
        outcome = inspect(branch, project, ask, views)
        if not outcome.verdict.is_open:
            return outcome
        if conflicts := lake.catalog.conflicts(outcome.changes):
            branch.ledger.add_marks(Mark(name, "conflict", ask.command or 0) for name in conflicts)
            return replace(outcome, conflicts=conflicts)
        number = _commit(branch, outcome, origin) if outcome.changes else None
        branch.ledger.settle()
        branch.ledger.clear_held_calls()
        if branch.entry.kind in ("build", "aside") and not outcome.record.live:
            lake.close_branch(branch, "published")
            if number is not None:
                lake.publications.mark_settled(number)
    return replace(outcome, publication=number, released=True)


def _commit(branch: Branch, outcome: Outcome, origin: Origin) -> int:
    lake, staged, at_ms = branch.lake, outcome.changes, now_ms()
    applied = Changes(
        {
            name: Change(change.before, _for_main(lake, name, staged, at_ms))
            for name, change in staged.relations.items()
        },
        staged.schemas,
    )
    lake.catalog.publish(applied)
    results = (latest_result(outcome.record, outcome.project, test) for test in outcome.verdict.passed)
    evidence = Evidence(outcome.record.builds, [result for result in results if result])
    return lake.publications.add(branch.entry, staged, applied, evidence, origin, at_ms)


def _for_main(lake: Lake, name: str, staged: Changes, at_ms: int) -> Pointer | None:
    change = staged.relations[name]
    if change.after is None:
        return None
    metadata = lake.storage.metadata(change.after.location)
    if metadata.is_view:
        return change.after
    if (manifests := metadata.snapshot.get("manifest-list")) and not lake.storage.exists(manifests):
        raise WapError(f"{name} has lost its file {manifests}, so it cannot be published. Build it again.")
    # A table that was renamed on the branch has its history under the name that was dropped.
    origins = [change.before] if change.before else []
    origins += [each.before for each in staged.relations.values() if each.before and each.after is None]
    bases = (lake.storage.metadata(pointer.location) for pointer in origins if pointer.kind == "table")
    base = next((each for each in bases if each.uuid == metadata.uuid), None)
    location, document = metadata.as_published(base, at_ms)
    lake.storage.write_metadata(location, document)
    return Pointer("table", location)


def run_held_calls(lake: Lake, launch: Launch, calls: Sequence[str]) -> list[str]:
    """Runs maintenance on main, where the files that it deletes are main's own. Returns the failures."""
    if not calls:
        return []
    failures = []
    session = Session.open(launch, Workspace(lake, None).destination())
    try:
        for call in calls:
            try:
                session.run(call)
            except WapError as error:
                failures.append(str(error))
    finally:
        session.close()
    return failures
