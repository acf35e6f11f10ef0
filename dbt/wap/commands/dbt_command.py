"""One command's work on its branch: what it builds and tests, up to its question to the gate."""

import contextlib
import hashlib
import threading
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from dbt.wap.audit.assess import inspect
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.publish import publish
from dbt.wap.commands.tidy import tidy
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import (
    ABSENT,
    UNVERSIONED,
    Build,
    Command,
    CommandStatus,
    Mark,
    Measure,
    TestResult,
    TestStatus,
    Waiver,
)
from dbt.wap.core.project import DataTest, Project, quarantine_id
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.explain import headline, reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake import checkpoints
from dbt.wap.lake.branch import Branch, version_of
from dbt.wap.write.begin import Request
from dbt.wap.write.execute import Execution


class Work:
    def __init__(self, branch: Branch, command: Command, request: Request, project: Project) -> None:
        self.branch = branch
        self.command = command
        self.request = request
        self._project = project
        self._aside = {mark.relation: mark.detail for mark in branch.ledger.marks() if "aside" in mark.kind}
        self._read: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        self._wrote = threading.Event()
        self._waivers = [result for result in branch.ledger.results() if result.waiver]
        self.errors: list[str] = []
        self.tests: list[dict[str, Any]] = []  # For the history of runs.

    def node_starting(self, node_id: str) -> None:
        """Notes the versions that a node or test is about to read."""
        item = self._project.tests.get(node_id) or self._project.nodes.get(node_id)
        if item is None or node_id in self._read:
            return
        if isinstance(item, DataTest):
            self._refuse_if_set_aside(item)
        self._read[node_id] = self.branch.versions(self._project.reads(item.parents))

    def waiver_of(self, test_id: str) -> Waiver | None:
        """The waiver that covers the versions which this test has started on, if there is one."""
        test = self._project.tests.get(test_id)
        if test is None or test_id not in self._read:
            return None
        wanted = (test.id, test.definition, self._read[test_id][0])
        return next(
            (each.waiver for each in self._waivers if (each.test_id, each.definition, each.reads) == wanted), None
        )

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
            _, staged = self.branch.versions(execution.named & self._project.builders.keys())
            if staged:
                self._record_build(relation, None, {}, staged)

    def has_staged(self, node_ids: Iterable[str]) -> bool:
        return bool(self.branch.versions(self._project.reads(node_ids))[1])

    def data_read_by(self, node_id: str) -> tuple[str, bool]:
        """A digest of the rows behind a node, which a publish does not change, and whether any of them are staged."""
        project, storage = self._project, self.branch.lake.storage
        versions, staged = self.branch.versions(project.reads([node_id]))
        nodes = [project.nodes[each] for each in project.read_nodes([node_id])]
        if any(each.kind != "ephemeral" and versions.get(each.relation or "", ABSENT) == ABSENT for each in nodes):
            return uuid.uuid4().hex, bool(staged)  # Nobody knows when it changes.
        tables = (storage.metadata(versions[name]) for name in sorted(versions))
        contents = [each.view_sql if each.is_view else each.data_snapshot_id() for each in tables]
        return hashlib.sha256(repr(contents).encode()).hexdigest()[:32], bool(staged)

    def relation_of(self, node_id: str) -> str | None:
        return next(iter(self._project.relations([node_id])), None)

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
        if (quarantine := quarantine_id(node.id)) in self._project.nodes:
            self.node_succeeded(quarantine)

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

    def test_finished(
        self, test_id: str, status: TestStatus, failures: int, query: str | None = None, measure: Measure | None = None
    ) -> None:
        test = self._project.tests.get(test_id)
        # Under `--empty` and `--sample` a test sees only a part of each table.
        if test is None or test_id not in self._read or self.request.partial:
            return
        waiver = self.waiver_of(test.id) if status != "pass" else None
        before, _ = self._read.pop(test.id)
        if waiver is not None and status == "error":
            status = "warn"
        # If something wrote meanwhile, nobody knows which version passed.
        if status != "fail" and self.branch.versions(before)[0] != before:
            status = "error"
        self.branch.ledger.add_result(
            TestResult(test.id, test.definition, status, failures, before, self.command.number, waiver, measure)
        )
        details = {} if status == "pass" else {"query": query, "reads": before, "waiver": waiver}
        self.tests.append(
            {
                "id": test.id,
                "name": test.name,
                "status": status,
                "failures": failures,
                **details,
                **({"measure": measure} if measure else {}),
            }
        )

    def finish(self, status: CommandStatus, views: ViewCheck, notify: Notify) -> Outcome:
        """Ends the command and asks the gate in one step, so that of two commands the later sees the earlier."""
        branch, project, command = self.branch, self._project, self.command
        tested = command.name == "build" or bool(self.request.selection & project.tests.keys())
        ask = Ask(command.number, succeeded=status == "succeeded", tested=tested)
        if ask.succeeded:
            inspect(branch, project, ask, views)  # Any Spark work is done here, and not under the lock.

        def end() -> None:
            if command.number not in branch.ledger.live_commands():
                raise WapError(
                    f"This command lost its lease on branch {branch.name}, so others may have changed what "
                    "it built. Run it again."
                )
            branch.ledger.update_command(command.number, status=status, finished_ms=now_ms())

        try:
            if branch.publishes_itself:
                outcome = publish(branch, project, ask, views, self.request.origin, notify, first=end)
            else:
                with branch.lake.lock():
                    end()
                    branch.recover()
                    outcome = inspect(branch, project, ask, views)
        except WapError:
            # The publish failed, but the command did end: a retry need only publish.
            with contextlib.suppress(WapError), branch.lake.lock():
                end()
            raise
        outcome = replace(outcome, errors=tuple(self.errors))
        try:
            self._write_history(outcome)
        except WapError as error:  # What has been decided stands.
            notify(f"This run could not be added to the history. {error}")
        return outcome

    def _write_history(self, outcome: Outcome) -> None:
        lake = self.branch.lake
        document = {
            "changes": outcome.changes.to_json(),
            "reasons": [asdict(reason) for reason in reasons(outcome)],
            "tests": self.tests,
        }
        words = "" if outcome.verdict.is_open and not outcome.conflicts else headline(outcome)
        with lake.lock():
            lake.runs.add(self.command.number, outcome.state, words, outcome.publication, document)
            if self.command.writes and not outcome.released and lake.register.get(self.branch.entry.id):
                checkpoints.mark(self.branch, f"dbt {self.command.name}")
            tidy(lake)
