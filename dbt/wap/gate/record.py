"""A branch as the gate sees it, and the ancestry of what is staged."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from dbt.wap.core.evidence import Command, Mark, Step, TestResult, Version, Write
from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Project

BY_HAND = "dbt-wap sql"


@dataclass(frozen=True)
class Record:
    staged: Collection[str] = ()  # The relations whose pointers differ from main's.
    present: Mapping[str, Version] = field(default_factory=dict)  # Of those, and of what their tests read.
    behind: Mapping[str, frozenset[str]] = field(default_factory=dict)  # What each view and ephemeral model shows.
    commands: Sequence[Command] = ()  # Since the last publication. Like the rest, oldest first.
    steps: Mapping[int, Step] = field(default_factory=dict)
    writes: Sequence[Write] = ()
    results: Sequence[TestResult] = ()
    lost: Collection[str] = ()  # The locations of staged versions whose files are gone.
    copies: Collection[str] = ()  # See `copies_of_rejected_rows`.
    conflicts: Collection[str] = ()  # Given only to plan a rollback.
    reused: Mapping[str, Mark] = field(default_factory=dict)  # What a command would have staged again, and left.
    earlier: Sequence[Mark] = ()  # The versions of main's that the branch has moved on from.

    @cached_property
    def reused_in_this_run(self) -> Sequence[Mark]:
        commands = {each.number for each in self.commands}
        return [each for each in self.reused.values() if each.command in commands]

    @cached_property
    def live(self) -> Mapping[int, Command]:
        return {command.number: command for command in self.commands if command.status == "live"}

    @cached_property
    def last_command(self) -> Command | None:
        """The last of dbt's. `dbt-wap publish` leaves one without a signature when it runs tests."""
        return next((each for each in reversed(self.commands) if each.signature), None)

    @cached_property
    def narrowing(self) -> Mapping[int, Command]:
        return {command.number: command for command in self.commands if command.narrows}

    @cached_property
    def standing(self) -> Mapping[str, Sequence[Write]]:
        """Each relation's writes that are neither published nor rolled back."""
        found = defaultdict(list)
        for write in self.writes:
            if not write.published and self.steps[write.step].status != "discarded":
                found[write.relation].append(write)
        return dict(found)

    @cached_property
    def flows(self) -> Sequence[tuple[Write, Collection[tuple[str, Version]]]]:
        """Each write with what it read. One that nobody saw read everything that was staged."""
        return [
            (write, {*self._staged_before(position), *write.reads} if write.is_blind else write.reads)
            for position, write in enumerate(self.writes)
        ]

    def _staged_before(self, position: int) -> Iterator[tuple[str, Version]]:
        gone = self.writes[position].out_of_reach
        last = {each.relation: each for each in self.writes[:position] if each.step not in gone}
        return ((name, each.version) for name, each in last.items() if each is not self._on_main.get(name))

    @cached_property
    def _on_main(self) -> Mapping[str, Write]:
        return {write.relation: write for write in self.writes if write.published}

    @cached_property
    def ancestry(self) -> Sequence[tuple[Write, Collection[tuple[str, Version]]]]:
        """The flows whose rows live on in something staged."""
        origins: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for write, reads in self.flows:
            origins[write.relation, write.version.location] += [(name, each.location) for name, each in reads]
        alive = reachable(
            ((name, self.present[name].location) for name in self.staged if name not in self.copies),
            origins.__getitem__,
        )
        return [(write, reads) for write, reads in self.flows if (write.relation, write.version.location) in alive]

    @cached_property
    def writers(self) -> Mapping[tuple[str, str], Step]:
        """By relation and location."""
        return {(write.relation, write.version.location): self.steps[write.step] for write in self.writes}

    @cached_property
    def _positions(self) -> Mapping[int, int]:
        return {id(write): position for position, write in enumerate(self.writes)}

    def position_of(self, name: str, version: Version) -> int:
        """Higher for a later version: main's earlier ones, then the one that the branch has, then those written."""
        left = [each.detail for each in sorted(self.earlier, key=lambda it: it.command) if each.relation == name]
        written = [each.version.location for each in self.writes if each.relation == name]
        order = [*left, "", *written]
        return order.index(version.location if version.location in order else "")

    def is_later(self, write: Write, other: Write) -> bool:
        return self._positions[id(write)] > self._positions[id(other)]

    def replaced(self, failure: TestResult) -> list[str]:
        """The relations that it rejected in another version than the branch has now."""
        names = failure.rejects & self.present.keys()
        return sorted(name for name in names if self.present[name].data != failure.reads[name].data)

    def expanded(self, names: Iterable[str]) -> set[str]:
        return {each for name in names for each in (name, *self.behind.get(name, ()))}

    def without(self, discarded: Collection[int]) -> "Record":
        """As it would be once these steps were rolled back."""
        steps = {
            key: replace(step, status="discarded") if key in discarded else step for key, step in self.steps.items()
        }
        last = {name: writes[-1].version for name, writes in replace(self, steps=steps).standing.items()}
        return replace(self, steps=steps, staged=last.keys() & self.staged, present=last)


def rolled_back(steps: Mapping[int, Step]) -> frozenset[int]:
    return frozenset(number for number, step in steps.items() if step.status == "discarded")


def copies_of_rejected_rows(record: Record, project: Project) -> set[str]:
    """Tables outside the project that a person made, with `dbt-wap sql`, of rows that a test had already rejected.

    Like a test's stored failures, they are meant to hold bad rows. What is built from them is still traced.
    """
    rejected = {
        (name, each.reads[name].data): each.command for each in reversed(record.results) for name in each.rejects
    }
    return {
        name
        for name, writes in record.standing.items()
        if name not in project.all_relations
        and all(record.steps[each.step].name == BY_HAND for each in writes)
        and any(
            rejected.get((other, version.data), math.inf) <= record.steps[each.step].command
            for each in writes
            for other, version in each.reads
        )
    }
