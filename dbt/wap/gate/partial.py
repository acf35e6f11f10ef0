"""Which staged relations have to stay behind when a person publishes only the passing ones."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator

from dbt.wap.core.evidence import ABSENT
from dbt.wap.core.project import Project
from dbt.wap.gate.blocked import Fault
from dbt.wap.gate.decide import Verdict
from dbt.wap.gate.record import Record
from dbt.wap.gate.ties import Ties

_ANY = ""
_MADE_FROM = "it is made from {}, which is held back"


def held_back(
    record: Record, project: Project, verdict: Verdict, conflicts: Collection[str], reshaped: Collection[str]
) -> dict[str, str]:
    """Each with the reason. `reshaped` are the relations whose columns differ from main's."""
    if verdict.running or verdict.unfinished:  # Nobody knows what a hook or macro left half done.
        return dict.fromkeys(record.staged, "a command on the branch is running, or did not finish")
    along: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for cause, name, reason in _ties(record, project, verdict, reshaped):
        along[cause].append((name, reason.replace("{}", cause)))
    held: dict[str, str] = {}
    waiting = deque(_unfit(record, project, verdict, conflicts))
    while waiting:
        name, reason = waiting.popleft()
        if name not in held:
            held[name] = reason
            waiting += [*along[name], *along.pop(_ANY, ())]
    # What was never built is named only if nothing else says why the branch stays open.
    return {name: held[name] for name in sorted([name for name in held if name in record.staged] or held)}


def _unfit(record: Record, project: Project, verdict: Verdict, conflicts: Collection[str]) -> Iterator[tuple[str, str]]:
    yield from ((name, Fault("conflict", name).words(name)) for name in conflicts)
    yield from ((name, fault.words(name)) for name, fault in verdict.blocked.items())
    for each in verdict.required:
        yield from ((name, f"{each.test.name} has not passed") for name in each.holds if not each.is_met)
    for view in verdict.broken_views:
        names = project.reads([project.builders[view].id])
        yield from ((name, f"it would break the view {view}") for name in names if name in record.staged)


def _ties(
    record: Record, project: Project, verdict: Verdict, reshaped: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """A relation, another that is held back if it is, and why."""
    ties = Ties(record, project)
    for step in record.steps.values():
        together = ties.relations(
            [step.number, *ties.followers(step.number), *ties.sole_copies(step.number, lambda _: True)]
        )
        for cause in ties.relations([step.number]) | ({step.relation} if step.relation and not step.is_done else set()):
            yield from ((cause, name, "it cannot be published without {}, which is held back") for name in together)
    # Their staged versions have main's rows too, and those may be the ones that were rejected.
    rejected = {name for each in verdict.failed for name in each.rejects} & project.builders.keys()
    grown = {name for name in rejected if project.builders[name].accumulates}
    for write, reads in record.ancestry:
        staged = (name for name, each in reads if name in record.staged and (each.is_new or name in grown))
        yield from ((name, write.relation, _MADE_FROM) for name in staged)
    for name in record.staged:
        node = project.builders.get(name)
        for other in (each for each in record.behind.get(name, ()) if each in record.staged):
            yield other, name, _MADE_FROM
            if other in reshaped:
                yield name, other, "its columns changed under the view {}, which is held back"
        # A table that no node builds may be the other half of a rename.
        if record.present[name].location == ABSENT or (node is None and name in reshaped and _drops(record)):
            yield _ANY, name, "drops and renames go only with the whole branch"
    for test in (each for each in project.tests.values() if each.stores):
        yield from (
            (name, str(test.stores), _MADE_FROM) for name in project.reads(test.parents) if name in record.staged
        )
    for each in verdict.required:
        reason = f"{each.test.name} passed only together with {{}}, which is held back"
        yield from ((name, other, reason) for name in each.holds for other in each.holds)


def _drops(record: Record) -> bool:
    return any(record.present[name].location == ABSENT for name in record.staged)
