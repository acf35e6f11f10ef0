"""Follows changed rows up through a query, to find values that its changed rows must have.

Every answer may have rows too many, and never lacks one. So a condition that cannot be computed is left out, and no
aggregate or window function is ever computed: on a tie it could give another value than it gave for the stored rows.
"""

from collections.abc import Mapping, Sequence

from dbt.wap.core.plan import (
    Explode,
    Expression,
    Filter,
    Group,
    Join,
    Other,
    Plan,
    Scan,
    Select,
    Step,
    Table,
    Union,
    Window,
    is_exact,
)
from dbt.wap.core.sql import quote_name
from dbt.wap.refresh.changes import sql_name
from dbt.wap.refresh.columns import Columns, columns_in, used_columns
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.refresh.rows import Rows

_MOST_VISITS = 20_000  # A CTE is visited once for each way to it.
_MORE_READINGS = 6  # Than the query's own. Spark's planning grows much faster than a chain of joins does.
_ON_TOP = "Keep that part in a view, or in a model that is built in full"
_MOVE = "Move that into a model of its own"


class UntraceableError(DeclinedError):
    """These columns will not do, though others may."""

    def __init__(self, text: str = "") -> None:
        general = (
            "none of its columns is kept by every `group by` and `partition by`. Select one that is, or split the model"
        )
        super().__init__("shape", text or general)


