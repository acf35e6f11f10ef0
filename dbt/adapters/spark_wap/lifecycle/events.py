"""Turns the events of one dbt command into calls of the engine."""

import sys
import threading
from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.failure import NotPublished, could_not_run, failed_publish
from dbt.adapters.spark_wap.dbt_internals.invocation import Event, Invocation
from dbt.adapters.spark_wap.lifecycle import run_results
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.lifecycle.nodes import NodeEvents
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.adapters.spark_wap.project.preflight import refuse_impossible
from dbt.wap.audit.owed import Tester
from dbt.wap.commands import dbt_command
from dbt.wap.commands.conclusion import Conclusion
from dbt.wap.core.author import current_origin
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import UnknownOutcomeError, WapError
from dbt.wap.core.evidence import CommandStatus
from dbt.wap.core.pointers import Changes
from dbt.wap.core.project import Project
from dbt.wap.core.words import some
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace, start_spark
from dbt.wap.lake.storage_check import needs_probe, probe_storage
from dbt.wap.write.begin import Request, open_for_reading

_REUSING = ("build", "seed", "run", "snapshot", "test")
_GATED = (*_REUSING, "clone", "run-operation")
_SHAPING = ("vars", "full-refresh", "event-time-start", "event-time-end")
_READING = ("show", "compile", "generate")
# While it is set, a command builds on a throw-away branch. This is given what it built, and whether it succeeded.
TRIAL: ContextVar[Callable[[SparkWorkspace, Project, Collection[str], bool], None] | None] = ContextVar(
    "trial", default=None
)


