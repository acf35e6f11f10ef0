"""Records what one command's tests find, and on which versions."""

import uuid
from collections.abc import Iterable
from typing import Any

from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import ABSENT, Command, Mark, Measure, TestResult, TestStatus, Waiver
from dbt.wap.core.project import DataTest, Project
from dbt.wap.lake.workspace import Workspace
from dbt.wap.state.ledger import Ledger


class TestRecorder:
    __test__ = False

    def __init__(self, workspace: Workspace, ledger: Ledger, command: Command, project: Project, partial: bool) -> None:
        self._workspace = workspace
        self._ledger = ledger
        self._command = command
        self._project = project
        self._partial = partial
        self._aside = {mark.relation: mark.detail for mark in ledger.marks() if "aside" in mark.kind}
        self._read: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        self._waivers = [result for result in ledger.results() if result.waiver]
        self.tests: list[dict[str, Any]] = []  # For the history of runs.

    def test_starting(self, test_id: str) -> None:
        """Notes the versions that a test is about to read."""
        if (test := self._project.tests.get(test_id)) and test_id not in self._read:
            self._refuse_if_set_aside(test)
            self._read[test_id] = self._workspace.versions(self._project.reads(test.parents))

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
            if relation in self._ledger.builds(relation):
                continue
            ledger, aside = self._ledger, self._aside[relation]
            with self._workspace.lake.lock():
                ledger.clear_marks([relation], ["aside", "aside_reported"])
                ledger.add_marks([Mark(relation, "aside_reported", self._command.number, aside)])
            raise WapError(
                f"The staged version of {relation} was set aside as branch {aside} and was not published, so "
                f"this test would only check main's older one. Build {relation} again, then test it."
            )

    def has_staged(self, node_ids: Iterable[str]) -> bool:
        return bool(self._workspace.versions(self._project.reads(node_ids))[1])

    def data_read_by(self, node_id: str) -> tuple[str, bool]:
        """A digest of the rows behind a node, which a publish does not change, and whether any of them are staged."""
        project, storage = self._project, self._workspace.storage
        versions, staged = self._workspace.versions(project.reads([node_id]))
        nodes = [project.nodes[each] for each in project.read_nodes([node_id])]
        if any(each.kind != "ephemeral" and versions.get(each.relation or "", ABSENT) == ABSENT for each in nodes):
            return uuid.uuid4().hex, bool(staged)  # Nobody knows when it changes.
        tables = (storage.metadata(versions[name]) for name in sorted(versions))
        contents = [each.view_sql if each.is_view else each.data_snapshot_id() for each in tables]
        return sha256(repr(contents))[:32], bool(staged)

    def test_finished(
        self, test_id: str, status: TestStatus, failures: int, query: str | None = None, measure: Measure | None = None
    ) -> None:
        test = self._project.tests.get(test_id)
        # Under `--empty` and `--sample` a test sees only a part of each table.
        if test is None or test_id not in self._read or self._partial:
            return
        waiver = self.waiver_of(test.id) if status != "pass" else None
        before, _ = self._read.pop(test.id)
        if waiver is not None and status == "error":
            status = "warn"
        # If something wrote meanwhile, nobody knows which version passed.
        if status != "fail" and self._workspace.versions(before)[0] != before:
            status = "error"
        self._ledger.add_result(
            TestResult(test.id, test.definition, status, failures, before, self._command.number, waiver, measure)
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
