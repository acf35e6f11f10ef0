"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dbt.wap import journal
from dbt.wap.branch import Branch
from dbt.wap.errors import WapError
from dbt.wap.gate import Ask, decide
from dbt.wap.lake import Lake
from dbt.wap.maintenance import maintained
from dbt.wap.notices import Notify
from dbt.wap.origin import Origin
from dbt.wap.outcome import Outcome
from dbt.wap.passing import held_back
from dbt.wap.preparation import measures_of, publication_of
from dbt.wap.project import Project
from dbt.wap.record import Mark
from dbt.wap.spark.launch import Launch
from dbt.wap.spark.methods import open_session
from dbt.wap.state.publications import Publication
from dbt.wap.views import ViewCheck
from dbt.wap.workspace import Workspace


def inspect(branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """What the gate says now. Without `views`, those are not checked, and Spark is not needed."""
    changes = branch.changes()
    record = branch.record(changes)
    verdict = decide(record, project, ask)
    if views is not None and (ask.passing or not verdict.rejects) and not verdict.running:
        verdict = decide(record, project, replace(ask, broken_views=views.broken(changes, record, project)))
    return Outcome(branch.entry, project, changes, record, verdict, held_calls=branch.ledger.held_calls())


def with_conflicts(lake: Lake, outcome: Outcome) -> Outcome:
    conflicts = lake.catalog.conflicts(outcome.changes)
    tables = maintained(lake, outcome.changes, conflicts)
    return replace(
        outcome,
        conflicts=[name for name in conflicts if name not in tables or not tables[name].can_follow()],
        maintained=tables,
    )


def rehearse(branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """All that a publish would decide, with nothing written."""
    outcome = inspect(branch, project, ask, views)
    if outcome.verdict.is_open or ask.passing:
        outcome = with_conflicts(branch.lake, outcome)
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
    notify: Notify,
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
            is_spent = branch.settle()
            if is_spent:
                lake.close_branch(branch, "published")
            return replace(outcome, released=True)
        number = begin(lake, publication_of(branch, outcome, origin))
        lake.metrics.observe(number, measures_of(outcome))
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
