"""Records what one command builds, and from what."""

import threading
from collections.abc import Mapping

from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import UNVERSIONED, Build, Command
from dbt.wap.core.project import Project, quarantine_id
from dbt.wap.lake.branch import version_of
from dbt.wap.lake.workspace import Workspace
from dbt.wap.state.ledger import Ledger
from dbt.wap.write.execute import Execution


class BuildRecorder:
    def __init__(self, workspace: Workspace, ledger: Ledger, command: Command, project: Project) -> None:
        self._workspace = workspace
        self._ledger = ledger
        self._command = command
        self._project = project
        self._read: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        self._wrote = threading.Event()

    def node_starting(self, node_id: str) -> None:
        """Notes the versions that a node is about to read."""
        if (node := self._project.nodes.get(node_id)) and node_id not in self._read:
            if node.relation and node_id not in self._command.selection:
                raise WapError(f"dbt runs {node_id}, and did not say that it had selected it. Install dbt-core 1.11.")
            self._read[node_id] = self._workspace.versions(self._project.reads(node.parents))

    def before_write(self) -> None:
        if not self._wrote.is_set():
            self._ledger.update_command(self._command.number, wrote=True)
            self._wrote.set()

    def statement_finished(self, node_id: str | None, execution: Execution) -> None:
        """Notes what a hook or macro filled a table from, so that rejected rows are traced into it."""
        test = self._project.tests.get(node_id or "")
        for relation in execution.written.keys() - self._project.builders.keys() - {test.stores if test else None}:
            _, staged = self._workspace.versions(execution.named & self._project.builders.keys())
            if staged:
                self._record_build(relation, None, {}, staged)

    def node_succeeded(self, node_id: str) -> None:
        node = self._project.nodes.get(node_id)
        if node is None or node.relation is None:
            return
        versions, staged = self._read.pop(node.id, ({}, {}))
        inputs = {
            each: versions.get(self._project.nodes[each].relation or "", UNVERSIONED)
            for each in self._project.read_nodes(node.parents)
            if self._project.nodes[each].kind != "ephemeral"
        }
        staged.pop(node.relation, None)
        ledger = self._ledger
        with self._workspace.lake.lock():
            # A view holds no rows, so nothing that it reads can linger in it.
            self._record_build(node.relation, node.id, *(({}, {}) if node.kind == "view" else (inputs, staged)))
            others = ledger.live_commands() - {self._command.number}
            ledger.clear_marks([node.relation], ["pending", "aside", "aside_reported"], spare=others)
        if (quarantine := quarantine_id(node.id)) in self._project.nodes:
            self.node_succeeded(quarantine)

    def _record_build(
        self, relation: str, node_id: str | None, inputs: Mapping[str, str], staged: Mapping[str, str]
    ) -> None:
        number = self._command.number
        version = version_of(self._workspace.pointers([relation]).get(relation))
        with self._workspace.lake.lock():
            earlier = self._ledger.builds(relation).get(relation)
            if earlier is not None and node_id is None:
                staged = {**earlier.staged_inputs, **staged}
            since = earlier.since if earlier else number
            self._ledger.set_build(relation, Build(node_id, version, number, since, inputs, staged))
