"""The gate: a pure function from a branch's record and the project to whether it may be published, or why not.

It opens when no staged version has a fault (`blocked.py`), and every required test has passed (`required.py`).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dbt.wap.core.evidence import Command, CommandStatus, TestResult
from dbt.wap.core.project import DataTest, Project
from dbt.wap.gate.blocked import Fault, blocked
from dbt.wap.gate.commands import unfinished
from dbt.wap.gate.record import Record
from dbt.wap.gate.required import Requirement, requirements
from dbt.wap.gate.results import Results


@dataclass(frozen=True)
class Ask:
    """Who asks. A person who runs `dbt-wap status` has no command in the record."""

    command: int | None = None
    succeeded: bool = True
    compiled: Mapping[str, str] = field(default_factory=dict)  # Digests of the tests that were compiled again.
    ends: CommandStatus | None = None  # The command is about to be recorded so, and counts as if it had been.
    passing: bool = False  # If the gate stays shut, publish the part that is tested and has no fault.


@dataclass(frozen=True)
class Verdict:
    command_failed: bool
    results: Results
    required: Sequence[Requirement]
    failed: Sequence[TestResult]
    blocked: Mapping[str, Fault]
    unfinished: Sequence[Command]
    running: Sequence[Command]
    broken_views: Mapping[str, str] = field(default_factory=dict)  # Only Spark can tell, so they are added later.

    @cached_property
    def awaited(self) -> list[DataTest]:
        return sorted({each.test for each in self.required if not each.is_met}, key=lambda test: test.name)

    @cached_property
    def passed(self) -> list[TestResult]:
        """One for each test that holds a relation and is met everywhere: a waiver if it needed one."""
        awaited = set(self.awaited)
        met = [each.result for each in self.required if each.result and each.holds and each.test not in awaited]
        return list({each.test.id: each for each in sorted(met, key=lambda each: bool(each.waiver))}.values())

    @cached_property
    def holding(self) -> Mapping[str, Sequence[Requirement]]:
        """By the relation that waits for them."""
        found = defaultdict(list)
        for each in self.required:
            for name in each.holds:
                found[name].append(each)
        return found

    @property
    def rejects(self) -> bool:
        """Waiting will not help: something has to be fixed."""
        return bool(self.command_failed or self.blocked or self.unfinished or self.broken_views)

    @property
    def is_open(self) -> bool:
        return not (self.rejects or self.running or self.awaited)


def decide(record: Record, project: Project, ask: Ask) -> Verdict:
    results = Results(record, project, ask.compiled)
    in_use = {(name, record.present[name].data) for name in record.staged}
    in_use |= {(name, each.data) for write, reads in record.ancestry for name, each in reads if name != write.relation}
    failed = {
        each.test.id: each
        for each in results.failures
        if any((name, each.reads[name].data) in in_use and results.holds(each, name) for name in each.rejects)
    }
    failed |= {each.test.id: each for each in record.results if (each.command, each.status) == (ask.command, "fail")}
    writing = {each.command for each in record.steps.values() if each.status == "writing"}  # Even a test has hooks.
    others = (each for each in record.live.values() if each.number != ask.command)
    return Verdict(
        command_failed=not ask.succeeded,
        results=results,
        required=requirements(record, project, results),
        failed=[each for each in failed.values() if each.status == "fail"],
        blocked=blocked(record, project, results),
        unfinished=unfinished(record, ask.command if ask.succeeded else None),
        running=[each for each in others if each.writes or each.number in writing],
    )
