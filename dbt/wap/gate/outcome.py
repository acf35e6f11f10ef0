"""What the gate said of a branch, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dbt.wap.core.evidence import BranchEntry
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Verdict
from dbt.wap.gate.record import Record


@dataclass(frozen=True)
class Outcome:
    branch: BranchEntry
    project: Project
    changes: Changes
    record: Record
    verdict: Verdict
    conflicts: Sequence[str] = ()
    publication: int | None = None
    held_calls: Sequence[str] = ()
    # The gate opened and publishing was allowed. With nothing staged there is no publication.
    released: bool = False
    # What `--passing` leaves on the branch, with the reasons.
    held_back: Mapping[str, str] = field(default_factory=dict)
    # Main's version of the tables that it compacted or expired meanwhile. They conflict only if they cannot follow.
    maintained: Mapping[str, Pointer] = field(default_factory=dict)
    set_aside: Sequence[str] = ()  # Relations whose tests were refused, as their staged versions were set aside.
    errors: Sequence[str] = ()  # The names of the asking command's nodes and tests that ended in an error.
    can_retry: bool = True  # False once a reset has taken back the last command.
    earlier_endings: Sequence[str] = ()  # The states in which the last command left the branch when it ran before.

    @property
    def passing(self) -> Changes:
        """What is to be published, if the gate opens or some relations are held back."""
        if not self.held_back:
            return self.changes
        relations = self.changes.relations.keys() - self.held_back.keys()
        homes = {split_name(name)[0] for name in relations}
        return self.changes.only(relations, {name for name in homes if self._creates_schema(name)})

    def _creates_schema(self, name: str) -> bool:
        return name in self.changes.schemas and self.changes.schemas[name].before is None

    @property
    def may_publish(self) -> bool:
        return bool(self.passing) if self.held_back else self.verdict.is_open and not self.conflicts

    @property
    def state(self) -> str:
        if self.publication is not None:
            return "published"
        if self.verdict.running:
            return "running"
        if self.conflicts:
            return "conflict"
        if self.verdict.rejects:
            return "rejected"
        if self.verdict.awaited:
            return "awaiting"
        return "ready" if self.changes or self.held_calls else "empty"
