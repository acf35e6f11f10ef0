"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Callable
from dataclasses import replace

from dbt.wap.audit.assess import assess
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.author import Origin
from dbt.wap.core.errors import Notify, UnknownOutcomeError
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.partial import held_back
from dbt.wap.lake.workspace import Workspace
from dbt.wap.monitor.lineage.announce import announce_publication
from dbt.wap.publish import journal
from dbt.wap.publish.conflicts import with_conflicts
from dbt.wap.publish.journal import begin
from dbt.wap.publish.prepare import measures_of, publication_of
from dbt.wap.reuse.hand_over import hand_over
from dbt.wap.write.take_up import hand_back_failures


def rehearse(workspace: Workspace, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """All that a publish would decide, with nothing written."""
    outcome = with_conflicts(workspace.lake, assess(workspace, project, ask, views))
    if ask.passing and not outcome.may_publish:
        reshaped = {name for name, each in outcome.changes.relations.items() if views and views.columns_differ(each)}
        held = held_back(outcome.record, project, outcome.verdict, outcome.conflicts, reshaped)
        outcome = replace(outcome, held_back=held)
    return outcome


def publish(
    workspace: Workspace,
    project: Project,
    ask: Ask,
    views: ViewCheck,
    origin: Origin,
    notify: Notify,
    first: Callable[[], None] = lambda: None,
) -> Outcome:
    """Publishes exactly the versions that the gate saw, or nothing. `first` shares the gate's transaction."""
    lake, branch = workspace.lake, workspace.branch
    assert branch is not None
    with exclusive(lake, notify, branch):
        first()
        outcome = rehearse(workspace, project, ask, views)
        if not outcome.may_publish:
            hand_back_failures(lake, outcome)
            return outcome
        hand_over(lake, branch, outcome)
        if not outcome.changes:
            is_spent = branch.settle()
            if is_spent:
                lake.branches.close(branch, "published")
            return replace(outcome, released=True)
        number = begin(lake, publication_of(lake, branch, outcome, origin))
        lake.metrics.observe(number, measures_of(outcome))
    try:
        ended = journal.finish(lake, number)
    except UnknownOutcomeError:
        announce_publication(lake, number, notify, outcome)
        raise
    if ended.status == "abandoned":
        return replace(outcome, conflicts=ended.conflicts, held_back={})
    announce_publication(lake, number, notify, outcome)
    return replace(outcome, publication=number, released=True, held_calls=() if ended.held_back else outcome.held_calls)
