"""Which columns of its tables a query uses, and which of its own can be followed back to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from dbt.wap.core.plan import Explode, Expression, Filter, Group, Join, Scan, Select, Step, Table, Union, Window

Columns = frozenset[int]


def columns_in(expressions: Iterable[Expression]) -> Columns:
    return frozenset(column for each in expressions for column in each.columns)


def used_columns(root: Step) -> dict[Table, dict[str, str]]:
    """By name, with their types. A change in any other column changes nothing."""
    found: dict[Table, dict[str, str]] = defaultdict(dict)
    waiting, seen = [(root, frozenset(root.types))], set()
    while waiting:
        step, needed = entry = waiting.pop()
        if entry not in seen:
            seen.add(entry)
            if isinstance(step, Scan):
                found[step.table] |= {step.names[each]: step.types[each] for each in sorted(needed)}
            waiting += [(source, columns.intersection(source.types)) for source, columns in _needs(step, needed)]
    return found


def _needs(step: Step, needed: Columns) -> Iterator[tuple[Step, Columns]]:
    for position, source in enumerate(step.inputs):
        if isinstance(step, Select):
            by = step.by if isinstance(step, Group) else ()
            yield source, columns_in([*by, *(step.made[each] for each in needed)])
        elif isinstance(step, Window):
            yield source, needed | columns_in([*step.by, *step.made.values()])
        elif isinstance(step, Explode):
            yield source, needed | columns_in([step.generator])
        elif isinstance(step, Filter) or (isinstance(step, Join) and (step.kind, position) != ("lookup", 1)):
            yield source, needed | columns_in(step.conditions)
        else:
            yield source, needed if isinstance(step, Union) and step.keeps_all else frozenset(source.types)


def reach(step: Step, columns: Columns) -> Counter[Table]:
    """The readings of tables that Spark moves a filter on these columns down to."""
    found: Counter[Table] = Counter()
    if not columns:
        return found
    if isinstance(step, Scan):
        return step.tables
    if isinstance(step, Select):
        made = step.labels if isinstance(step, Group) else step.made
        if all(each in made and made[each].is_scalar for each in columns):
            return reach(step.inputs[0], columns_in(made[each] for each in columns))
    elif isinstance(step, Join):
        for side in (0, 1):
            if columns <= step.inputs[side].types.keys() and not step.keeps(1 - side):
                twins = {a.columns[0]: b.columns[0] for _, a, b in step.equalities(side) if a.is_column and b.is_column}
                across = frozenset(twins[each] for each in columns) if columns <= twins.keys() else frozenset()
                return reach(step.inputs[side], columns) + reach(step.inputs[1 - side], across)
    elif isinstance(step, (Filter, Explode, Union)) or (isinstance(step, Window) and columns <= step.partition):
        return sum((reach(each, columns) for each in step.inputs if columns <= each.types.keys()), found)
    return found
