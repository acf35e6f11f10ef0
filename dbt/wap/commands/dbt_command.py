"""The whole story of a dbt command that writes or tests. Read this file first.

`start` gives it a branch. While dbt runs, its writes and test results are recorded there. `finish` asks the gate,
and publishes if that opens.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dbt.wap.audit.assess import assess
from dbt.wap.audit.results import TestRecorder
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.conclusion import Conclusion, conclude
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.publish import publish
from dbt.wap.commands.running import Running, write_history
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import CommandStatus
from dbt.wap.core.names import Spellings
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.workspace import Workspace
from dbt.wap.monitor.alerts import alert_failure, alert_on
from dbt.wap.write import begin
from dbt.wap.write.begin import Request
from dbt.wap.write.builds import BuildRecorder


def start(
    lake: Lake, request: Request, project_in: Callable[[Spellings], Project], notify: Notify, progress: Notify
) -> Running:
    with exclusive(lake, notify):
        branch = begin.choose_branch(lake, request, notify)
        current = project_in(Workspace(lake, branch).spellings)
        branch, command, project = begin.enrol(lake, branch, current, request, notify)
    workspace = SparkWorkspace(lake, branch, progress)
    builds = BuildRecorder(workspace, branch.ledger, command, project)
    tests = TestRecorder(workspace, branch.ledger, command, project, request.partial)
    return Running(workspace, branch, command, request, project, builds, tests, lake.metrics)


def finish(lake: Lake, running: Running, status: CommandStatus, notify: Notify) -> Conclusion:
    try:
        outcome = replace(_ask_the_gate(lake, running, status, notify), errors=tuple(running.errors))
    except WapError as error:
        with suppress(WapError), lake.lock():  # The publish failed, but the command did end: a retry need only publish.
            running.end(status)
        alert_failure(lake, "rejected", type(error).__name__, (), str(error), notify)
        raise
    write_history(lake, running, outcome, notify)
    conclusion = conclude(lake, running, outcome, notify)
    alert_on(lake, outcome, conclusion.text, failed=conclusion.failed, notify=notify)
    return conclusion


def _ask_the_gate(lake: Lake, running: Running, status: CommandStatus, notify: Notify) -> Outcome:
    branch, project, command, views = running.branch, running.project, running.command, ViewCheck(running.workspace)
    tested = command.name == "build" or bool(running.request.selection & project.tests.keys())
    ask = Ask(command.number, succeeded=status == "succeeded", tested=tested)
    if ask.succeeded:
        assess(lake.storage, branch, project, ask, views)  # Any Spark work is done here, and not under the lock.
    # The command ends and asks in one step, so that of two commands the later sees the earlier.
    if branch.publishes_itself(lake.settings):
        return publish(lake, branch, project, ask, views, running.request.origin, notify, lambda: running.end(status))
    with lake.lock():
        running.end(status)
        return assess(lake.storage, lake.branches.recover(branch), project, ask, views)
