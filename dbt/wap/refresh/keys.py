"""Chooses the columns by which a table's rows are replaced.

Any that can be traced give the right rows, and each refresh may choose anew. The best are those whose filter gets
down to the largest tables.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.core.plan import Plan, Table, is_exact
from dbt.wap.refresh.columns import reach
from dbt.wap.refresh.tracing import Tracer, UntraceableError

_MOST_COLUMNS = 6
_BY_USE = ("date", "timestamp", "bigint", "int", "string")  # Files can be skipped by these.


@dataclass(frozen=True)
class Keys:
    columns: Mapping[str, int]  # Their numbers in the plan, by their names in the table.
    query: str
    unreached: Counter[Table]  # The readings of tables that no filter on them gets down to.


def choose_keys(plan: Plan, tracer: Tracer, sizes: Mapping[Table, int], favoured: Sequence[str]) -> Keys:
    """`favoured` are in lower case, and are known to tell rows or files apart."""
    types = {name: plan.root.types[column] for name, column in plan.names.items()}
    usable = [name for name, kind in types.items() if is_exact(kind) and "<" not in kind and kind != "void"]
    reached = {name: reach(plan.root, frozenset([plan.names[name]])) for name in usable}

    def rank(name: str) -> tuple[int, bool, int]:
        weight = sum((1 + sizes.get(table, 0)) * times for table, times in reached[name].items())
        return -weight, name.lower() not in favoured, (*_BY_USE, types[name]).index(types[name])

    chosen: dict[str, int] = {}
    query, largest, obstacle = "", None, None
    for name in sorted(usable, key=rank):
        if len(chosen) < _MOST_COLUMNS and (largest is None or largest in reached[name]):
            try:
                query = tracer.keys([*chosen.values(), plan.names[name]])
            except UntraceableError as error:
                obstacle = obstacle or error
                continue
            chosen[name] = plan.names[name]
            largest = largest or max(reached[name], key=lambda table: sizes.get(table, 0), default=None)
    if not chosen:
        tracer.keys([])  # It names a step through which nothing can be traced.
        raise obstacle or UntraceableError()
    covered: Counter[Table] = Counter()
    for name in chosen:
        covered |= reached[name]
    return Keys(chosen, query, plan.root.tables - covered)
