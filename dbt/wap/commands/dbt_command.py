"""The whole story of a dbt command that writes or tests. Read this file first.

`start` gives it a branch. While dbt runs, what it writes and what its tests find is recorded there. `finish` runs the
tests that are still owed, asks the gate, and publishes if that opens.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dbt.wap.audit.owed import Tester, audit
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.conclusion import Conclusion, conclude
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.publish import publish, rehearse
from dbt.wap.commands.running import Running, write_history
from dbt.wap.commands.status import look_at
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import CommandStatus
from dbt.wap.core.names import Spellings
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.alerts import alert_failure, alert_on
from dbt.wap.monitor.lineage.announce import announce_error, announce_rejection
from dbt.wap.write.begin import Request, begin, choose_branch
from dbt.wap.write.take_up import left_elsewhere


def start(
    lake: Lake, request: Request, project_in: Callable[[Spellings], Project], notify: Notify, progress: Notify
) -> Running:
    with exclusive(lake, notify):
        branch = choose_branch(lake, request)
        workspace = SparkWorkspace(lake, branch, progress)
        begun = begin(
            workspace, project_in(workspace.spellings), request, lambda: look_at(lake, branch).conflicts, notify
        )
    if begun.branch.entry != branch.entry:
        workspace = SparkWorkspace(lake, begun.branch, progress)
    return Running(workspace, begun, request, progress)


def finish(lake: Lake, running: Running, status: CommandStatus, tester: Tester, notify: Notify) -> Conclusion:
    try:
        outcome = replace(_ask_the_gate(lake, running, status, tester, notify), errors=tuple(running.errors))
    except WapError as error:
        with suppress(WapError), lake.lock():  # The publish failed, but the command did end: a retry need only publish.
            running.end(status)
        alert_failure(lake, "rejected", type(error).__name__, (), str(error), notify)
        announce_error(lake, error, notify)
        raise
    write_history(lake, running, outcome, notify)
    conclusion = conclude(lake, running, outcome, notify)
    alert_on(lake, outcome, conclusion.text, failed=conclusion.failed, notify=notify)
    if conclusion.failed:
        announce_rejection(lake, outcome, conclusion.text, notify)
    return conclusion


def _ask_the_gate(lake: Lake, running: Running, status: CommandStatus, tester: Tester, notify: Notify) -> Outcome:
    workspace, project, views = running.workspace, running.project, ViewCheck(running.workspace)
    publishes = running.branch.publishes_itself(lake.settings)
    running.builds.hooks_finished(succeeded=running.hooks_succeeded(status))
    running.reusing.store()
    running.notes += running.reusing.notes(project, running.command)
    if running.branch.entry.kind == "build":
        running.notes += left_elsewhere(lake, running.branch, project, running.command)
    ask = Ask(running.command.number, succeeded=status == "succeeded")
    if ask.succeeded:  # All that needs Spark is done here, and not under the lock.
        outcome, ask = audit(workspace, project, ask, views, tester if publishes else None)
        if running.runs_owed_tests(outcome):
            ask = running.run_owed(outcome, ask, views, tester)
    # The command ends and asks in one step, so that of two commands the later sees the earlier.
    if publishes:
        ask = replace(ask, ends=status)
        return publish(workspace, project, ask, views, running.request.origin, notify, lambda: running.end(status))
    with lake.lock():
        running.end(status)
        lake.branches.recover(running.branch)
    return rehearse(workspace, project, ask, views)
