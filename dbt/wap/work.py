"""One command's work on its branch: what it builds and tests, up to its question to the gate."""

import threading
from collections.abc import Iterable, Mapping

from dbt.wap.branch import Branch, version_of
from dbt.wap.errors import WapError
from dbt.wap.execution import Execution
from dbt.wap.gate import Ask
from dbt.wap.names import split_name
from dbt.wap.project import DataTest, Project
from dbt.wap.publish import Outcome, inspect, publish
from dbt.wap.record import UNVERSIONED, Build, Command, CommandStatus, Mark, TestResult, TestStatus
from dbt.wap.start import Request
from dbt.wap.state.branches import now_ms
from dbt.wap.views import ViewCheck


class Work:
    def __init__(self, branch: Branch, command: Command, request: Request, project: Project) -> None:
        self.branch = branch
        self.command = command
        self.request = request
        self._project = project
        self._aside = {mark.relation: mark.detail for mark in branch.ledger.marks() if "aside" in mark.kind}
        self._read: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        self._wrote = threading.Event()

    def _versions(self, relations: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The present versions, and those of them that are staged."""
        names = {name for name in relations if not self.branch.lake.settings.is_unbranched(split_name(name)[0])}
        now, base = self.branch.pointers.get(names), self.branch.pointers.base.get(names)
        versions = {name: version_of(now.get(name)) for name in names}
        return versions, {name: versions[name] for name in names if now.get(name) != base.get(name)}

    def node_starting(self, node_id: str) -> None:
        """Notes the versions that a node or test is about to read."""
        item = self._project.tests.get(node_id) or self._project.nodes.get(node_id)
        if item is None or node_id in self._read:
            return
        if isinstance(item, DataTest):
            self._refuse_if_set_aside(item)
        self._read[node_id] = self._versions(self._project.reads(item.parents))

    def _refuse_if_set_aside(self, test: DataTest) -> None:
        for relation in sorted(self._project.relations(test.parents) & self._aside.keys()):
            ledger, aside = self.branch.ledger, self._aside[relation]
            with self.branch.lake.lock():
                ledger.clear_marks([relation], ["aside", "aside_reported"])
                ledger.add_marks([Mark(relation, "aside_reported", self.command.number, aside)])
            raise WapError(
                f"The staged version of {relation} was set aside as branch {aside} and was not published, so "
                f"this test would only check main's older one. Build {relation} again, then test it."
            )

    def before_write(self) -> None:
        if not self._wrote.is_set():
            self.branch.ledger.update_command(self.command.number, wrote=True)
            self._wrote.set()

    def statement_finished(self, node_id: str | None, execution: Execution) -> None:
        """Notes what a hook or macro filled a table from, so that rejected rows are traced into it."""
        test = self._project.tests.get(node_id or "")
        for relation in execution.written.keys() - self._project.builders.keys() - {test.stores if test else None}:
            _, staged = self._versions(execution.named & self._project.builders.keys())
            if staged:
                self._record_build(relation, None, {}, staged)

    def has_staged(self, node_ids: Iterable[str]) -> bool:
        return bool(self._versions(self._project.reads(node_ids))[1])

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
        ledger = self.branch.ledger
        with self.branch.lake.lock():
            # A view holds no rows, so nothing that it reads can linger in it.
            self._record_build(node.relation, node.id, *(({}, {}) if node.kind == "view" else (inputs, staged)))
            others = ledger.live_commands() - {self.command.number}
            ledger.clear_marks([node.relation], ["pending", "aside", "aside_reported"], spare=others)
        self._aside.pop(node.relation, None)

    def _record_build(
        self, relation: str, node_id: str | None, inputs: Mapping[str, str], staged: Mapping[str, str]
    ) -> None:
        number = self.command.number
        version = version_of(self.branch.pointers.get([relation]).get(relation))
        with self.branch.lake.lock():
            earlier = self.branch.ledger.builds(relation).get(relation)
            if earlier is not None and node_id is None:
                staged = {**earlier.staged_inputs, **staged}
            since = earlier.since if earlier else number
            self.branch.ledger.set_build(relation, Build(node_id, version, number, since, inputs, staged))

    def test_finished(self, test_id: str, status: TestStatus, failures: int) -> None:
        test = self._project.tests.get(test_id)
        # Under `--empty` and `--sample` a test sees only a part of each table.
        if test is None or test_id not in self._read or self.request.partial:
            return
        before, _ = self._read.pop(test.id)
        # If something wrote meanwhile, nobody knows which version passed.
        if status != "fail" and self._versions(before)[0] != before:
            status = "error"
        self.branch.ledger.add_result(
            TestResult(test.id, test.definition, status, failures, before, self.command.number)
        )

    def finish(self, status: CommandStatus, views: ViewCheck) -> Outcome:
        """Ends the command and asks the gate in one step, so that of two commands the later sees the earlier."""
        branch, project, command = self.branch, self._project, self.command
        tested = command.name == "build" or bool(self.request.selection & project.tests.keys())
        ask = Ask(command.number, succeeded=status == "succeeded", tested=tested)
        if ask.succeeded:
            inspect(branch, project, ask, views)  # Any Spark work is done here, and not under the lock.
        ended = {"status": status, "finished_ms": now_ms()}
        try:
            with branch.lake.lock():
                self._check_still_enrolled()
                branch.ledger.update_command(command.number, **ended)
                if branch.publishes_itself:
                    return publish(branch, project, ask, views, self.request.origin)
                branch.recover()
                return inspect(branch, project, ask, views)
        except WapError:
            # The publish failed and was rolled back, but the command did end: a retry need only publish.
            with branch.lake.lock():
                self._check_still_enrolled()
                branch.ledger.update_command(command.number, **ended)
            raise

    def _check_still_enrolled(self) -> None:
        if self.command.number not in self.branch.ledger.live_commands():
            raise WapError(
                f"This command lost its lease on branch {self.branch.name}, so others may have changed what "
                "it built. Run it again."
            )
