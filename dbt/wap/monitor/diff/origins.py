"""Which columns of the relations that a query names lead to each of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from dbt.wap.core.plan import (
    Explode,
    Expression,
    Filter,
    Group,
    Join,
    Named,
    Other,
    Scan,
    Select,
    Step,
    Table,
    Union,
    Window,
)

Origin = tuple[Table, str]  # A relation, and its column in lower case.
Found = frozenset[Origin]

_NONE: Found = frozenset()


@dataclass(frozen=True)
class Origins:
    columns: Mapping[int, Found]
    rows: Found = _NONE  # These decide which rows there are, as in a `where`, a join or a `group by`.
    unknown: Found = _NONE  # These may lead to anything.

    def of(self, expressions: Iterable[Expression]) -> Found:
        return _NONE.union(*(self.columns.get(column, _NONE) for each in expressions for column in each.columns))

    @property
    def all(self) -> Found:
        return _NONE.union(*self.columns.values())


def origins_of(root: Step) -> Origins:
    @cache
    def visit(step: Step) -> Origins:
        if isinstance(step, (Named, Scan)):
            name = step.name if isinstance(step, Named) else step.table
            return Origins({key: frozenset([(name, each.lower())]) for key, each in step.names.items()})
        inputs = [visit(each) for each in step.inputs]
        return _above(step, _together(inputs), inputs)

    return visit(root)


def _together(inputs: list[Origins]) -> Origins:
    keys = {key for each in inputs for key in each.columns}
    columns = {key: _NONE.union(*(each.columns.get(key, _NONE) for each in inputs)) for key in keys}
    return Origins(
        columns, _NONE.union(*(each.rows for each in inputs)), _NONE.union(*(each.unknown for each in inputs))
    )


def _above(step: Step, below: Origins, inputs: list[Origins]) -> Origins:
    columns, rows, unknown = dict(below.columns), below.rows, below.unknown
    if isinstance(step, (Select, Window, Other)) and step.made is not None:
        columns |= {key: below.of([each]) for key, each in step.made.items()}
    elif isinstance(step, Other):
        columns, unknown = {}, unknown | below.all
    if isinstance(step, Group):
        rows |= below.of(step.by)
    elif isinstance(step, (Filter, Join)):
        rows |= below.of(step.conditions)
    elif isinstance(step, Explode):
        rows |= below.of([step.generator])
        columns |= dict.fromkeys(step.made, below.of([step.generator]))
    elif isinstance(step, Union) and not step.keeps_all:
        rows |= below.all
    if isinstance(step, Join) and step.is_subquery:  # What it makes of the rows that it looks up is not in the plan.
        unknown |= inputs[1].all - rows
    return Origins({key: columns.get(key, _NONE) for key in step.types}, rows, unknown)