class Lifecycle:
    def __init__(self, context: CommandContext, invocation: Invocation, tester: Tester) -> None:
        self._tester = tester
        self._context = context
        self._invocation = invocation
        self._nodes = NodeEvents(context, invocation)
        self._selection: frozenset[str] = frozenset()
        self._journal_stopped = False
        self._unrecorded: str | None = None
        self._results_file: Path | None = None
        self._nodes_succeeded: bool | None = None
        self._hook_failed = False
        self._found = Changes()  # What was staged when a command that only reads began.
        self._starting = threading.Lock()  # The first node takes it for good.
        self.is_live = True
        self.node_starting = self._nodes.starting
        self._trial = TRIAL.get()
        context.opener, context.is_full_refresh = self._open, bool(invocation.option("full_refresh"))
        invocation.listen(self._on_event, self._on_close)
        reuses = context.settings.reuse and context.settings.wap and not context.is_full_refresh
        self._may_do_without_spark = reuses and invocation.command in _REUSING
        if invocation.command in (*_GATED, "show") and not self._may_do_without_spark:
            start_spark(context.settings, messages.info, wait=False)

    def _open(self, lake: Lake) -> SparkWorkspace:
        context, command = self._context, self._invocation.command
        if not lake.settings.wap or command in _READING:
            branch = open_for_reading(lake) if lake.settings.wap else None
            self._found = branch.changes() if branch else Changes()
            return SparkWorkspace(lake, branch, messages.info)
        if command in _GATED:
            refuse_impossible(context.require_manifest(), context.credentials, lake, self._selection)
        if command not in _GATED or self._trial or (self._invocation.is_partial and not lake.settings.branch):
            return SparkWorkspace(lake, lake.branches.open_scratch(), messages.info)  # What it writes is discarded.
        if command != "test" and self._selection and lake.receipts.are_none():
            start_spark(context.settings, messages.info, wait=True)
        project_in = partial(project_of, context.manifest, context.config)
        context.running = dbt_command.start(lake, self._request(), project_in, messages.warning, messages.info)
        context.project = context.running.project
        messages.info(f"Working on branch {context.running.branch.name}")
        return context.running.workspace

    def _request(self) -> Request:
        invocation = self._invocation
        macro = (invocation.option("macro"), invocation.option("args"))
        return Request(
            name=invocation.command,
            selection=self._selection,
            signature=digest(invocation.command, sorted(self._selection), macro),
            origin=current_origin(self._context.settings.root, invocation.id),
            retries=invocation.retried.invocation_id if invocation.retried else None,
            half_built=invocation.retried.half_built if invocation.retried else frozenset(),
            follows=invocation.followed,
            partial=invocation.is_partial,
            flags=[f"--{name}" for name in _SHAPING if invocation.option(name.replace("-", "_"))],
            attended=sys.stdin is not None and sys.stdin.isatty(),
        )

    def _on_event(self, event: Event) -> None:
        if not self.is_live:
            return
        if event.kind == "selected" and self._invocation.command in _GATED:
            self._selection = self._invocation.selection()
            with messages.user_errors():
                self._get_ready()
        elif event.kind == "node started":
            self._end_start_hooks()
            self._nodes.started(event.subject)
        elif event.kind == "node finished":
            try:
                self._nodes.finished(event.subject, event.status, event.failures)
            except Exception as error:  # Raised from here, it would leave dbt waiting for the node for ever.
                self._unrecorded = f"The result of {event.subject} could not be recorded. {error}"
        elif event.kind == "hook finished":
            self._hook_failed |= not event.succeeded
        elif event.kind == "nodes finished":
            self._nodes_succeeded = event.succeeded
        elif event.kind == "results written":
            self._results_file = Path(event.subject)
        elif event.kind == "completed":
            self._complete(event.succeeded)

    def _end_start_hooks(self) -> None:
        """Called from each node's thread, where an error would leave dbt waiting for ever."""
        if self._starting.acquire(blocking=False) and (running := self._context.running):
            try:
                running.builds.hooks_finished(succeeded=not self._hook_failed)
            except WapError as error:
                self._unrecorded = f"The hooks could not be recorded. {error}"

    def _get_ready(self) -> None:
        writes = self._invocation.command != "test"  # Tests may all be answered without Spark.
        is_needed = not self._may_do_without_spark or self._context.settings.server.is_remote
        if writes and is_needed:  # A Spark that cannot start leaves no branch.
            start_spark(self._context.settings, messages.info, wait=True)
        try:
            workspace = self._context.workspace()
        except UnknownOutcomeError:
            self._journal_stopped = True
            raise
        if writes and workspace.branch is not None and needs_probe(workspace):
            workspace.sessions.check = partial(probe_storage, workspace)
            if is_needed or workspace.lake.receipts.are_none():
                workspace.sessions.shared()

    def _status(self, success: bool) -> CommandStatus:
        if self._invocation.command == "run-operation":
            return "succeeded" if success else "failed"
        if self._hook_failed:
            return "hook_failed"
        if self._nodes_succeeded is False:
            return "failed"
        return "succeeded" if success and self._nodes_succeeded else "interrupted"

    def _complete(self, success: bool) -> None:
        context = self._context
        unstarted = context.opened and context.opened.sessions.failure
        try:
            conclusion = self._conclude(success)
            if self._results_file is not None and context.opened is not None:
                failure = conclusion.text if conclusion.failed and success else None
                project = context.settings.project
                run_results.complete(self._results_file, context.opened.name, context.facts, project, failure)
        finally:
            self._end()
        if conclusion.text:
            messages.info("")
            log = messages.error if conclusion.failed else messages.success if conclusion.published else messages.info
            log(conclusion.text)
        if unstarted and not success and self._invocation.command != "test":  # As if it had been started first.
            raise could_not_run(unstarted)
        if conclusion.failed and success:
            raise failed_publish(run_results.publish_row_id(context.settings.project), conclusion.text)

    def _conclude(self, success: bool) -> Conclusion:
        context, is_gated = self._context, self._invocation.command in _GATED
        try:
            if self._unrecorded is not None:  # The command stays live in the record, and so counts as interrupted.
                raise WapError(f"{self._unrecorded}\nRun the command again.")
            if is_gated and success:
                context.workspace()  # A command that found nothing to do still asks the gate.
            if context.opened is None:
                return Conclusion(("Nothing was run." + " Main is unchanged." * (not self._journal_stopped)) * is_gated)
            if self._trial:
                project = project_of(context.manifest, context.config, context.opened.spellings)
                self._trial(context.opened, project, self._selection, success)
            if context.running is None:
                return Conclusion(_whereabouts(context.opened.branch, self._invocation.command, self._found))
            return dbt_command.finish(
                context.opened.lake, context.running, self._status(success), self._tester, messages.warning
            )
        except UnknownOutcomeError as error:
            return Conclusion(str(error), failed=True)
        except WapError as error:
            return Conclusion(f"Not published. Main is unchanged.\n{error}", failed=True)

    def _on_close(self) -> None:
        was_working = self.is_live and self._context.running is not None
        self._end()
        if was_working:
            text = "Not published: dbt never reported the end of this command. Main is unchanged."
            messages.error(text)
            raise NotPublished(text)

    def _end(self) -> None:
        self.is_live, self._context.opener = False, self._context.outside_a_command
        self._context.close()


def _whereabouts(branch: Branch | None, command: str, found: Changes) -> str:
    """The last line of a command that does not ask the gate."""
    if command == "debug":
        return ""
    if branch is None:
        return "Worked on main itself, without an audit (`wap: false`)."
    if command == "freshness":
        return "Read main."
    if branch.entry.kind == "scratch":
        return "Built on a throw-away branch, as the data is empty or sampled. Main is unchanged."
    staged = branch.changes().relations
    if written := [name for name, each in staged.items() if each != found.relations.get(name)]:
        return (
            f"{some(written)} changed on branch {branch.name} during this command, and will be published with it. "
            f"Main is unchanged. See: dbt-wap status {branch.name}"
        )
    return f"Read branch {branch.name}." if staged else "Read main: nothing is staged."
