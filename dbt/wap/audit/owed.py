"""Runs the tests that the gate requires and dbt did not select."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from dbt.wap.audit.assess import assess
from dbt.wap.audit.results import TestRecorder, TestRun
from dbt.wap.audit.views import ViewCheck
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import ABSENT, UNVERSIONED, Version
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.core.project import DataTest, Given, Project
from dbt.wap.core.words import count, some
from dbt.wap.gate.decide import Ask, Verdict
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.required import Requirement
from dbt.wap.gate.rounds import partners
from dbt.wap.lake.at_versions import pinned, pointer_at
from dbt.wap.lake.branch import version_of
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.versions import Versions, is_readable
from dbt.wap.lake.workspace import Workspace


class Tester(Protocol):
    """The way to the project's tests. `given` is for the ephemeral models that a test reads."""

    def compile(self, test_id: str, given: Given) -> str | None:
        """Its SQL as it would run now. None if it cannot be had here, as without the `--vars` that it ran with."""

    def run(self, test_id: str, given: Given, workspace: SparkWorkspace) -> TestRun: ...


def is_up_to_tests(verdict: Verdict) -> bool:
    """Whether running more tests could open the gate. Those that the user left out are theirs to run."""
    is_stuck = verdict.command_failed or verdict.running or verdict.unfinished or verdict.broken_views
    causes = {fault.cause for fault in verdict.blocked.values()} - {"rejected", "repaired", "untestable"}
    return not (is_stuck or causes or any(each.left_out and not each.is_met for each in verdict.required))


def audit(
    workspace: Workspace, project: Project, ask: Ask, views: ViewCheck, tester: Tester | None
) -> tuple[Outcome, Ask]:
    """As `assess`. With `tester`, an earlier command's result counts only if its test compiles to the same SQL."""
    outcome = assess(workspace, project, ask, views)
    if (
        tester
        and (ask.passing or is_up_to_tests(outcome.verdict))
        and (compiled := _compiled_again(outcome, ask.command, tester))
    ):
        ask = replace(ask, compiled=compiled)
        outcome = assess(workspace, project, ask, views)
    return outcome, ask


def _compiled_again(outcome: Outcome, command: int | None, tester: Tester) -> dict[str, str]:
    """Digests of the tests whose results are from earlier commands. A variable may have changed what they mean."""
    verdict, present = outcome.verdict, outcome.record.present
    results = [each.result for each in verdict.required if each.result and not each.result.waiver]
    found = {}
    for test in {each.test for each in results if verdict.results.of(each.test)[0].command != command}:
        # With `--defer` it read another environment's relation, which is not known here.
        is_whole = all(
            present[name].location != ABSENT for name in outcome.project.names(test.parents) if name in present
        )
        if is_whole and (query := tester.compile(test.id, outcome.project.given_to(test))) is not None:
            found[test.id] = digest(query)
    return found


def owed(verdict: Verdict, *, passing: bool) -> list[Requirement]:
    wanted = [each for each in verdict.required if each.result is None and not each.left_out]
    return wanted if is_up_to_tests(verdict) or (passing and not (verdict.running or verdict.unfinished)) else []


