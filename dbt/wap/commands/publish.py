"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Callable
from dataclasses import replace

from dbt.wap.audit.assess import assess
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.author import Origin
from dbt.wap.core.errors import Notify
from dbt.wap.core.evidence import Mark
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.partial import held_back
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.publish import journal
from dbt.wap.publish.conflicts import with_conflicts
from dbt.wap.publish.journal import begin
from dbt.wap.publish.prepare import measures_of, publication_of


def rehearse(lake: Lake, branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """All that a publish would decide, with nothing written."""
    outcome = assess(lake.storage, branch, project, ask, views)
    if outcome.verdict.is_open or ask.passing:
        outcome = with_conflicts(lake, outcome)
    if ask.passing and not outcome.may_publish:
        reshaped = {name for name, each in outcome.changes.relations.items() if views and views.columns_differ(each)}
        held = held_back(outcome.record, project, outcome.verdict, outcome.conflicts, reshaped)
        outcome = replace(outcome, held_back=held)
    return outcome


def publish(
    lake: Lake,
    branch: Branch,
    project: Project,
    ask: Ask,
    views: ViewCheck,
    origin: Origin,
    notify: Notify,
    first: Callable[[], None] = lambda: None,
) -> Outcome:
    """Publishes exactly the versions that the gate saw, or nothing. `first` shares the gate's transaction."""
    with exclusive(lake, notify, branch):
        first()
        outcome = rehearse(lake, branch, project, ask, views)
        branch.ledger.add_marks(Mark(name, "conflict", ask.command or 0) for name in outcome.conflicts)
        if not outcome.may_publish:
            return outcome
        if not outcome.changes:
            is_spent = branch.settle()
            if is_spent:
                lake.branches.close(branch, "published")
            return replace(outcome, released=True)
        number = begin(lake, publication_of(lake, branch, outcome, origin))
        lake.metrics.observe(number, measures_of(outcome))
    ended = journal.finish(lake, number)
    if ended.status == "abandoned":
        return replace(outcome, conflicts=ended.conflicts, held_back={})
    return replace(outcome, publication=number, released=True, held_calls=() if ended.held_back else outcome.held_calls)