class Tracer:
    def __init__(self, plan: Plan, changes: Mapping[Table, str], shrunk: frozenset[Table]) -> None:
        """`changes` are queries of the changed rows, in the columns that the plan uses. `shrunk` have lost some."""
        self._plan, self._changes, self._shrunk = plan, changes, shrunk
        self._used = used_columns(plan.root)
        self._known: dict[Step, Columns] = {}
        self._visits = self._readings = 0

    def keys(self, columns: Sequence[int]) -> str:
        """A query with these columns, named c and their number, in which each changed row has a match."""
        self._visits = self._readings = 0
        rows, own = self._changed(self._plan.root, frozenset(columns)), self._plan.root.tables.total()
        if self._readings > own + _MORE_READINGS:
            raise UntraceableError(
                f"finding its changed rows would read tables {self._readings} times, against {own}. Split the model"
            )
        return rows.only(columns).query(distinct=True)

    def _visit(self) -> None:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise DeclinedError("shape", "it reads its CTEs in too many ways to follow. Split the model")

    def _changed(self, step: Step, wanted: Columns) -> Rows:
        """Each row that the step has more or less often than before agrees with one of these, on all their columns."""
        self._visit()
        if isinstance(step, Scan):
            return self._reading(step, f"({self._changes[step.table]})")
        if isinstance(step, Other):
            raise DeclinedError("shape", f"what changed goes through {step.what}. {_ON_TOP}")
        if isinstance(step, Window):
            return self._changed_partitions(step, wanted)
        changed = [side for side, each in enumerate(step.inputs) if each.reads_any(self._changes)]
        if isinstance(step, Join):
            first, *others = (self._changed_matches(step, side, wanted) for side in changed)
        else:
            first, *others = (self._changed(step.inputs[side], self._sources(step, wanted)) for side in changed)
        return self._through(step, first.with_others(others), wanted)

    def _ever(self, step: Step, wanted: Columns) -> Rows:
        """Each row that the step has, or had, agrees with one of these."""
        self._visit()
        if not wanted:
            return Rows(self._plan.function, "range(1)")
        if not wanted <= self._computable(step):
            raise UntraceableError
        if isinstance(step, Scan):
            self._readings += 1
            return self._reading(step, sql_name(step.table)).with_others(self._former(step))
        if isinstance(step, Join):
            return self._ever_joined(step, wanted)
        first, *others = (self._ever(each, self._sources(step, wanted)) for each in step.inputs)
        rows = self._through(step, first.with_others(others), wanted)
        return self._lean(step, rows, wanted) if isinstance(step, Group) else rows

    def _former(self, step: Scan) -> list[Rows]:
        return [self._changed(step, frozenset())] if step.table in self._shrunk else []

    def _reading(self, step: Scan, source: str) -> Rows:
        used = self._used[step.table]
        return Rows(self._plan.function, source, {key: quote_name(it) for key, it in step.names.items() if it in used})

    def _lean(self, step: Step, rows: Rows, wanted: Columns) -> Rows:
        return rows.only(wanted).nested(distinct=all(is_exact(step.types[each]) for each in wanted))

    def _made(self, step: Select) -> Mapping[int, Expression]:
        return step.labels if isinstance(step, Group) else {key: it for key, it in step.made.items() if it.is_scalar}

    def _computable(self, step: Step) -> Columns:
        """The columns that `_ever` can give."""
        if step not in self._known:
            below = [self._computable(each) for each in step.inputs]
            found = frozenset().union(*below)
            if isinstance(step, Scan):
                found = frozenset(step.types)
            elif isinstance(step, Other):
                found = frozenset()
            elif isinstance(step, Select):
                found = frozenset(key for key, each in self._made(step).items() if found >= {*each.columns})
            elif isinstance(step, Union):
                found = found.intersection(*below, self._carried(step))
            elif isinstance(step, Explode) and step.generator.is_scalar and found >= {*step.generator.columns}:
                found |= {*step.made}
            self._known[step] = found.intersection(step.types)
        return self._known[step]

    def _carried(self, step: Union) -> Columns:
        return frozenset(key for key, kind in step.types.items() if step.keeps_all or is_exact(kind))

    def _sources(self, step: Step, wanted: Columns) -> Columns:
        """The columns of its inputs that these are made of."""
        if isinstance(step, Select):
            if not wanted <= (made := self._made(step)).keys():
                raise UntraceableError
            return columns_in(made[each] for each in wanted)
        if isinstance(step, Explode) and not wanted.isdisjoint(step.made):
            if not step.generator.is_scalar:
                raise UntraceableError
            return wanted.difference(step.made) | columns_in([step.generator])
        if isinstance(step, Union) and not wanted <= self._carried(step):
            raise UntraceableError
        return wanted

    def _through(self, step: Step, rows: Rows, wanted: Columns) -> Rows:
        if isinstance(step, Select):
            return rows.making(self._made(step))
        if isinstance(step, Filter):
            return rows.where(step.conditions)
        if isinstance(step, Explode) and not wanted.isdisjoint(step.made):
            return rows.exploded(step.generator, step.made, is_outer=step.is_outer)
        return rows.only(self._carried(step) if isinstance(step, Union) else step.types)

    def _changed_partitions(self, step: Window, wanted: Columns) -> Rows:
        """Any row of a partition may change with any other."""
        source = step.inputs[0]
        if not step.by:
            raise DeclinedError("shape", f"what changed goes through a window without `partition by`. {_ON_TOP}")
        if wanted <= step.partition:
            return self._changed(source, wanted).only(step.partition)
        if not (by := step.partition & self._computable(source)):
            raise UntraceableError
        return self._ever(source, wanted | by).sharing(by, self._changed(source, by))

    def _links(self, step: Join) -> list[Expression]:
        """The conditions to match rows by. Without its equalities, a join would take far longer than the query."""
        known = self._computable(step.inputs[0]) | self._computable(step.inputs[1])
        offered = [each for each, _, _ in step.equalities(0)] or step.conditions
        links = [each for each in offered if each.is_scalar and known >= {*each.columns}]
        if offered and not links:
            raise UntraceableError(f"it joins on nothing but the result of an aggregate or a window. {_MOVE}")
        return links

    def _padded(self, step: Join, rows: Rows) -> Rows:
        """A row may have gained its first match, or lost its last."""
        return rows.with_copies(step.inputs[1 - side].types for side in (0, 1) if step.keeps(side))

    def _changed_matches(self, step: Join, side: int, wanted: Columns) -> Rows:
        """The rows of a join that changed because of one side."""
        own, other = step.inputs[side], step.inputs[1 - side]
        mine, theirs = wanted.intersection(own.types), wanted.intersection(other.types)
        twins = {
            b.columns[0]: a
            for _, a, b in step.equalities(side)
            if b.is_column
            and b.columns[0] in theirs
            and is_exact(b.type)
            and a.type == b.type
            and a.is_scalar
            and self._computable(own) >= {*a.columns}
        }
        if theirs <= twins.keys():  # The other side need not be read.
            return self._padded(step, self._changed(own, mine | columns_in(twins.values())).making(twins, keep=True))
        linked = columns_in(self._links(step))
        needed = mine | linked.intersection(own.types)
        changed = self._changed(own, needed)
        if not needed:
            raise UntraceableError(f"what changed is joined to every row. {_MOVE}")
        changed, matches = (
            self._lean(own, changed, needed),
            self._ever(other, theirs | linked.intersection(other.types)),
        )
        if not mine and not step.keeps(side):
            return matches.joined("left semi", changed, step.conditions)
        return self._padded(step, changed.joined("left" if step.keeps(side) else "inner", matches, step.conditions))

    def _ever_joined(self, step: Join, wanted: Columns) -> Rows:
        for side, source in enumerate(step.inputs):
            if wanted <= source.types.keys():
                rows = self._ever(source, wanted)
                return rows.with_a_row_of_nulls() if step.keeps(1 - side) else rows
        needed = wanted | columns_in(self._links(step))
        left, right = (self._ever(each, needed.intersection(each.types)) for each in step.inputs)
        return self._padded(step, left.joined(step.kind, right, step.conditions))
