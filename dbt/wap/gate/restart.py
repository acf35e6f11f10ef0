"""What a writing command does about spoiled work before it starts. A pure function, like the gate."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dbt.wap.core.evidence import Command, Record
from dbt.wap.core.project import Project
from dbt.wap.gate.blocked import Spoil, redoes, spoiled, unfinished
from dbt.wap.gate.decide import has_passed, required_tests


@dataclass(frozen=True)
class Restart:
    # Go back to main's version, so that rejected rows cannot linger in an incremental table.
    relations: frozenset[str] = frozenset()
    # Stay staged, and would look sound once what spoiled them has been rebuilt: they have to be marked.
    marks: Mapping[str, Spoil] = field(default_factory=dict)
    # Why the gate stays shut whatever this command does, if it does.
    obstacle: str | None = None


def plan_restart(record: Record, project: Project, command: Command) -> Restart:
    selected = project.relations(command.selection) & project.builders.keys()
    in_use = {mark.relation for mark in record.marks if mark.kind == "pending" and mark.command in record.live}
    bad = spoiled(record, project)
    restarted = (selected & bad.keys()) - in_use
    for relation, build in record.builds.items():
        # Nothing selects a table that a hook wrote: it goes back with the relations that it was filled from.
        origins = build.staged_inputs.keys()
        if build.node_id is None and relation in bad and origins and origins <= selected:
            restarted.add(relation)

    marks = {
        relation: Spoil("stale", min(restarted & build.staged_inputs.keys()))
        for relation, build in record.builds.items()
        if relation in record.staged and relation not in restarted and restarted & build.staged_inputs.keys()
    }
    for relation in _left_behind(record, project, selected) - in_use - restarted - bad.keys():
        marks[relation] = Spoil("untested")

    obstacles = [f"{relation} is spoiled" for relation in sorted((bad.keys() | marks.keys()) - restarted - in_use)]
    obstacles += [
        f"an earlier `dbt {earlier.name}` did not finish"
        for earlier in unfinished(record)
        if earlier.writes and not redoes(command, earlier)
    ]
    return Restart(frozenset(restarted), marks, obstacles[0] if obstacles else None)


def _left_behind(record: Record, project: Project, selected: set[str]) -> set[str]:
    """Untested relations that would hold the gate for ever, as their tested neighbours are being rebuilt."""
    passes = {
        relation: [has_passed(record, project, test) for test in required_tests(record, project, relation)]
        for relation in record.staged
    }
    if not any(passes[relation] and all(passes[relation]) for relation in selected & passes.keys()):
        return set()
    return {relation for relation, results in passes.items() if not all(results)} - selected
