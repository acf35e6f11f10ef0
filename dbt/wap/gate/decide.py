"""The gate: a pure function from a branch's record and the project to what may be published, or why not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from dbt.wap.core.evidence import ABSENT, Command, Record, TestResult
from dbt.wap.core.project import DataTest, Project
from dbt.wap.gate.blocked import Spoil, spoiled, unfinished

# A schedule shows that it will never publish by going round again. `run` twice and then `test` is
# ordinary, so a command that tests nothing is given one more round.
_ROUNDS_OF_TESTS = 2
_ROUNDS_OF_WRITES = 3


@dataclass(frozen=True)
class Ask:
    """Who asks. A person who runs `dbt-wap publish` has no command in the record."""

    command: int | None = None
    succeeded: bool = True
    tested: bool = True  # False after `run`, `seed` and the like, and after a `test` that selected nothing.
    broken_views: Mapping[str, str] = field(default_factory=dict)
    passing: bool = False  # If the gate stays shut, publish the part that is tested and not spoiled.


@dataclass(frozen=True)
class Verdict:
    versions: Mapping[str, str]  # What is staged: to be published if the gate is open.
    command_failed: bool = False
    failed: tuple[tuple[DataTest, TestResult], ...] = ()
    spoiled: Mapping[str, Spoil] = field(default_factory=dict)
    unfinished: tuple[Command, ...] = ()
    broken_views: Mapping[str, str] = field(default_factory=dict)
    running: tuple[Command, ...] = ()
    awaited: tuple[DataTest, ...] = ()
    passed: tuple[DataTest, ...] = ()

    @property
    def rejects(self) -> bool:
        """Waiting will not help: something has to be mended."""
        return bool(self.command_failed or self.spoiled or self.unfinished or self.broken_views)

    @property
    def is_open(self) -> bool:
        return not (self.rejects or self.running or self.awaited)


def decide(record: Record, project: Project, ask: Ask) -> Verdict:
    required = {test.id: test for relation in record.staged for test in required_tests(record, project, relation)}
    required |= {test.id: test for test in failing_source_tests(record, project)}
    awaited = {test.id: test for test in required.values() if not has_passed(record, project, test)}
    if not ask.tested:
        awaited |= {test.id: test for test in _unmet_downstream(record, project)}
    return Verdict(
        versions={relation: staged.version for relation, staged in record.staged.items()},
        command_failed=not ask.succeeded,
        failed=tuple(_failures(record, project, ask)),
        spoiled=spoiled(record, project),
        unfinished=tuple(unfinished(record)),
        broken_views=ask.broken_views,
        running=tuple(each for each in record.live.values() if each.writes and each.number != ask.command),
        awaited=tuple(sorted(awaited.values(), key=lambda test: test.name)),
        passed=tuple(test for test in required.values() if has_passed(record, project, test)),
    )


def required_tests(record: Record, project: Project, relation: str) -> list[DataTest]:
    staged = record.staged[relation]
    if staged.is_at(staged.base) or staged.version == ABSENT:  # Compacted or dropped: no new rows to test.
        return []
    tests = project.blocking_tests_on(relation)
    build = record.builds.get(relation)
    if build is not None and staged.is_at(build.version):
        for command in record.commands:
            if command.number == build.command and command.narrows:
                return [test for test in tests if test.id in command.selection]
    return tests


def latest_result(record: Record, project: Project, test: DataTest) -> TestResult | None:
    """The test's last result, as now defined, on the present versions of the staged relations that it reads."""
    staged = {name: record.staged[name] for name in project.reads(test.parents) if name in record.staged}
    for result in record.results_by_test.get(test.id, ()):
        if result.definition == test.definition and all(
            each.is_at(result.reads.get(name)) for name, each in staged.items()
        ):
            return result
    return None


def has_passed(record: Record, project: Project, test: DataTest) -> bool:
    result = latest_result(record, project, test)
    return result is not None and result.status in ("pass", "warn")


def failing_source_tests(record: Record, project: Project) -> Iterator[DataTest]:
    """A source that has changed since it failed may still hold the bad rows, so it has to pass again."""
    inputs = {node for name, build in record.builds.items() if name in record.staged for node in build.inputs}
    sources = {node for node in inputs if node in project.nodes and project.nodes[node].kind == "source"}
    for test_id, results in record.results_by_test.items():
        test = project.tests.get(test_id)
        verdict = next((result for result in results if result.status != "error"), None)
        if test and test.blocking and verdict and verdict.status == "fail" and sources.intersection(test.parents):
            yield test


def _unmet_downstream(record: Record, project: Project) -> Iterator[DataTest]:
    changed = {name for name, staged in record.staged.items() if not staged.is_at(staged.base)}
    last_write = max((record.builds[name].command for name in changed if name in record.builds), default=0)
    for test in project.blocking_tests_below(changed):
        result = latest_result(record, project, test)
        # A test that reads nothing staged would otherwise be met by a pass from before the change.
        is_recent = result is not None and (result.command >= last_write or changed & result.reads.keys())
        if not (is_recent and has_passed(record, project, test)):
            yield test


def _failures(record: Record, project: Project, ask: Ask) -> Iterator[tuple[DataTest, TestResult]]:
    """Tests that failed in the asking command, or on what is staged now."""
    for test_id, (result, *_) in record.results_by_test.items():
        test = project.tests.get(test_id)
        if test is not None and result.status == "fail":
            on_staged = any(
                name in record.staged and record.staged[name].is_at(at) for name, at in result.reads.items()
            )
            if on_staged or result.command == ask.command:
                yield test, result


def is_stalled(record: Record, number: int) -> bool:
    """Whether a command shows that a schedule which always passes is going round without publishing."""
    passing: list[Command] = []
    for command in record.commands:
        if command.status == "succeeded":
            passing.append(command)
        elif command.status != "live":
            passing = []
    this = next((command for command in passing if command.number == number), None)
    if this is None or not this.ran:
        return False
    rounds, written = 0, False
    for command in passing:
        written = written or (command.writes and command.wrote)
        if command.signature == this.signature and written:
            rounds, written = rounds + 1, False
    return rounds >= (_ROUNDS_OF_WRITES if this.writes else _ROUNDS_OF_TESTS)
