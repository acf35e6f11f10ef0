"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dbt.wap import journal
from dbt.wap.branch import Branch
from dbt.wap.catalogs.protocol import Changes, Pointer
from dbt.wap.errors import WapError
from dbt.wap.gate import Ask, Verdict, decide, latest_result
from dbt.wap.lake import Lake
from dbt.wap.names import split_name
from dbt.wap.origin import Origin
from dbt.wap.passing import held_back
from dbt.wap.project import Project
from dbt.wap.record import Mark, Measure, Record
from dbt.wap.spark.launch import Launch
from dbt.wap.spark.methods import open_session
from dbt.wap.state.branches import BranchEntry, now_ms
from dbt.wap.state.publications import Entry, Publication
from dbt.wap.tables.contents import in_parallel, missing_file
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
    # What `--passing` leaves on the branch, with the reasons.
    held_back: Mapping[str, str] = field(default_factory=dict)

    @property
    def passing(self) -> Changes:
        """What is to be published, if the gate opens or some relations are held back."""
        if not self.held_back:
            return self.changes
        relations = self.changes.relations.keys() - self.held_back.keys()
        homes = {split_name(name)[0] for name in relations}
        return self.changes.only(relations, {name for name in homes if self._creates_schema(name)})

    def _creates_schema(self, name: str) -> bool:
        return name in self.changes.schemas and self.changes.schemas[name].before is None

    @property
    def may_publish(self) -> bool:
        return bool(self.passing) if self.held_back else self.verdict.is_open and not self.conflicts

    @property
    def state(self) -> str:
        if self.publication is not None:
            return "published"
        if self.verdict.running:
            return "running"
        if self.conflicts:
            return "conflict"
        if self.verdict.rejects:
            return "rejected"
        if self.verdict.awaited:
            return "awaiting"
        return "ready" if self.changes or self.held_calls else "empty"


def inspect(branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """What the gate says now. Without `views`, those are not checked, and Spark is not needed."""
    changes = branch.changes()
    record = branch.record(changes)
    verdict = decide(record, project, ask)
    if views is not None and (ask.passing or not verdict.rejects) and not verdict.running:
        verdict = decide(record, project, replace(ask, broken_views=views.broken(changes, record, project)))
    return Outcome(branch.entry, project, changes, record, verdict, held_calls=branch.ledger.held_calls())


def rehearse(branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """All that a publish would decide, with nothing written."""
    outcome = inspect(branch, project, ask, views)
    if outcome.verdict.is_open or ask.passing:
        outcome = replace(outcome, conflicts=branch.lake.catalog.conflicts(outcome.changes))
    if ask.passing and not outcome.may_publish:
        reshaped = {name for name, each in outcome.changes.relations.items() if views and views.columns_differ(each)}
        held = held_back(outcome.record, project, outcome.verdict, outcome.conflicts, reshaped)
        outcome = replace(outcome, held_back=held)
    return outcome


def publish(
    branch: Branch,
    project: Project,
    ask: Ask,
    views: ViewCheck,
    origin: Origin,
    notify: journal.Notify,
    first: Callable[[], None] = lambda: None,
) -> Outcome:
    """Publishes exactly the versions that the gate saw, or nothing. `first` shares the gate's transaction."""
    lake = branch.lake
    with journal.settled(lake, notify):
        branch.current_entry()
        first()
        branch.recover()
        outcome = rehearse(branch, project, ask, views)
        branch.ledger.add_marks(Mark(name, "conflict", ask.command or 0) for name in outcome.conflicts)
        if not outcome.may_publish:
            return outcome
        if not outcome.changes:
            _release_nothing(branch, outcome)
            return replace(outcome, released=True)
        number = begin(lake, _publication(branch, outcome, origin))
        lake.metrics.observe(number, _measures(outcome))
    ended = journal.finish(lake, number)
    if ended.status == "abandoned":
        return replace(outcome, conflicts=ended.conflicts, held_back={})
    return replace(outcome, publication=number, released=True, held_calls=() if ended.held_back else outcome.held_calls)


def begin(lake: Lake, publication: Publication) -> int:
    """Call it under the lock, then `journal.finish` outside: a journal must be durable before its first step."""
    number = lake.publications.add(publication)
    if lake.catalog.publishes_with_state:
        journal.finish(lake, number)
    return number


def _release_nothing(branch: Branch, outcome: Outcome) -> None:
    branch.ledger.settle()
    branch.ledger.clear_held_calls()
    if branch.entry.kind in ("build", "aside") and not outcome.record.live:
        branch.lake.close_branch(branch, "published")


def _publication(branch: Branch, outcome: Outcome, origin: Origin) -> Publication:
    lake, staged, record, project = branch.lake, outcome.passing, outcome.record, outcome.project
    in_parallel(lambda name: _check_files(lake, name, staged), staged.relations)
    at_ms = now_ms()
    copies = in_parallel(lambda name: _for_main(lake, name, staged, at_ms), staged.relations)
    entries = {}
    for (name, change), copy in zip(staged.relations.items(), copies, strict=True):
        build = record.builds.get(name)
        entries[name] = Entry(
            change.before, change.after, copy, *((build.node_id, build.inputs) if build else (None, {}))
        )
    tests = [
        {
            "id": test.id,
            "name": test.name,
            "status": result.status,
            "failures": result.failures,
            "waiver": result.waiver,
        }
        for test in outcome.verdict.passed
        if (result := latest_result(record, project, test)) and not outcome.held_back.keys() & result.reads.keys()
    ]
    return Publication(branch.entry.id, branch.name, origin, at_ms, entries, staged.schemas, tests, outcome.held_back)


def _measures(outcome: Outcome) -> Iterator[Measure]:
    """Of anomaly tests that passed, warned or were waived on what is being published."""
    for test_id in outcome.record.results_by_test.keys() & outcome.project.tests.keys():
        result = latest_result(outcome.record, outcome.project, outcome.project.tests[test_id])
        is_held = result is not None and outcome.held_back.keys() & result.reads.keys()
        if result is not None and result.measure and result.status in ("pass", "warn") and not is_held:
            yield result.measure


def _check_files(lake: Lake, name: str, staged: Changes) -> None:
    """Orphan clean-up on main knows nothing of branches, and may have deleted what an old one wrote."""
    change, storage = staged.relations[name], lake.storage
    if change.after is None or change.after.kind == "view":
        return
    base = storage.metadata(change.before.location) if change.before else None
    if lost := missing_file(storage, storage.metadata(change.after.location), base):
        raise WapError(
            f"{name} has lost its file {lost}, perhaps to `remove_orphan_files` on main, so it cannot be "
            "published. Drop the branch, and build again."
        )


def _for_main(lake: Lake, name: str, staged: Changes, at_ms: int) -> Pointer | None:
    change = staged.relations[name]
    if change.after is None:
        return None
    metadata = lake.storage.metadata(change.after.location)
    if metadata.is_view:
        return change.after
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
    session = open_session(launch, Workspace(lake, None).destination())
    try:
        for call in calls:
            try:
                session.run(call)
            except WapError as error:
                failures.append(str(error))
    finally:
        session.close()
    return failures
