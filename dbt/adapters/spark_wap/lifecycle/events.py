"""Follows one dbt command from its start to its last event, and gives it a branch to work on."""

import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dbt.flags import get_flags

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.invocation import Invocation, NotPublished
from dbt.adapters.spark_wap.lifecycle import run_results
from dbt.adapters.spark_wap.lifecycle.conclusion import Conclusion, conclude
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.adapters.spark_wap.project.preflight import refuse_impossible
from dbt.wap.commands.dbt_command import Work
from dbt.wap.commands.exclusive import settled
from dbt.wap.core.author import current_origin
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import UnknownOutcomeError, WapError
from dbt.wap.core.evidence import CommandStatus
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.branches import open_scratch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import Site, start_spark
from dbt.wap.lake.storage_check import needs_probe, probe_storage
from dbt.wap.lake.workspace import Workspace
from dbt.wap.monitor.writes import Figures
from dbt.wap.write.begin import Request, choose_branch, enrol, open_for_reading

_GATED = ("build", "seed", "run", "snapshot", "clone", "run-operation", "test")
_READING = ("show", "compile", "generate")


class Lifecycle:
    def __init__(self, config: Any) -> None:
        """`config` is dbt's runtime configuration, or only the profile under `dbt debug`."""
        self.credentials: SparkWapCredentials = config.credentials
        self.root = Path(getattr(config, "project_root", None) or get_flags().PROJECT_DIR or ".").absolute()
        self.manifest: Any = None
        self.work: Work | None = None
        self.facts: dict[str, NodeFacts] = defaultdict(NodeFacts)
        self._invocation = invocation = Invocation.current(config)
        self.settings = self.credentials.settings(
            self.root,
            getattr(config, "project_name", ""),
            config.target_name,
            Path(getattr(config, "log_path", None) or "logs"),
            invocation.locating_flags if invocation else "",
        )
        self._lock = threading.RLock()
        self._lake: Lake | None = None
        self._site: Site | None = None
        self._selection: frozenset[str] = frozenset()
        self._depth: Counter[str] = Counter()
        self._severities: dict[str, tuple[Any, str]] = {}
        self._journal_stopped = False
        self._unrecorded: str | None = None
        self._results_file: Path | None = None
        self._nodes_succeeded: bool | None = None
        self._hook_failed = False
        self._retried = None
        if invocation is not None:
            self._retried = invocation.retried(self.root, getattr(config, "target_path", "target"))
            invocation.listen(self._on_event, self._on_close)
            if invocation.command in (*_GATED, "show"):
                start_spark(self.settings, messages.info, wait=False)

    @property
    def in_command(self) -> bool:
        return self._invocation is not None

    def site(self) -> Site:
        """Where this command works. The first call opens the branch."""
        with self._lock:
            if self._site is None:
                self._lake = self._lake or Lake(self.settings)
                self._site = Site(Workspace(self._lake, self._open(self._lake)), messages.info)
            return self._site

    def _open(self, lake: Lake) -> Branch | None:
        invocation, named = self._invocation, self.settings.branch
        if not self.settings.wap or (invocation is None and not named):
            return None
        if invocation is None or invocation.command in _READING:
            return open_for_reading(lake)
        partial = bool(invocation.option("empty") or invocation.option("sample"))
        if invocation.command not in _GATED:  # It reads main, and whatever its hooks write is let go.
            return open_scratch(lake)
        if not hasattr(self.manifest, "nodes"):
            raise WapError(
                "dbt has not given the adapter its manifest, so nothing can be audited. Install dbt-core 1.11."
            )
        refuse_impossible(self.manifest, self.credentials, lake, self._selection)
        if partial and not named:
            return open_scratch(lake)
        macro = (invocation.option("macro"), invocation.option("args"))
        request = Request(
            name=invocation.command,
            selection=self._selection,
            signature=digest(invocation.command, sorted(self._selection), macro),
            origin=current_origin(self.root, invocation.id),
            retries=self._retried.invocation_id if self._retried else None,
            partial=partial,
            has_vars=bool(invocation.option("vars")),
            attended=sys.stdin is not None and sys.stdin.isatty(),
        )
        with settled(lake, messages.warning):
            branch = choose_branch(lake, request, messages.warning)
            project = project_of(self.manifest, self.credentials, Workspace(lake, branch).spellings)
            branch, command = enrol(branch, project, request, messages.warning)
            self.work = Work(branch, command, request, branch.project() | project)
        messages.info(f"Working on branch {branch.name}")
        return branch

    def _on_event(self, name: str, data: Any) -> None:
        if self._invocation is None:
            return
        if name == "ConcurrencyLine" and self._invocation.command in _GATED:
            self._selection = self._retried.selection if self._retried else self._invocation.selection()
            with messages.user_errors():
                self._get_ready()
        elif name == "NodeStart":
            self._depth[data.node_info.unique_id] += 1
        elif name == "NodeFinished":
            try:
                self._node_finished(data.node_info.unique_id, data.run_result)
            except Exception as error:  # Raised from here, it would leave dbt waiting for the node for ever.
                self._unrecorded = f"The result of {data.node_info.node_name} could not be recorded. {error}"
        elif name == "LogHookEndLine":
            self._hook_failed |= data.status == "error"
        elif name == "EndRunResult":
            self._nodes_succeeded = data.success
        elif name == "ArtifactWritten" and Path(data.artifact_path).name == "run_results.json":
            self._results_file = Path(data.artifact_path)
        elif name == "CommandCompleted":
            self._complete(self._invocation, data.success)

    def _get_ready(self) -> None:
        assert self._invocation is not None
        writes = self._invocation.command != "test"  # Tests may all be answered without Spark.
        if writes:
            start_spark(self.settings, messages.info, wait=True)  # A Spark that cannot start leaves no branch.
        try:
            site = self.site()
        except UnknownOutcomeError:
            self._journal_stopped = True
            raise
        if writes and site.workspace.branch is not None and needs_probe(site):
            probe_storage(site)

    def node_starting(self, node_id: str, node: Any) -> None:
        if self.work is None:
            return
        self.work.node_starting(node_id)
        if self.work.waiver_of(node_id) and node_id not in self._severities:
            self._severities[node_id] = (node.config, node.config.severity)
            node.config.severity = "warn"

    def _node_finished(self, node_id: str, result: Any) -> None:
        # Each batch of a microbatch model starts and finishes inside the model's own events.
        self._depth[node_id] -= 1
        if node_id in self._severities:  # A program may use the manifest again.
            config, severity = self._severities.pop(node_id)
            config.severity = severity
        if self._depth[node_id] > 0:
            return
        facts = self.facts[node_id]
        if facts.figures is not None and result.status in ("success", "partial success"):
            self._report_write(node_id, facts.figures, facts.advice)
        if self.work is None:
            return
        if result.status in ("error", "partial success") and node_id in self.manifest.nodes:
            self.work.errors.append(self.manifest.nodes[node_id].name)
        if result.status == "success":
            self.work.node_succeeded(node_id)
        elif result.status in ("pass", "warn", "fail", "error") and self._tested_the_branch(node_id):
            query = getattr(self.manifest.nodes.get(node_id), "compiled_code", None)
            self.work.test_finished(node_id, result.status, result.num_failures, query, facts.measure)

    def _report_write(self, node_id: str, figures: Figures, advice: Sequence[str]) -> None:
        name = self.manifest.nodes[node_id].name
        messages.info(f"  {name}: {figures}")
        for each in advice:  # Not a warning, which `--warn-error` would make a failure.
            messages.info(f"  Advice for {name}: {each}")
        if self.work is not None and (relation := self.work.relation_of(node_id)):
            self.work.branch.lake.metrics.add_write(relation, self.work.command.number, vars(figures), advice)

    def _tested_the_branch(self, test_id: str) -> bool:
        """`--favor-state` points a test at another environment's relation, even if one is staged here."""
        invocation, test = self._invocation, self.manifest.nodes.get(test_id)
        if invocation is None or test is None or not (invocation.option("defer") and invocation.option("favor_state")):
            return True
        assert self.work is not None
        parents = (self.manifest.nodes.get(each) for each in test.depends_on.nodes if each not in self._selection)
        deferred = [parent.unique_id for parent in parents if getattr(parent, "defer_relation", None)]
        return not self.work.has_staged(deferred)

    def _status(self, invocation: Invocation, success: bool) -> CommandStatus:
        if invocation.command == "run-operation":
            return "succeeded" if success else "failed"
        if self._hook_failed:
            return "hook_failed"
        if self._nodes_succeeded is False:
            return "failed"
        return "succeeded" if success and self._nodes_succeeded else "interrupted"

    def _complete(self, invocation: Invocation, success: bool) -> None:
        try:
            conclusion = self._conclude(invocation, success)
            if self._results_file is not None and self._site is not None:
                failure = conclusion.text if conclusion.failed and success else None
                run_results.complete(
                    self._results_file, self._site.workspace.name, self.facts, self.settings.project, failure
                )
        finally:
            self._end()
        conclusion.log()
        if conclusion.failed and success:
            raise NotPublished(conclusion.text)

    def _conclude(self, invocation: Invocation, success: bool) -> Conclusion:
        try:
            if self._unrecorded is not None:  # The command stays live in the record, and so counts as interrupted.
                raise WapError(f"{self._unrecorded}\nRun the command again.")
            if invocation.command in _GATED and success:
                self.site()  # A command that found nothing to do still asks the gate.
            if self._site is None:
                if invocation.command not in _GATED:
                    return Conclusion("")
                return Conclusion("Nothing was run." + " Main is unchanged." * (not self._journal_stopped))
            return conclude(self._site, self.work, invocation.command, self._status(invocation, success))
        except UnknownOutcomeError as error:
            return Conclusion(str(error), failed=True)
        except WapError as error:
            return Conclusion(f"Not published. Main is unchanged.\n{error}", failed=True)

    def _on_close(self) -> None:
        if self._invocation is None:
            return
        was_working = self.work is not None
        self._end()
        if was_working:
            text = "Not published: dbt never reported the end of this command. Main is unchanged."
            messages.error(text)
            raise NotPublished(text)

    def _end(self) -> None:
        self._invocation, self.work = None, None
        self.close()

    def close(self) -> None:
        """Does nothing during a command, since dbt cleans up its connections several times on the way."""
        with self._lock:
            if self._invocation is not None:
                return
            site, lake, self._site, self._lake = self._site, self._lake, None, None
            try:
                if site is not None:
                    site.sessions.close()
                    branch = site.workspace.branch
                    if branch is not None and branch.entry.kind == "scratch":
                        branch.lake.close_branch(branch, "dropped")
            finally:
                if lake is not None:
                    lake.close()
