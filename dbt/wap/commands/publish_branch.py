"""`dbt-wap publish`: a person asks the gate, which first runs the tests that it is owed."""

from dataclasses import replace

from dbt.wap.audit.assess import assess
from dbt.wap.audit.owed import Tester, audit, owed
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.conclusion import Conclusion, after_publish
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.publish import publish, rehearse
from dbt.wap.commands.running import Running, write_history
from dbt.wap.commands.status import reminder
from dbt.wap.core.author import Origin
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Command
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.explain import summary
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.record import adopt, catch_up_record
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.alerts import alert_on
from dbt.wap.monitor.lineage.announce import announce_error, announce_rejection
from dbt.wap.write.begin import Begun, Request


def publish_branch(
    workspace: SparkWorkspace,
    current: Project,
    tester: Tester,
    origin: Origin,
    progress: Notify,
    *,
    passing: bool,
    dry_run: bool,
) -> tuple[Outcome, Conclusion]:
    lake, branch, views = workspace.lake, workspace.branch, ViewCheck(workspace)
    assert branch is not None
    project = adopt(lake, branch, current)
    outcome, ask = audit(workspace, project, Ask(passing=passing), views, tester)
    notes: list[str] = []
    if owed(outcome.verdict, passing=passing):
        running = _as_a_test_command(workspace, project, origin, progress)
        ask, notes = running.run_owed(outcome, ask, views, tester), running.notes
        with lake.lock():
            running.end("succeeded")
        write_history(lake, running, assess(workspace, project, ask, views), progress)
    if dry_run:
        outcome = rehearse(workspace, project, ask, views)
    else:
        try:
            outcome = publish(workspace, project, ask, views, origin, progress)
        except WapError as error:
            announce_error(lake, error, progress)
            raise
    text = summary(outcome, lake.settings, rehearsal=dry_run)
    if not outcome.may_publish:
        text = "\n".join([text, *reminder(lake, outcome)])
    conclusion = (
        after_publish(lake, outcome, text, progress) if outcome.released else Conclusion(text, not outcome.may_publish)
    )
    if conclusion.failed and outcome.held_back and outcome.record.reused_in_this_run:
        conclusion = Conclusion(f"{text}\nThe rest was reused, and is on main already.")
    conclusion = conclusion.with_notes(notes)
    if not dry_run:
        alert_on(lake, outcome, conclusion.text, failed=conclusion.failed, notify=progress)
        if conclusion.failed:
            announce_rejection(lake, outcome, conclusion.text, progress)
    return outcome, conclusion


def _as_a_test_command(workspace: SparkWorkspace, project: Project, origin: Origin, progress: Notify) -> Running:
    """So that the log has what they found, and `dbt-wap failures` their rows. It selects nothing, and runs no hook."""
    lake, branch = workspace.lake, workspace.branch
    assert branch is not None
    command = Command(0, "test", "live", ran=False)
    with exclusive(lake, progress, branch):
        if not branch.ledger.live_commands():
            catch_up_record(workspace, project)
        command = replace(command, number=branch.ledger.add_command(command, origin))
        lake.leases.take(branch.lease(command.number))
    return Running(
        workspace, Begun(branch, project, command, (), ()), Request("test", frozenset(), "", origin), progress
    )
