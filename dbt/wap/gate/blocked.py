"""What cannot be published or built upon. A fault starts at a version, and follows the rows from there."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from dbt.wap.core.evidence import ABSENT, UNVERSIONED, Version, Write
from dbt.wap.core.project import Project
from dbt.wap.gate.record import Record
from dbt.wap.gate.results import Results

Cause = Literal[
    "rejected",
    "repaired",
    "untestable",
    "pending",
    "undone",
    "removed",
    "conflict",
    "overtaken",
    "renamed",
    "partial",
    "lost",
    "stale",
    "unbranched",
]

_OWN = {
    "rejected": "rejected by {test}",
    "repaired": "changed since {test} rejected it, and not tested again",
    "untestable": "{test} could not run on it",
    "pending": "selected by a command that did not finish building it",
    "undone": "rolled back along with another step, and not built again",
    "removed": "its node is no longer in the project",
    "conflict": "another run or program changed it on main",
    "overtaken": "its source got new rows after it was built, and a hook has changed that source since",
    "renamed": "built through a tested model that has got another materialization or name since",
    "partial": "built with --empty or --sample",
    "lost": "its staged files are gone, perhaps to `remove_orphan_files` on main",
    "stale": "it was rolled back",
    "unbranched": "its schema is `unbranched` now, so no test can read the staged version",
}
_INHERITED = {
    "rejected": "built from rows of {origin} that {test} rejected",
    "untestable": "built from an earlier version of {origin}, on which {test} could not run",
    "stale": "built from a version of {origin} that was rolled back",
}


class Fault(NamedTuple):
    cause: Cause
    origin: str  # The name at which it started.
    test: str = ""
    result: int = 0

    def words(self, relation: str) -> str:
        inherited = _INHERITED.get(self.cause, "built from {origin}, which cannot be published")
        return (_OWN[self.cause] if relation == self.origin else inherited).format(origin=self.origin, test=self.test)


def blocked(record: Record, project: Project, results: Results) -> dict[str, Fault]:
    """The staged relations that have a fault, and those that a command selected and did not build."""
    faults, found = trace(record, project, results), {}
    for name in record.staged:
        is_hidden = _is_hidden(record, project, name)
        every = faults.get((name, record.standing[name][-1].version if is_hidden else record.present[name]), ())
        if own := [each for each in every if each.cause not in ("rejected", "stale") or name not in record.copies]:
            found[name] = fault = min(own, key=lambda each: (each.origin != name, -each.result, each))
            written = record.standing.get(name)
            by_hand = written and record.steps[written[-1].step].kind in ("outside", "macro")
            is_judged = any(
                each.reads[name].data == record.present[name].data for each in results.failures if name in each.rejects
            )
            if by_hand and fault[:2] == ("rejected", name) and not is_judged:
                found[name] = fault._replace(cause="repaired")
    nodes = sorted((each for each in record.steps.values() if each.relation), key=lambda each: each.command)
    for name, step in {str(each.relation): each for each in nodes}.items():
        if not step.is_done and step.command not in record.live and name in project.builders:
            found.setdefault(name, Fault("undone" if step.status == "discarded" else "pending", name))
    return found


def trace(
    record: Record, project: Project, results: Results, *, doubted: Collection[int] = ()
) -> dict[tuple[str, Version], set[Fault]]:
    """The faults of every version. The `doubted` failures also count for all others that never passed."""
    known: dict[tuple[str, str], set[Version]] = defaultdict(set)  # By name, and by location, data or nothing.
    readers = defaultdict(list)
    for write, reads in record.flows:
        for read in reads:
            readers[read].append(write)
    for name, version in {
        *readers,
        *record.present.items(),
        *((each.relation, each.version) for each in record.writes),
    }:
        for key in (version.location, version.data, ""):
            known[name, key].add(version)

    waiting: list[tuple[str, Version, Fault]] = []
    for write, cause in _faulty_writes(record, project):
        versions = known[write.relation, write.version.location]
        waiting += [
            (write.relation, each, Fault(cause, write.relation)) for each in versions if each.is_new or cause != "stale"
        ]
    failures = {each.number: each for each in results.failures}
    for failure in failures.values():
        for name in failure.rejects:
            fault = Fault(
                "rejected" if failure.status == "fail" else "untestable", name, failure.test.name, failure.number
            )
            suspects = known[name, ""] if failure.number in doubted else set()
            # Main's version was tested when it was published. But a view may show other rows of a source since.
            if (node := project.builders.get(name)) and (node.kind == "table" or failure.test.compares):
                suspects = {each for each in suspects if each.is_new}
            waiting += [(name, each, fault) for each in suspects | known[name, failure.reads[name].data]]

    faults: dict[tuple[str, Version], set[Fault]] = defaultdict(set)
    while waiting:
        name, version, fault = waiting.pop()
        # A pass on a later version of the same relation shows that the rejected rows have left it.
        is_overruled = (
            fault.result and name == fault.origin and not results.holds(failures[fault.result], name, version.data)
        )
        if not is_overruled and fault not in faults[name, version]:
            faults[name, version].add(fault)
            judged = failures[fault.result].reads[name] if fault.result and name == fault.origin else version
            for write in readers.get((name, version), ()):
                # A mere doubt does not reach the tables of the relation's hooks either.
                is_own = write.relation == name or (
                    judged.data != version.data and record.steps[write.step].relation == name
                )
                if is_own and not version.is_new:
                    continue  # Main has those rows already, and the relation's own tests judge what became of them.
                waiting += [(write.relation, each, fault) for each in known[write.relation, write.version.location]]
    return faults


def _faulty_writes(record: Record, project: Project) -> Iterator[tuple[Write, Cause]]:
    yield from ((write, "overtaken") for write in _overtaken(record, project))
    yield from ((write, "renamed") for write in _through_a_former_name(record, project))
    for write in record.writes:
        step = record.steps[write.step]
        if step.status == "discarded":
            yield write, "stale"
        elif not step.is_done and (step.status != "writing" or step.command not in record.live):
            yield write, "pending"
        elif step.sampled:
            yield write, "partial"
        elif step.relation and step.relation not in project.all_relations:
            yield write, "removed"
        elif write.version.location in record.lost:
            yield write, "lost"
        elif write.relation in record.conflicts and not write.published:
            yield write, "conflict"
        elif not write.published and _is_hidden(record, project, write.relation):
            yield write, "unbranched"


def _overtaken(record: Record, project: Project) -> Iterator[Write]:
    """A hook that empties a newer version of a source than a model loaded deletes rows that the model never saw."""
    firsts = {name: writes[0] for name, writes in record.standing.items() if name not in project.builders}
    hooks = {name: each for name, each in firsts.items() if record.steps[each.step].kind != "outside"}
    last_loads = {
        (name, source): write
        for name in (record.standing.keys() & project.builders.keys() if hooks else ())
        for write in record.standing[name]
        for source in (project.reads(project.builders[name].parents) if write.is_blind else dict(write.reads))
        if source in hooks and record.is_later(hooks[source], write)
    }
    for (_, source), write in last_loads.items():
        loaded, changed = ({it.data for name, it in each.reads if name == source} for each in (write, hooks[source]))
        if loaded and changed and loaded.isdisjoint(changed):
            yield write


def _through_a_former_name(record: Record, project: Project) -> Iterator[Write]:
    """Tests find what was read by its name, so none can judge the rows that a model passed on under an earlier one."""
    tests = (each for each in project.tests.values() if each.blocking and each.per_row)
    tested = {it for test in tests for it in ([test.subject] if test.subject else test.parents)} & project.nodes.keys()
    for write in (each for writes in record.standing.values() for each in writes):
        names = {each.location: name for name, each in write.reads if each.location not in (ABSENT, UNVERSIONED)}
        then = {key: names[each] for key, each in record.steps[write.step].inputs.items() if each in names}
        then |= {name: name for name, _ in write.reads}  # An ephemeral model is known by its id.
        moved = (key for key in then.keys() & tested if {then[key]} != project.names([key]))
        if any(project.nodes[key].kind != "source" for key in moved) and any(it.is_new for _, it in write.reads):
            yield write


def _is_hidden(record: Record, project: Project, name: str) -> bool:
    """Staged, as `--empty` stages everything, though queries and tests of that name now go to main."""
    is_staged = name in record.staged and name in record.standing and name in project.all_relations
    return is_staged and record.present[name].location == UNVERSIONED
