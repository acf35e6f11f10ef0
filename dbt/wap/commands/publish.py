"""Asks the gate about a branch and, if it opens, publishes."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

from dbt.wap.audit.assess import assess
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.author import Origin
from dbt.wap.core.errors import Notify, UnknownOutcomeError, WapError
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
from dbt.wap.state.publications import Publication
from dbt.wap.write.take_up import hand_back_failures

_TRIES = 4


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
    """Publishes exactly the versions that the gate saw, or nothing. `first` shares the commit's transaction."""
    lake, branch = workspace.lake, workspace.branch
    assert branch is not None
    for tries_left in range(_TRIES, -1, -1):
        with exclusive(lake, notify, branch):
            stamp = branch.ledger.stamp()
        # Storage is read and written without the lock, unless others keep changing the branch meanwhile.
        with nullcontext() if tries_left else exclusive(lake, notify, branch):
            outcome = rehearse(workspace, project, ask, views)
            prepared = (
                publication_of(lake, branch, outcome, origin) if outcome.may_publish and outcome.changes else None
            )
            with exclusive(lake, notify, branch):
                if tries_left and not _still_holds(workspace, stamp, outcome, prepared):
                    continue
                first()
                if not outcome.may_publish:
                    hand_back_failures(lake, outcome)
                    return outcome
                hand_over(lake, branch, outcome)
                if prepared is None:
                    if branch.settle():
                        lake.branches.close(branch, "published")
                    return replace(outcome, released=True)
                number = begin(lake, prepared)
                lake.metrics.observe(number, measures_of(outcome))
                break
    try:
        ended = journal.finish(lake, number)
    except UnknownOutcomeError:
        announce_publication(lake, number, notify, outcome)
        raise
    if ended.status == "abandoned":
        return replace(outcome, conflicts=ended.conflicts, held_back={})
    with suppress(WapError):  # Or the next to look at the branch does it, and has to wait for the lock.
        lake.branches.recover(branch)
    announce_publication(lake, number, notify, outcome)
    return replace(outcome, publication=number, released=True, held_calls=() if ended.held_back else outcome.held_calls)


def _still_holds(workspace: Workspace, stamp: object, outcome: Outcome, prepared: Publication | None) -> bool:
    """A lazy catalog is not asked again, as that takes a request for each relation. Its commit finds a conflict too."""
    branch, catalog = workspace.branch, workspace.lake.catalog
    assert branch is not None
    if branch.ledger.stamp() != stamp or branch.changes() != outcome.changes:
        return False
    return prepared is None or catalog.capabilities.is_lazy or not catalog.main.conflicts(prepared.changes)
