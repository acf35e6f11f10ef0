"""What really happened on a branch: steps with the versions that they read and wrote, and what tests found.

The gate is a pure function of this and the project. Commands are numbered in the order in which they started.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

from dbt.wap.core.project import DataTest
from dbt.wap.core.settings import PublishMode

ABSENT = "absent"  # The version of a relation that does not exist.
BEHIND = " over "
UNVERSIONED = "unversioned"  # The version of a source in another catalog.

CommandStatus = Literal["live", "succeeded", "failed", "hook_failed", "interrupted"]
MarkKind = Literal["aside", "aside_reported", "unfed", "reused", "earlier"]
StepKind = Literal["node", "hooks", "macro", "outside"]
# `migrated` is done, in a release that recorded less.
StepStatus = Literal["planned", "writing", "done", "migrated", "failed", "discarded"]
TestStatus = Literal["pass", "warn", "fail", "error"]


class Version(NamedTuple):
    """One state of a table, view, ephemeral model or source."""

    location: str  # The metadata file, ABSENT or UNVERSIONED.
    data: str  # Equal only for the same rows. A view's covers all that is behind it.
    is_new: bool = False  # Main does not have it.

    @property
    def own(self) -> str:
        """`data`, without what is behind a view or an ephemeral model."""
        return self.data.partition(BEHIND)[0]

    @property
    def is_unversioned(self) -> bool:
        return self.own.startswith(UNVERSIONED)

    def is_met_by(self, other: "Version | None") -> bool:
        """A view of which it is not known what was behind it is met by itself over anything."""
        return other is not None and self.data in (other.data, other.own)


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
class Step:
    """Published or rolled back as one: a node with its hooks, a command's own hooks, a macro, an outside write."""

    command: int  # For an outside write, the last command before it.
    kind: StepKind
    name: str  # A node's id, which hooks, a macro's signature, or who wrote from outside.
    status: StepStatus
    relation: str | None = None  # The node's own.
    inputs: Mapping[str, str] = field(default_factory=dict)  # The location of each node that it depends on.
    sampled: bool = False  # Under `--empty` or `--sample`.
    taken: bool = False  # A build took it over from the staging branch.
    number: int = 0

    @property
    def is_done(self) -> bool:
        return self.status in ("done", "migrated")


@dataclass(frozen=True)
class Write:
    step: int
    relation: str
    version: Version
    # What it was made from, with the relation's own earlier version if it built on that.
    reads: frozenset[tuple[str, Version]]
    published: bool = False  # With a part of the branch.
    is_blind: bool = False  # Nobody saw what else it read, so it may be anything that was staged.
    out_of_reach: frozenset[int] = frozenset()  # For a blind one, the steps that had been rolled back by then.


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

    test: DataTest  # As it was defined then.
    compiled: str  # A digest of the SQL that ran.
    status: TestStatus
    failures: int
    reads: Mapping[str, Version]
    command: int
    # The names whose rows it holds back until it is overruled. Also set if an earlier version could not be tested.
    rejects: frozenset[str] = frozenset()
    siblings: frozenset[str] = frozenset()  # The other tests of its family, none of which is this one edited.
    number: int = 0
    waiver: Waiver | None = None
    measure: Measure | None = None
    # For a comparison of replaced versions, their names. It speaks for those together, with the partners that it read.
    asked: frozenset[str] = frozenset()

    def is_answered_by(self, test: DataTest) -> bool:
        """Whether that is the same test, or could be what it was edited into."""
        is_heir = bool(test.family) and test.family == self.test.family and test.id not in self.siblings
        return test.id == self.test.id or is_heir


@dataclass(frozen=True)
class Mark:
    """What a branch has to remember of a relation that it has not staged.

    `aside`: its staged version was set aside, so its tests are refused. `unfed`: with that, it gave back what it had
    read, which only a macro that always ran before it may change. Both last until it is built again.
    `reused`: a command left it as main has it. Until it is tested, the gate asks of it what it would of a rebuilt one.
    `earlier`: the branch took main's newer version after that command, and a test may have to compare with the old.
    """

    relation: str
    kind: MarkKind
    command: int
    detail: str = ""  # For `aside` the branch, for `earlier` the location, or else its inputs, with tabs between.

    @property
    def inputs(self) -> list[str]:
        return self.detail.split("\t") if self.detail else []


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
