"""What is known of a branch. The gate and the restart rules are pure functions of this and the project.

Commands are numbered in the order in which they started, and the rest of the record refers to those numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypedDict

from dbt.wap.core.settings import PublishMode

ABSENT = "absent"  # The version of a relation that does not exist.
UNVERSIONED = "unversioned"  # The version of a source in another catalog.

CommandStatus = Literal["live", "succeeded", "failed", "hook_failed", "interrupted"]
MarkKind = Literal["pending", "partial", "conflict", "stale", "untested", "aside", "aside_reported"]
TestStatus = Literal["pass", "warn", "fail", "error"]


@dataclass(frozen=True)
class Staged:
    base: str
    version: str
    # Versions from which the present one differs by compaction alone.
    equivalents: frozenset[str] = frozenset()

    def is_at(self, version: str | None) -> bool:
        return version == self.version or version in self.equivalents


@dataclass(frozen=True)
class Command:
    number: int
    name: str  # build, run, test, ... A retry has the name of the command that it retries.
    status: CommandStatus
    selection: frozenset[str] = frozenset()
    signature: str = ""  # Equal for two commands that do the same work.
    narrows: bool = False  # Its relations need only the tests that it selected.
    wrote: bool = False
    ran: bool = True  # False if it found nothing to do, in which case it ran no hook either.

    @property
    def writes(self) -> bool:
        return self.name != "test"


@dataclass(frozen=True)
class Build:
    """How a staged relation came about."""

    node_id: str | None  # None for a table that a hook or macro wrote.
    version: str
    command: int
    since: int  # The first command whose rows it still holds.
    inputs: Mapping[str, str] = field(default_factory=dict)  # Node id to the version read.
    staged_inputs: Mapping[str, str] = field(default_factory=dict)  # Relation to the staged version read.


class Waiver(TypedDict):
    actor: str
    reason: str
    at_ms: int


class Measure(TypedDict):
    """What an anomaly test found."""

    series: str
    relation: str
    label: str
    value: float | None
    total: int  # The rows that it was taken over.
    low: float | None  # None while there is too little history.
    high: float | None
    version: str  # Equal for two measures of the same data.
    at_ms: int
    note: str


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    test_id: str
    definition: str
    status: TestStatus
    failures: int
    reads: Mapping[str, str]  # Relation to its version before the test ran.
    command: int
    waiver: Waiver | None = None
    measure: Measure | None = None


@dataclass(frozen=True)
class Mark:
    relation: str
    kind: MarkKind
    command: int
    detail: str = ""


@dataclass(frozen=True)
class Record:
    staged: Mapping[str, Staged] = field(default_factory=dict)
    commands: Sequence[Command] = ()  # Since the last publication, oldest first.
    builds: Mapping[str, Build] = field(default_factory=dict)
    results: Sequence[TestResult] = ()  # Oldest first.
    marks: Sequence[Mark] = ()

    @cached_property
    def live(self) -> Mapping[int, Command]:
        return {command.number: command for command in self.commands if command.status == "live"}

    @cached_property
    def results_by_test(self) -> Mapping[str, Sequence[TestResult]]:
        """Newest first."""
        grouped: dict[str, list[TestResult]] = {}
        for result in reversed(self.results):
            grouped.setdefault(result.test_id, []).append(result)
        return grouped


BranchKind = Literal["build", "staging", "named", "aside", "scratch"]
BranchStatus = Literal["open", "published", "dropped"]


@dataclass(frozen=True)
class BranchEntry:
    id: str  # Names files, schemas and Nessie references, so it has only letters, digits and _.
    catalog: str
    name: str
    kind: BranchKind
    publish: PublishMode
    status: BranchStatus
    project: str
    target: str
    created_ms: int
    clean_ms: int
    used_ms: int
