"""Which steps cannot stay when another is rolled back or held back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from dbt.wap.core.evidence import Step, Version, Write
from dbt.wap.core.project import Project
from dbt.wap.gate.record import Record

END_HOOKS = "on-run-end"


class Ties:
    def __init__(self, record: Record, project: Project) -> None:
        self._record = record
        self._project = project
        self.flows: dict[int, list[tuple[Write, Collection[tuple[str, Version]]]]] = defaultdict(list)
        self._readers: dict[tuple[str, str], set[int]] = defaultdict(set)
        standing = {id(write) for writes in record.standing.values() for write in writes}
        for write, reads in record.flows:
            if id(write) in standing:
                self.flows[write.step].append((write, reads))
                for name, version in reads:
                    self._readers[name, version.location].add(write.step)

    def relations(self, steps: Iterable[int]) -> set[str]:
        return {write.relation for step in steps for write, _ in self.flows[step]}

    def readers(self, step: int) -> set[int]:
        return {each for write, _ in self.flows[step] for each in self._readers[write.relation, write.version.location]}

    def followers(self, number: int) -> Iterator[int]:
        """Those that wrote on top of it, and those that used up what it read, as by emptying a landing table."""
        record, step = self._record, self._record.steps[number]
        for write, reads in self.flows[number]:
            yield from (
                each.step
                for each in record.standing[write.relation]
                if record.is_later(each, write) or each.version == write.version
            )
            for name in {name for name, _ in reads}:
                yield from (
                    each.step
                    for each in record.standing.get(name, ())
                    if record.is_later(each, write) and self._consumes(each, step)
                )
        for name in (
            self._project.reads(self._project.nodes[step.name].parents) if step.name in self._project.nodes else ()
        ):
            for each in record.standing.get(name, ()):  # The hooks at the end run even if this node wrote nothing.
                if (record.steps[each.step].name, record.steps[each.step].command) == (END_HOOKS, step.command):
                    yield each.step

    def _consumes(self, write: Write, reader: Step) -> bool:
        """A rebuild does not, and neither does a person's repair: from outside, or by a macro once a command failed."""
        step = self._record.steps[write.step]
        if step.kind == "macro":
            between = (each for each in self._record.commands if reader.command <= each.number < step.command)
            return all(each.status == "succeeded" for each in between)
        return step.kind != "outside" and write.relation != step.relation
