"""Runs the tests that the gate requires and dbt did not select."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from dbt.wap.audit.assess import assess
from dbt.wap.audit.results import TestRecorder, TestRun
from dbt.wap.audit.views import ViewCheck
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import ABSENT, UNVERSIONED, Version
from dbt.wap.core.pointers import Change
from dbt.wap.core.project import DataTest, Project
from dbt.wap.core.words import count, some
from dbt.wap.gate.decide import Ask, Verdict
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.record import Record
from dbt.wap.gate.required import Requirement
from dbt.wap.lake.at_versions import pinned, pointer_at
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.versions import Versions, is_readable
from dbt.wap.lake.workspace import Workspace


class Tester(Protocol):
    """The way to the project's tests."""

    def compile(self, test_id: str) -> str | None:
        """Its SQL as it would run now. None if it cannot be had here, as without the `--vars` that it ran with."""

    def run(self, test_id: str, workspace: SparkWorkspace) -> TestRun: ...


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
        if is_whole and (query := tester.compile(test.id)) is not None:
            found[test.id] = digest(query)
    return found


def owed(verdict: Verdict, *, passing: bool) -> list[Requirement]:
    wanted = [each for each in verdict.required if each.result is None and not each.left_out]
    return wanted if is_up_to_tests(verdict) or (passing and not (verdict.running or verdict.unfinished)) else []


def run_owed(
    workspace: SparkWorkspace,
    outcome: Outcome,
    wanted: Sequence[Requirement],
    recorder: TestRecorder,
    tester: Tester,
    progress: Notify,
) -> list[str]:
    """Returns a line for each run."""
    versions = Versions(workspace, outcome.project, outcome.record.results)
    runs: dict[tuple[str, frozenset[tuple[str, str]]], tuple[Requirement, dict[str, Version]]] = {}
    for each in wanted:
        now = versions.of(outcome.project.names(each.test.parents))
        then = {
            name: version
            for name, version in _as_it_was(outcome.record, each, now).items()
            if name not in now or version.own != now[name].own
        }
        if each.reader is None or all(
            name in now and now[name].own == version.own for name, version in each.versions.items()
        ):
            then = {}
        runs.setdefault((each.test.id, frozenset((name, version.own) for name, version in then.items())), (each, then))
    progress(f"Running {count(len(runs), 'more test')} that the gate requires")
    lines = []
    for each, then in runs.values():
        run = (
            _on_earlier(workspace, outcome, each, then, recorder, tester, progress)
            if then
            else _on_branch(workspace, each.test, recorder, tester)
        )
        where = f" on the earlier {some(sorted(name for name in then if name in each.versions))}" if then else ""
        lines.append(f"  {each.test.name}{where}: {run.status}{'. ' * bool(run.message)}{run.message}")
    return lines


def _as_it_was(record: Record, requirement: Requirement, now: Mapping[str, Version]) -> dict[str, Version]:
    """What the write read and, for the rest of the test's inputs, what they were when that command ended."""
    if requirement.reader is None:
        return {}
    command = record.steps[requirement.reader.step].command
    then = {}
    for name in now:
        earlier = [each.version for each in record.standing.get(name, ()) if record.steps[each.step].command <= command]
        if earlier and earlier[-1].location != now[name].location:
            then[name] = earlier[-1]
    return {**then, **requirement.versions}


def _on_branch(workspace: SparkWorkspace, test: DataTest, recorder: TestRecorder, tester: Tester) -> TestRun:
    try:
        recorder.starting(test.id)
    except WapError as error:
        return TestRun("error", message=str(error))
    recorder.finished(test.id, run := tester.run(test.id, workspace))
    return run


def _on_earlier(
    workspace: SparkWorkspace,
    outcome: Outcome,
    requirement: Requirement,
    then: Mapping[str, Version],
    recorder: TestRecorder,
    tester: Tester,
    progress: Notify,
) -> TestRun:
    """On a throw-away copy of the branch, with those versions put back."""
    lake, branch, test, project = workspace.lake, workspace.branch, requirement.test, outcome.project
    assert branch is not None
    at = {name: each.location for name, each in {**requirement.versions, **then}.items()}
    reads = Versions(workspace, project, outcome.record.results).of({*project.names(test.parents), *at}, at)
    try:
        for name, version in requirement.versions.items():
            if reads[name].own != version.own or not is_readable(lake.storage, version.location):
                raise WapError(f"That version of {name} can no longer be read.")
        now, base = branch.pointers.read_with_base()
        names = {*outcome.record.staged, *(name for name, each in reads.items() if each.location != UNVERSIONED)}
        changes = {name: Change(base.relations.get(name), now.relations.get(name)) for name in names}
        for name in names & then.keys():
            pointer = pointer_at(lake, name, then[name].location)
            changes[name] = Change(base.relations.get(name) if name in outcome.record.staged else pointer, pointer)
        with pinned(lake, changes, progress, writable=True) as earlier:
            run = tester.run(test.id, earlier)
    except WapError as error:
        run = TestRun("error", message=str(error))
    reads = {**reads, **requirement.versions} if run.status == "error" else recorder.really_read(test, reads, run)
    recorder.add(test, run, reads, untestable=then.keys() & requirement.versions.keys())
    return run
