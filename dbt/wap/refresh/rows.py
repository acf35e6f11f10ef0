"""A query that is put together piece by piece, with its columns known by the numbers that they have in a plan."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dbt.wap.core.plan import Expression

_LONGEST_VALUE = 500  # An expression repeats the text of those that it reads, which could double at each step.


@dataclass(frozen=True)
class Rows:
    function: str  # See `Plan`.
    source: str
    values: Mapping[int, str] = field(default_factory=dict)  # SQL over the source.
    conditions: tuple[str, ...] = ()

    def can_compute(self, expression: Expression) -> bool:
        return expression.is_scalar and self.values.keys() >= {*expression.columns}

    def value(self, expression: Expression) -> str:
        arguments = [self.values[each] for each in expression.columns]
        return (
            arguments[0]
            if expression.is_column
            else f"{self.function}({', '.join([str(expression.number), *arguments])})"
        )

    def making(self, made: Mapping[int, Expression], *, keep: bool = False) -> "Rows":
        """With those of the columns that it can compute."""
        values = {column: self.value(each) for column, each in made.items() if self.can_compute(each)}
        rows = replace(self, values={**self.values, **values} if keep else values)
        return rows.nested() if any(len(each) > _LONGEST_VALUE for each in values.values()) else rows

    def where(self, conditions: Iterable[Expression]) -> "Rows":
        """Under those of the conditions that it can compute."""
        return replace(
            self, conditions=(*self.conditions, *(self.value(it) for it in conditions if self.can_compute(it)))
        )

    def only(self, columns: Collection[int]) -> "Rows":
        return replace(self, values={key: each for key, each in self.values.items() if key in columns})

    def query(self, *, distinct: bool = False) -> str:
        listed = ", ".join(f"{each} as c{column}" for column, each in sorted(self.values.items())) or "1"
        where = f" where {' and '.join(self.conditions)}" if self.conditions else ""
        return f"select {'distinct ' * distinct}{listed} from {self.source}{where}"

    def nested(self, *, distinct: bool = False) -> "Rows":
        return self._over(f"({self.query(distinct=distinct)})", self.values)

    def _over(self, source: str, columns: Iterable[int]) -> "Rows":
        return Rows(self.function, source, {each: f"c{each}" for each in columns})

    def with_others(self, others: Sequence["Rows"]) -> "Rows":
        """In the columns that all have."""
        common = set(self.values).intersection(*(each.values for each in others))
        queries = " union all ".join(each.only(common).query() for each in (self, *others))
        return self._over(f"({queries})", common) if others else self

    def with_a_row_of_nulls(self) -> "Rows":
        return self.with_others([Rows(self.function, "range(1)", dict.fromkeys(self.values, "null"))])

    def with_copies(self, blanked: Iterable[Collection[int]]) -> "Rows":
        """Each row again for each set of columns, with nulls in those."""
        sets = [each for each in blanked if not self.values.keys().isdisjoint(each)]
        if not sets:
            return self
        values = {column: f"c{column}" for column in self.values}
        for number, columns in enumerate(sets, 1):
            values |= {each: f"if(copy = {number}, null, c{each})" for each in values.keys() & columns}
        source = f"({self.query()}) lateral view explode(sequence(0, {len(sets)})) copies as copy"
        return Rows(self.function, source, values).nested()

    def exploded(self, generator: Expression, made: Sequence[int], *, is_outer: bool) -> "Rows":
        inner, names = self.nested(), ", ".join(f"c{each}" for each in made)
        source = f"{inner.source} lateral view {'outer ' * is_outer}{inner.value(generator)} made as {names}"
        return self._over(source, [*self.values, *made]).nested()

    def joined(self, kind: str, other: "Rows", conditions: Iterable[Expression]) -> "Rows":
        """Under those of the conditions that it can compute. The two have no column in common."""
        both = self._over("", [*self.values, *other.values])
        on = " and ".join(both.where(conditions).conditions) or "true"
        source = f"({self.query()}) {kind} join ({other.query()}) on {on}"
        return self._over(source, self.values if kind == "left semi" else both.values).nested()

    def sharing(self, columns: Collection[int], other: "Rows") -> "Rows":
        """Those that agree with some row of the other on these columns."""
        on = " and ".join(is_same(f"own.c{each}", f"other.c{each}") for each in sorted(columns))
        source = f"({self.query()}) own left semi join ({other.only(columns).query()}) other on {on}"
        return self._over(source, self.values).nested()


def is_same(one: str, other: str) -> str:
    """Null is a key like any other."""
    return f"{one} <=> {other}"
