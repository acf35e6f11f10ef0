"""The state of a branch in which a replaced version is compared with other relations.

Relations agree only once a job has updated them all, whether in one command or in one for each model. So commands are
taken in rounds, each of which ends before a node is built a second time. What has been rolled back since counts, as it
was there then.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from dbt.wap.core.evidence import Version, Write
from dbt.wap.gate.record import Record


def partners(
    record: Record,
    reader: Write,
    wanted: Mapping[str, Version],
    names: Collection[str],
    bases: Mapping[str, str],
    data_at: Callable[[str], str],
) -> dict[str, str]:
    """Where the `names` were at the end of the first round that left the `wanted` versions in place.

    `bases` are main's locations of what is staged. A name is left out if it has not moved since.
    """

    def location(name: str, command: int) -> str | None:
        writes = (each for each in record.writes if each.relation == name)
        steps = ((record.steps[each.step], each.version.location) for each in writes)
        written = [at for step, at in steps if step.command <= command]
        left = sorted((it.command, it.detail) for it in record.earlier if it.relation == name and it.command >= command)
        return written[-1] if written else left[0][1] if left else bases.get(name)

    def had(name: str, version: Version, command: int) -> bool:
        """A view that was made again with the same SQL is the same."""
        then = location(name, command) or record.present.get(name, version).location
        return then == version.location or data_at(then) == version.own

    ends = (each for each in _round_ends(record) if all(had(*it, each) for it in wanted.items()))
    end = next(ends, record.steps[reader.step].command)
    return {name: at for name in names if (at := location(name, end))}


def _round_ends(record: Record) -> list[int]:
    """The last command of each. Then 0, for the branch as it began, whose sources may be ahead of its tables."""
    built: dict[int, set[str]] = defaultdict(set)
    writers = {each.step for each in record.writes}
    first = min((record.steps[each].command for each in writers), default=0)
    ran = (it for it in record.steps.values() if it.is_done or (it.status == "discarded" and it.number in writers))
    for step in (each for each in ran if each.command >= first):
        built[step.command] |= {step.name} if step.kind == "node" else set()
    ends, last, in_round = list[int](), 0, set[str]()
    for command, nodes in sorted(built.items()):
        if not nodes.isdisjoint(in_round):
            ends.append(last)
            in_round = set()
        last, in_round = command, in_round | nodes
    return [*ends, last, 0]
