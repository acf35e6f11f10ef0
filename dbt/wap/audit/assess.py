"""Gathers what is known of a branch, and asks the gate."""

from dataclasses import replace

from dbt.wap.audit.views import ViewCheck
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.gate.outcome import Outcome
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.record import record_of


def assess(storage: Storage, branch: Branch, project: Project, ask: Ask, views: ViewCheck | None) -> Outcome:
    """What the gate says now. Without `views`, those are not checked, and Spark is not needed."""
    changes = branch.changes()
    record = record_of(storage, branch, changes)
    verdict = decide(record, project, ask)
    if views is not None and (ask.passing or not verdict.rejects) and not verdict.running:
        verdict = decide(record, project, replace(ask, broken_views=views.broken(changes, record, project)))
    return Outcome(branch.entry, project, changes, record, verdict, held_calls=branch.ledger.held_calls())
