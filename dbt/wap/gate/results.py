"""Which test results count, and which failures still stand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

from dbt.wap.core.evidence import TestResult, Version
from dbt.wap.core.project import DataTest, Project
from dbt.wap.gate.record import Record


class Results:
    def __init__(self, record: Record, project: Project, compiled: Mapping[str, str]) -> None:
        """`compiled` has the digests of tests that were compiled just now. The others are as they last ran."""
        self._record, self._project = record, project
        self._by_test: dict[str, list[TestResult]] = defaultdict(list)
        self._by_rows: dict[tuple[str, str], list[TestResult]] = defaultdict(list)
        self._gone: dict[str, list[TestResult]] = defaultdict(list)  # Of removed or edited tests, by family.
        for result in reversed(record.results):
            if result.test.id not in project.tests:
                self._gone[result.test.family].append(result)
            self._by_test[result.test.id].append(result)
            for name, version in result.reads.items():
                self._by_rows[name, version.data].append(result)
        self._compiled = {
            test_id: {compiled[test_id]} if test_id in compiled else _last_compiled(results)
            for test_id, results in self._by_test.items()
        }
        self.failures = [each for each in record.results if any(self.holds(each, name) for name in each.rejects)]

    def of(self, test: DataTest) -> Sequence[TestResult]:
        """Newest first."""
        return self._by_test.get(test.id, ())

    def ids(self, test: DataTest) -> set[str]:
        """Its own, and those that it had before its arguments were edited."""
        return {test.id, *(each.test.id for each in self._gone.get(test.family, ()) if each.is_answered_by(test))}

    def rejects(self, test: DataTest, name: str, version: Version) -> bool:
        """Whether a failure that this test could overrule stands for the version."""
        found = self._by_rows.get((name, version.data), ())
        return any(name in each.rejects and self._succeeds(each, test) and self.holds(each, name) for each in found)

    def has_run(self, test: DataTest) -> bool:
        """Itself, or before it was edited."""
        results = (each for test_id in self.ids(test) for each in self._by_test.get(test_id, ()))
        answers = (each for each in results if each.status != "error")
        return any(answers) or any(self._succeeds(each, test) for each in self.failures)

    def is_current(self, result: TestResult) -> bool:
        """Whether it is an answer of its test as now defined. A waiver also covers a test that has been removed."""
        test = self._project.tests.get(result.test.id)
        if test is None or test.definition != result.test.definition:
            return test is None and result.waiver is not None
        return result.status != "error" and (bool(result.waiver) or result.compiled in self._compiled[test.id])

    def latest(self, test: DataTest, versions: Mapping[str, Version]) -> TestResult | None:
        """Its last answer on these versions."""
        for result in filter(self.is_current, self.of(test)):
            is_theirs = not result.asked or result.asked == versions.keys()
            if is_theirs and all(each.is_met_by(result.reads.get(name)) for name, each in versions.items()):
                return result
        return None

    def holds(self, failure: TestResult, name: str, data: str | None = None) -> bool:
        """Whether a failure stands for the version of `name` that it read, or for another."""
        if failure.status == "error" and failure.test.id not in self._project.tests:
            return False  # It rejected nothing, and is no longer required.
        since = failure.number if data is None or data == failure.reads[name].data else 0
        return not any(
            each.number > since
            and each.status != "fail"
            and self.is_current(each)
            and self._succeeds(failure, each.test)
            and not (since and each.asked and self._has_older_partner(each, failure))
            and not (since and self._came_too_late(each, failure))
            for each in self._by_rows.get((name, data or failure.reads[name].data), ())
        )

    def _has_older_partner(self, result: TestResult, failure: TestResult) -> bool:
        """That was no fix, and may only lack the rows that showed the fault."""
        age, common = self._record.position_of, result.reads.keys() & failure.reads.keys()
        return any(age(name, result.reads[name]) < age(name, failure.reads[name]) for name in common)

    def _came_too_late(self, result: TestResult, failure: TestResult) -> bool:
        """Whether a hook of the failed command had changed what the test compares with, as by emptying a landing table.

        Nobody fixed anything in between, so the same test's pass says nothing of the rows that it rejected.
        """
        if result.waiver or result.compiled != failure.compiled:
            return False
        for name in (each for each in failure.reads if result.reads.get(each) != failure.reads[each]):
            newest_first = reversed(self._record.standing.get(name, ()))
            for write in takewhile(
                lambda each: each.version.location != failure.reads[each.relation].location, newest_first
            ):
                step = self._record.steps[write.step]
                if step.command == failure.command and step.kind != "outside" and step.relation != name:
                    return True
        return False

    def _succeeds(self, failure: TestResult, test: DataTest) -> bool:
        is_gone = failure.test.id not in self._project.tests
        return failure.is_answered_by(test) and (is_gone or test.id == failure.test.id)


def _last_compiled(results: Sequence[TestResult]) -> set[str]:
    """A test that looks at the data while it compiles can have one text for each version that it ran on."""
    ran = [each for each in results if each.compiled]
    return {each.compiled for each in ran if each.command == ran[0].command}