class OwedTests:
    def __init__(
        self, workspace: SparkWorkspace, outcome: Outcome, recorder: TestRecorder, tester: Tester, progress: Notify
    ) -> None:
        self._workspace = workspace
        self._record, self._project = outcome.record, outcome.project
        self._versions = Versions(workspace, outcome.project, outcome.record.results)
        self._recorder = recorder
        self._tester = tester
        self._progress = progress
        self.errors: list[str] = []  # The names of those that could not run.

    def run(self, wanted: Sequence[Requirement]) -> list[str]:
        """Returns a line for each run. One serves all the requirements that it meets."""
        self._progress(f"Running {count(len({each.test.id for each in wanted}), 'more test')} that the gate requires")
        lines: dict[tuple[str, str], str] = {}
        for each in wanted:
            now = self._versions.of(self._project.names(each.test.parents))
            gone = sorted(
                name for name, version in each.versions.items() if each.reader and not version.is_met_by(now.get(name))
            )
            key = each.test.id, digest([each.versions] if gone else [])
            if key not in lines:
                run = self._on_earlier(each, now.keys(), gone) if gone else self._on_branch(each.test)
                self.errors += [each.test.name] * (run.status == "error")
                where = f" on the earlier {some(gone)}" if gone else ""
                lines[key] = f"  {each.test.name}{where}: {run.status}{'. ' * bool(run.message)}{run.message}"
        return list(lines.values())

    def _on_branch(self, test: DataTest) -> TestRun:
        try:
            self._recorder.starting(test.id)
        except WapError as error:
            return TestRun("error", message=str(error))
        self._recorder.finished(
            test.id, run := self._tester.run(test.id, self._project.given_to(test), self._workspace)
        )
        return run

    def _partners(self, requirement: Requirement, names: Collection[str]) -> dict[str, str]:
        """Where the test's other inputs were then. One that had yet to be built is taken as it is now."""
        branch, others = self._workspace.branch, {*names} - requirement.versions.keys()
        assert requirement.reader is not None and branch is not None
        if not others:
            return {}
        bases = {name: version_of(each.before) for name, each in branch.changes().relations.items()}
        found = partners(self._record, requirement.reader, requirement.versions, others, bases, self._versions.data_at)
        return {name: location for name, location in found.items() if location != ABSENT}

    def _on_earlier(self, requirement: Requirement, names: Collection[str], gone: Collection[str]) -> TestRun:
        """On a throw-away copy of the branch, with those versions put back."""
        lake, test = self._workspace.lake, requirement.test
        wanted, others = requirement.versions, self._partners(requirement, names)
        assert requirement.reader is not None
        project = self._project.as_it_was({name: each.own for name, each in requirement.reader.reads})
        versions = Versions(self._workspace, project, self._record.results)
        states = [
            versions.of({*self._project.names(test.parents), *wanted}, each) for each in _as_read(requirement, others)
        ]
        reads = max(states, key=lambda state: all(each.is_met_by(state[name]) for name, each in wanted.items()))
        try:
            for name, version in requirement.versions.items():
                if name in project.nodes and project.nodes[name].kind == "ephemeral" and version.own != reads[name].own:
                    edited = f"{project.nodes[name].selector}, or a macro in it, was edited"
                    raise WapError(f"{edited} after {requirement.reader.relation} was built from it.")
                if not version.is_met_by(reads[name]) or not is_readable(lake.storage, version.location):
                    raise WapError(f"That version of {name} can no longer be read.")
            if lost := sorted(name for name, location in others.items() if not is_readable(lake.storage, location)):
                raise WapError(f"The version of {some(lost)} that it has to be compared with can no longer be read.")
            with pinned(lake, self._pointers(reads), self._progress, writable=True) as earlier:
                run = self._tester.run(test.id, project.given_to(test), earlier)
        except WapError as error:
            run = TestRun("error", message=str(error))
        if run.status == "error":
            reads |= {name: each for name, each in wanted.items() if not each.is_met_by(reads[name])}
        else:
            reads = self._recorder.really_read(test, reads, run)
        self._recorder.add(test, run, reads, wanted.keys(), gone)
        return run

    def _pointers(self, reads: Mapping[str, Version]) -> dict[str, Change[Pointer]]:
        assert self._workspace.branch is not None
        changes = dict(self._workspace.branch.changes().relations)
        for name, version in reads.items():
            if version.location != UNVERSIONED:
                pointer = pointer_at(self._workspace.lake, name, version.location)
                changes[name] = Change(changes[name].before if name in changes else pointer, pointer)
        return changes


def _as_read(requirement: Requirement, others: Mapping[str, str]) -> list[dict[str, str]]:
    """Where the write read from. If it read several versions of its own table, a view may have shown any of them."""
    reader = requirement.reader
    assert reader is not None
    read = {name: each.location for name, each in sorted(reader.reads) if each.location != ABSENT}
    usual = {**read, **others, **{name: each.location for name, each in requirement.versions.items()}}
    own = sorted({each.location for name, each in reader.reads if name == reader.relation})
    return [usual, *({**usual, reader.relation: each} for each in own if each != usual[reader.relation])]
