"""Which steps cannot stay when another is rolled back or held back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from dbt.wap.core.evidence import Step, Version, Write
from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Project
from dbt.wap.gate.record import Record

START_HOOKS = "on-run-start"
END_HOOKS = "on-run-end"


class Ties:
    def __init__(self, record: Record, project: Project) -> None:
        self._record, self._project = record, project
        self.used_up: dict[int, set[str]] = {}  # For each step, those of its inputs that are no longer there.
        self.flows: dict[int, list[tuple[Write, Collection[tuple[str, Version]]]]] = defaultdict(list)
        self._readers: dict[tuple[str, str], set[int]] = defaultdict(set)
        self._followers: dict[int, set[int]] = defaultdict(set)
        standing = {id(write) for writes in record.standing.values() for write in writes}
        for write, reads in record.flows:
            if id(write) in standing:
                for name, version in reads:
                    self._readers[name, version.location].add(write.step)
                for name in self._sources(write, reads):
                    self._tie_to_consumers(write, record.standing.get(name, ()))
                self.flows[write.step].append((write, reads))
        for writes in record.standing.values():
            for earlier, later in pairwise(writes):
                self._followers[earlier.step].add(later.step)
                if earlier.version == later.version:  # They wrote at the same time.
                    self._followers[later.step].add(earlier.step)
        self._tie_to_what_ran_without_them(
            each for each in record.steps.values() if each.name in project.nodes and not each.is_done
        )

    def _sources(self, write: Write, reads: Collection[tuple[str, Version]]) -> set[str]:
        """A write has the reads of its whole step. A table that a pre-hook wrote counts only if it was read since."""
        own = {each.relation: each.version.location for each, _ in self.flows[write.step]}
        return {name for name, each in reads if own.get(name, each.location) == each.location} - {write.relation}

    def _tie_to_what_ran_without_them(self, undone: Iterable[Step]) -> None:
        """The hooks at the end, and a hook or macro that went back with the step and has used up its input again."""
        record, project = self._record, self._project
        reads: dict[int, set[str]] = defaultdict(set)
        last_undone: dict[str, dict[str, int]] = defaultdict(dict)  # By relation and step name, the command.
        for write in (each for each in record.writes if record.steps[each.step].status == "discarded"):
            step = record.steps[write.step]
            reads[step.number] |= {name for name, _ in write.reads}
            if step.kind != "outside" and step.relation != write.relation:
                last_undone[write.relation][step.name] = step.command
        for step in undone:
            for name in project.reads(project.nodes[step.name].parents) | reads[step.number]:
                again = {each for each, command in last_undone[name].items() if command >= step.command}
                others = (record.steps[each.step] for each in record.standing.get(name, ()))
                self._followers[step.number] |= {
                    each.number for each in others if each.name in (END_HOOKS, *again) and each.command >= step.command
                }

    def _tie_to_consumers(self, reader: Write, writes: Sequence[Write]) -> None:
        """A later hook may use up what a step read, as by emptying a landing table or by moving a watermark.

        Without the step its rows would be lost, and without the hook they would be loaded again.
        """
        record, step = self._record, self._record.steps[reader.step]
        later = [each for each in writes if record.is_later(each, reader)]
        if later and self._is_watermark(later[0], reader):
            self._followers[step.number].add(later[0].step)
        consumer = next((each for each in later if self._consumes(each, step)), None)
        if consumer is not None:
            self.used_up.setdefault(step.number, set()).add(consumer.relation)
            self._followers[step.number].add(consumer.step)
            other = record.steps[consumer.step]
            is_next_round = other.name in (step.name, START_HOOKS) or any(each.step == step.number for each in writes)
            if consumer is later[0] and not is_next_round:
                self._followers[other.number].add(step.number)

    def _consumes(self, write: Write, reader: Step) -> bool:
        """A rebuild does not, and neither does a person's repair: from outside, or by a macro once a command failed."""
        step = self._record.steps[write.step]
        if step.kind == "macro":
            return not self._may_repair(step, reader)
        return step.kind != "outside" and write.relation != step.relation

    def _is_watermark(self, write: Write, reader: Write) -> bool:
        """A model that an incremental one reads without `ref`, so that it can be rebuilt afterwards."""
        record, project = self._record, self._project
        mark, loader = project.builders.get(write.relation), project.builders.get(reader.relation)
        return (
            mark is not None
            and loader is not None
            and loader.accumulates
            and not mark.accumulates
            and any(name == write.relation for name, _ in reader.reads)
            and write.relation not in project.reads(loader.parents)
            and not self._may_repair(record.steps[write.step], record.steps[reader.step])
        )

    def _may_repair(self, step: Step, reader: Step) -> bool:
        between = (each for each in self._record.commands if reader.command <= each.number < step.command)
        return any(each.status != "succeeded" for each in between)

    def relations(self, steps: Iterable[int]) -> set[str]:
        return {write.relation for step in steps for write, _ in self.flows[step]}

    def readers(self, step: int) -> set[int]:
        return {each for write, _ in self.flows[step] for each in self._readers[write.relation, write.version.location]}

    def sure_readers(self, step: int) -> set[int]:
        """Without those that only may have read it, as nobody saw them."""
        made = {(write.relation, write.version.location) for write, _ in self.flows[step]}
        return {
            reader
            for reader in self.readers(step)
            if any((name, it.location) in made for write, _ in self.flows[reader] for name, it in write.reads)
        }

    def followers(self, step: int) -> set[int]:
        """The next to write on top of it, and those with which it used something up. Theirs follow in turn."""
        return self._followers[step]

    def sole_copies(self, step: int, is_replaced: Callable[[Write], bool]) -> set[int]:
        """The steps upstream that used up their input, and passed its rows on only in versions that do not last."""

        def passing_through(number: int) -> Iterator[int]:
            inputs = self._inputs(number)
            return (each.step for each in inputs if self._only_passes_on(each, number) and is_replaced(each))

        return reachable([step], passing_through) & self.used_up.keys() if self.used_up else set()

    def _only_passes_on(self, write: Write, reader: int) -> bool:
        """A table that a run overwrites does, and so may a work table into which a hook or macro moved its input."""
        if node := self._project.builders.get(write.relation):
            return node.overwrites or not node.accumulates
        moved = self.used_up.get(write.step, set()) - {write.relation}
        return bool(moved) and self._record.steps[write.step].name != self._record.steps[reader].name

    def _inputs(self, number: int) -> Iterator[Write]:
        """Those that it read, or that took their place after a rollback. Or would have read, if it wrote nothing."""
        record, step = self._record, self._record.steps[number]
        for name, version in {
            read for write, reads in self.flows[number] for read in reads if read[0] != write.relation
        }:
            writer = record.writers.get((name, version.location))
            is_gone = writer is not None and writer.status == "discarded"
            yield from (
                each for each in record.standing.get(name, ()) if is_gone or each.version.location == version.location
            )
        if not step.is_done and step.name in self._project.nodes:
            for name in self._project.reads(self._project.nodes[step.name].parents):
                yield from (
                    each for each in record.standing.get(name, ()) if record.steps[each.step].command == step.command
                )
