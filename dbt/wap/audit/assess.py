"""Gathers what is known of a branch, and asks the gate."""

from dataclasses import replace

from dbt.wap.audit.views import ViewCheck
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.record import record_of
from dbt.wap.lake.workspace import Workspace


def assess(workspace: Workspace, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """What the gate says now. Without `views`, those are not checked, and Spark is not needed."""
    branch = workspace.branch
    assert branch is not None
    changes, record = record_of(workspace, project, ask.command)
    if ask.ends is not None:
        ended = [replace(each, status=ask.ends) if each.number == ask.command else each for each in record.commands]
        record = replace(record, commands=ended)
    verdict = decide(record, project, ask)
    if views is not None and (ask.passing or not verdict.rejects) and not verdict.running:
        verdict = replace(verdict, broken_views=views.broken(changes, record, project))
    set_aside = [mark.relation for mark in branch.ledger.marks("aside_reported")]
    calls = branch.ledger.held_calls()
    outcome = Outcome(branch.entry, project, changes, record, verdict, held_calls=calls, set_aside=set_aside)
    last = record.last_command
    if last and (same := [each.number for each in record.commands if each.signature == last.signature][:-1]):
        outcome = replace(outcome, earlier_endings=branch.ledger.endings(same))
    return replace(outcome, can_retry=ask.command is not None or not branch.ledger.is_last_reset_away())
