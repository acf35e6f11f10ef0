"""A query as a tree of the few steps that tell where its rows and columns come from. Spark resolved its names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Table = tuple[str, ...]  # With its catalog.

# Of these, two values can be equal and still be told apart, as 0.0 and -0.0 can, or they cannot be compared at all.
_INEXACT = re.compile(r"\b(?:float|double|map|variant|collate|interval|session|geometry|geography)\b")


def is_exact(kind: str) -> bool:
    return not _INEXACT.search(kind)


@dataclass(frozen=True)
class Expression:
    """It is known by what it reads. Only Spark can compute it."""

    number: int
    type: str
    columns: tuple[int, ...]
    is_scalar: bool = True  # One row is enough to compute it.
    is_column: bool = False
    sides: tuple["Expression", ...] = ()  # If it says that two are equal.

    @classmethod
    def of_column(cls, column: int, kind: str) -> "Expression":
        return cls(-1, kind, (column,), is_column=True)


@dataclass(frozen=True, eq=False)
class Step:
    types: Mapping[int, str]  # Of its columns, each known by a number.
    inputs: Sequence["Step"]

    @cached_property
    def tables(self) -> Counter[Table]:
        """How often it reads each."""
        return sum((each.tables for each in self.inputs), Counter())

    def reads_any(self, tables: Iterable[Table]) -> bool:
        return not self.tables.keys().isdisjoint(tables)


@dataclass(frozen=True, eq=False)
class Scan(Step):
    table: Table
    names: Mapping[int, str]

    @cached_property
    def tables(self) -> Counter[Table]:
        return Counter([self.table])


@dataclass(frozen=True, eq=False)
class Select(Step):
    made: Mapping[int, Expression]


@dataclass(frozen=True, eq=False)
class Group(Select):
    by: Sequence[Expression]

    @cached_property
    def labels(self) -> Mapping[int, Expression]:
        """The columns that any one row of a group is enough to compute."""
        vague = {column for each in self.by if not is_exact(each.type) for column in each.columns}
        return {key: each for key, each in self.made.items() if each.is_scalar and vague.isdisjoint(each.columns)}


@dataclass(frozen=True, eq=False)
class Window(Step):
    """It adds columns to its input's, as the next two do."""

    made: Mapping[int, Expression]
    by: Sequence[Expression]

    @cached_property
    def partition(self) -> frozenset[int]:
        return frozenset(each.columns[0] for each in self.by if each.is_column and is_exact(each.type))


@dataclass(frozen=True, eq=False)
class Explode(Step):
    generator: Expression
    made: Sequence[int]
    is_outer: bool


@dataclass(frozen=True, eq=False)
class Filter(Step):
    conditions: Sequence[Expression]


@dataclass(frozen=True, eq=False)
class Named(Filter):
    """A table or view of a catalog, as the query names it. It has no conditions."""

    name: Table
    names: Mapping[int, str]


@dataclass(frozen=True, eq=False)
class Join(Step):
    """A `lookup` has only its left side's columns. It stands for a semi or anti join, or for a subquery."""

    kind: Literal["inner", "left", "right", "full", "lookup"]
    conditions: Sequence[Expression]
    is_subquery: bool = False

    def keeps(self, side: int) -> bool:
        """Whether rows of that side come out without a match, beside nulls."""
        return self.kind in ("full", ("left", "right")[side])

    def equalities(self, side: int) -> list[tuple[Expression, Expression, Expression]]:
        """Each condition that equates something of this side with something of the other, and those two."""
        own, other = self.inputs[side].types.keys(), self.inputs[1 - side].types.keys()
        pairs = ((it, *sides) for it in self.conditions if it.sides for sides in (it.sides, it.sides[::-1]))
        return [
            (it, a, b)
            for it, a, b in pairs
            if a.columns and b.columns and own >= {*a.columns} and other >= {*b.columns}
        ]


@dataclass(frozen=True, eq=False)
class Union(Step):
    """Its inputs have its columns. It stands for `except` and `intersect` too."""

    keeps_all: bool


@dataclass(frozen=True, eq=False)
class Other(Step):
    """Any of its rows and columns may depend on anything in its inputs."""

    what: str
    made: Mapping[int, Expression] | None = None  # What each column is computed from, where that is known.


@dataclass(frozen=True)
class Plan:
    root: Step
    names: Mapping[str, int]  # The query's columns, in their order.
    function: str  # In the session that made the plan, it computes an expression: function(number, columns...).
