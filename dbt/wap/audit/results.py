"""Records what one command's tests find, and on which versions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dbt.wap.core.digest import digest
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import UNVERSIONED, Mark, Measure, TestResult, TestStatus, Version, Waiver
from dbt.wap.core.project import DataTest, Project
from dbt.wap.core.statements import Statement
from dbt.wap.lake.versions import Versions, is_file
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.session import Activity


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    status: TestStatus
    failures: int = 0
    query: str | None = None  # Its compiled SQL.
    measure: Measure | None = None
    activity: Sequence[Activity | None] = ()  # Of each statement that it sent to Spark.
    message: str = ""  # Why it could not run.


class TestRecorder:
    __test__ = False

    def __init__(
        self, workspace: Workspace, versions: Versions, project: Project, command: int, *, sampled: bool = False
    ) -> None:
        assert workspace.branch is not None
        self._workspace, self._ledger = workspace, workspace.branch.ledger
        self._versions = versions
        self._project = project
        self._command = command
        self._sampled = sampled
        self._has_aside = bool(self._ledger.marks("aside", "aside_reported"))
        self._waivers = [result for result in self._ledger.results(passes=False) if result.waiver]
        self._started: dict[str, dict[str, Version]] = {}
        self.history: list[dict[str, Any]] = []

    def starting(self, test_id: str) -> None:
        """Notes the versions that a test is about to read."""
        if (test := self._project.tests.get(test_id)) and test_id not in self._started:
            self._refuse_if_set_aside(test)
            self._started[test_id] = self._versions.of(self._project.names(test.parents))

    def _refuse_if_set_aside(self, test: DataTest) -> None:
        relations = self._project.relations(test.parents)
        for mark in self._ledger.marks("aside", "aside_reported") if self._has_aside else ():
            if mark.relation in relations:
                with self._workspace.lake.lock():
                    self._ledger.clear_marks([mark.relation], ["aside", "aside_reported"])
                    self._ledger.add_marks([Mark(mark.relation, "aside_reported", self._command, mark.detail)])
                raise WapError(
                    f"The staged version of {mark.relation} was set aside as branch {mark.detail} and was not "
                    "published, so this test would only check main's older one. "
                    f"Build {mark.relation} again, then test it."
                )

    def is_waived(self, test_id: str) -> bool:
        """Whether a waiver covers the versions that this test has started on."""
        return (
            test_id in self._started and self._waiver(self._project.tests[test_id], self._started[test_id]) is not None
        )

    def _waiver(self, test: DataTest, reads: Mapping[str, Version]) -> Waiver | None:
        for each in self._waivers:
            same = all(
                name in each.reads
                and (each.reads[name].data == version.data or each.reads[name][:2] == (version.location, ""))
                for name, version in reads.items()
            )
            if same and (each.test.id, each.test.definition) == (test.id, test.definition):
                return each.waiver
        return None

    def has_staged(self, node_ids: Iterable[str]) -> bool:
        return any(each.is_new for each in self._versions.of(self._project.names(node_ids)).values())

    def finished(self, test_id: str, run: TestRun) -> None:
        before = self._started.pop(test_id, None)
        if before is None or self._sampled:  # Under `--empty` and `--sample` a test sees only a part of each table.
            return
        test = self._project.tests[test_id]
        reads = self.really_read(test, before, run)
        # If something wrote meanwhile, nobody knows which version passed.
        now = self._versions.of(before)
        has_moved = any(
            now.get(name, each).location != each.location or reads[name].location != each.location
            for name, each in before.items()
        )
        self.add(test, replace(run, status="error") if has_moved and run.status != "fail" else run, reads)

    def really_read(self, test: DataTest, expected: Mapping[str, Version], run: TestRun) -> dict[str, Version]:
        """With what it names in its SQL, and dbt does not know of."""
        reads = dict(expected)
        for activity in run.activity:
            if activity is not None:
                reads |= dict(self._versions.seen(activity))
        if run.query and (None in run.activity or not run.activity):
            named = self._versions.of(self._workspace.relations_in(Statement(run.query)) - reads.keys())
            reads |= {name: each for name, each in named.items() if is_file(each.location) and name not in reads}
        return {name: each for name, each in reads.items() if name != test.stores}

    def add(
        self,
        test: DataTest,
        run: TestRun,
        reads: Mapping[str, Version],
        asked: Collection[str] = (),
        earlier: Collection[str] = (),
    ) -> None:
        """For a run that the gate `asked` for on some versions, `earlier` are those of them that have been replaced."""
        waiver = self._waiver(test, reads)
        status: TestStatus = "warn" if waiver and (run.status != "pass" or run.failures) else run.status
        rejects = frozenset(earlier if status == "error" else ())
        if status == "fail":
            rejects = self._blamed(test, reads, earlier)
        siblings = (
            frozenset(each.id for each in self._project.tests.values() if each.family == test.family)
            if rejects and test.family
            else frozenset()
        )
        found = test, digest(run.query), status, run.failures, reads, self._command, rejects, siblings
        result = TestResult(*found, waiver=waiver if status != "pass" else None, measure=run.measure)
        result = replace(result, asked=frozenset(asked if test.compares else ()))
        self._ledger.add_result(result)
        if status == "fail":
            self._versions.failures.append(result)
            self._share(result)
        locations = {name: each.location for name, each in reads.items() if each.location != UNVERSIONED}
        details = {} if status == "pass" else {"query": run.query, "reads": locations, "waiver": result.waiver}
        measured = {"measure": run.measure} if run.measure else {}
        self.history.append(
            {"id": test.id, "name": test.name, "status": status, "failures": run.failures, **details, **measured}
        )

    def _blamed(self, test: DataTest, reads: Mapping[str, Version], earlier: Collection[str]) -> frozenset[str]:
        """A run for replaced versions blames those, and not a partner that is still there, which has its own run."""
        inputs = self._project.names(test.parents)
        declared = self._versions.shown(inputs, {name: each.location for name, each in reads.items()})
        sides = {name: {name, *declared.behind(name)} for name in inputs}
        asked = {name for name, side in sides.items() if not side.isdisjoint(earlier)}
        suspects = inputs
        if asked:
            now = self._versions.of(inputs)
            suspects = asked | {name for name in inputs if not reads[name].is_met_by(now.get(name))}
        judged = asked | (self._project.subjects(test) & suspects) | (reads.keys() - declared.locations.keys())
        within = {each for name in suspects for each in sides[name]}
        return frozenset(name for name, each in reads.items() if name in judged or (each.is_new and name in within))

    def _share(self, failure: TestResult) -> None:
        """A build takes up staged versions, so other branches may hold the very rows that were rejected here."""
        lake, own = self._workspace.lake, self._workspace.branch
        rejected = {
            name: each.location for name, each in failure.reads.items() if name in failure.rejects and each.is_new
        }
        if rejected and own is not None and own.entry.kind != "named":
            with lake.lock():
                for other in (lake.branches.at(each) for each in lake.register.surely_own() if each.id != own.entry.id):
                    if other.ledger.has_written(rejected):
                        other.ledger.add_result(failure)
