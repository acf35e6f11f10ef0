"""What a command rolls back before it starts, and which sources it keeps reading as they were."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from dbt.wap.core.evidence import Command, Step, Write
from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Project
from dbt.wap.gate.blocked import Fault, blocked, trace
from dbt.wap.gate.commands import redoes
from dbt.wap.gate.decide import Ask, Verdict, decide
from dbt.wap.gate.record import Record
from dbt.wap.gate.results import Results
from dbt.wap.gate.ties import Ties


@dataclass(frozen=True)
class Restart:
    discarded: frozenset[int]  # Steps. Their rows must not linger in an incremental table, nor their hooks' effects.
    resumed: frozenset[int]  # Unfinished steps that a retry goes on with.
    blocked: Mapping[str, Fault]
    failures: Collection[int]  # The results that still stand.
    # Why the gate stays shut whatever this command does, if it does.
    obstacle: str | None
    # By node, its inputs that are rolled back and not selected. It would pass their older rows on a second time.
    lacking: Mapping[str, Collection[str]]


def plan_restart(
    record: Record, project: Project, command: Command, *, is_retry: bool, half_built: Collection[str] = ()
) -> Restart:
    """Of the `half_built` nodes, a retry runs only the part that failed."""
    verdict, ties = decide(record, project, Ask()), Ties(record, project)
    own = project.relations(command.selection) & project.builders.keys() if command.writes else set()

    discarded: set[int] = set()

    def runs_again(step: Step) -> bool:
        if step.kind == "hooks":
            return command.ran and command.name != "run-operation"
        return step.name == command.signature or (command.writes and step.name in command.selection)

    def is_redone(step: Step) -> bool:
        """Hooks that did their work are not redone by a test or a retry, though those fire them."""
        return runs_again(step) and not (step.kind == "hooks" and step.is_done and (is_retry or not command.writes))

    def is_overwritten(write: Write) -> bool:
        return write.relation in own or (command.writes and runs_again(record.steps[write.step]))

    def is_replaced(write: Write) -> bool:
        return is_overwritten(write) or record.standing[write.relation][-1] is not write

    def goes_along(number: int) -> Iterator[int]:
        if number in discarded:
            return
        yield from ties.followers(number)
        yield from ties.sole_copies(number, is_replaced)
        for step in (record.steps[each] for each in ties.readers(number)):
            if step.kind in ("hooks", "macro") or is_redone(step):  # Nobody could select the former.
                yield step.number

    def unsound(of: Record, faults: Mapping[str, Fault]) -> Iterator[int]:
        """The last sound version is one that no failing test has reason to doubt."""
        doubts = trace(of, project, verdict.results, doubted={each.result for each in faults.values()})
        # A view is written bare, and tested with what is behind it. So it is judged as its readers saw it.
        reads = (read for _, reads in of.flows for read in reads)
        sound = {(name, it.location) for name, it in reads if it.own != it.data and not doubts.get((name, it))}

        def is_doubted(write: Write) -> bool:
            is_spared = (write.relation, write.version.location) in sound
            return not is_spared and bool(doubts.get((write.relation, write.version)))

        for name in faults.keys() & of.standing.keys():
            for write in takewhile(is_doubted, reversed(of.standing[name])):
                if name in own or is_redone(record.steps[write.step]):
                    yield write.step
                elif command.name == "run-operation":  # No later command would run the macro again.
                    yield from ties.sole_copies(write.step, is_overwritten) - {write.step}

    def unloaded() -> Iterator[Step]:
        """Tables that used up their input, and are to be replaced before each table that keeps its rows has them."""
        for step in (record.steps[each] for each in ties.used_up):
            builds = (each.step for each in record.standing.get(step.relation or "", ()))
            is_last = all(each <= step.number or record.steps[each].name != step.name for each in builds)
            keepers = project.keepers(step.relation) if step.relation in own and step.is_done and is_last else set()
            if keepers and keepers - _sound_below(step, ties, verdict) - {step.relation}:
                yield step

    def starts() -> Iterator[Step]:
        """A table that goes back along with another may come to rest on an earlier version that was rejected."""
        yield from (step for step in record.steps.values() if _is_half_done(record, step) and is_redone(step))
        yield from (record.steps[each] for each in unsound(record, verdict.blocked))
        yield from unloaded()
        for step in (record.steps[each] for each in last.values()):
            if step.status == "discarded" and is_redone(step):  # Hooks may have used up its input since.
                yield from (record.steps[each] for each in ties.followers(step.number))
        known = 0
        while len(discarded) > known:
            known, then = len(discarded), record.without(discarded)
            faults = blocked(then, project, verdict.results)
            rejected = {name: each for name, each in faults.items() if each.cause == "rejected"}
            yield from (record.steps[each] for each in unsound(then, rejected))

    in_use = {step.relation for step in record.steps.values() if step.command in record.live and not step.is_done}
    last = {step.name: step.number for step in sorted(record.steps.values(), key=lambda step: step.command)}
    resumed: set[int] = set()
    for start in starts():
        steps = reachable([start.number], goes_along)
        others = [record.steps[each] for each in steps - {start.number} if record.steps[each].kind != "hooks"]
        written = ties.relations([start.number])
        would_repeat_rows = any(project.builders[each].accumulates for each in written & own & {start.relation})
        has_to_go_on = (others and written and not would_repeat_rows) or start.name in half_built
        is_last_try = start.kind == "node" and _is_half_done(record, start) and last[start.name] == start.number
        if is_retry and is_last_try and has_to_go_on and start.number not in ties.used_up:
            resumed.add(start.number)
        elif not ties.relations(steps) & in_use and not any(
            record.steps[each].command in record.live for each in steps
        ):
            discarded |= steps

    after = record.without(discarded)
    faults = blocked(after, project, Results(after, project, {}))
    left = faults.keys() - own - in_use
    undone = {name for name in left if faults[name].cause == "undone" and project.keepers(name) - {name}}
    loaders = (project.builders[name] for name in own if undone and project.keepers(name))
    obstacles = [f"{name} is blocked" for name in sorted(left)] + _left_behind(verdict, own)
    obstacles += [
        f"an earlier `dbt {each.name}` did not finish"
        for each in verdict.unfinished
        if each.writes and not redoes(command, each)
    ]
    return Restart(
        frozenset(discarded),
        frozenset(resumed - discarded),
        verdict.blocked,
        {each.number for each in verdict.results.failures},
        next(iter(obstacles), None),
        {it.id: found for it in loaders if it.kind == "table" and (found := undone & project.reads(it.parents))},
    )


def _sound_below(step: Step, ties: Ties, verdict: Verdict) -> set[str]:
    return ties.relations(reachable([step.number], ties.sure_readers)) - verdict.blocked.keys()


def _is_half_done(record: Record, step: Step) -> bool:
    return not step.is_done and step.status != "discarded" and step.command not in record.live


def _left_behind(verdict: Verdict, own: Collection[str]) -> list[str]:
    """A schedule that has tested its own models and starts over will never test the others."""
    now = [each for each in verdict.required if each.reader is None]
    left_out = [each for each in now if not each.is_met and each.left_out]
    if any(each.holds <= {*own} for each in left_out):  # It would not publish from main either, and has to fail.
        return []
    waiting = {name for each in left_out if each.holds.isdisjoint(own) for name in each.holds}
    tested = {name for each in now for name in each.holds} - {
        name for each in now if not each.is_met for name in each.holds
    }
    return [f"{name} was built and never tested" for name in sorted(waiting)] if tested & {*own} else []


def pinned(record: Record, project: Project, command: Command, *, is_retry: bool) -> set[str]:
    """The names that the command reads as this run first did, even if main has moved on."""
    kept = {name for _, reads in record.ancestry for name, _ in reads}
    if not command.writes:
        return kept
    kept |= {name for each in record.reused_in_this_run for name in (each.relation, *each.inputs)}
    results = Results(record, project, {})
    succeeded = {each.number for each in record.commands if each.status == "succeeded"}
    for result in record.results:
        is_of_this_run = is_retry or (result.command in succeeded and result.test.id not in command.selection)
        if result.status in ("pass", "warn") and is_of_this_run:
            kept |= result.reads.keys()
    for failure in results.failures:  # Until the test has run again, on what may have been fixed.
        if failure.status == "fail" and failure is next(iter(results.of(failure.test))):
            kept -= failure.reads.keys()
    built = set() if is_retry else {step.name for step in record.steps.values() if step.kind == "node"}
    again = built & command.selection & project.nodes.keys()
    replaced = again | (built - project.nodes.keys())  # A model that has left the project may be here under a new name.
    kept -= {name for write, reads in record.flows if record.steps[write.step].name in replaced for name, _ in reads}
    kept -= {name for each in project.relations(again) & record.reused.keys() for name in record.reused[each].inputs}
    kept -= project.reads(parent for each in again for parent in project.nodes[each].parents)
    return kept - project.relations(command.selection & {each.id for each in project.builders.values()})
