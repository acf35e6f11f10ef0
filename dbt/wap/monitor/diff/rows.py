"""Rows added, removed and changed between a workspace's base and its present versions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.public import Public
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Array, Field, Map, Struct, Type
from dbt.wap.lake.published import published_sql
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.spark.sessions.session import Session

Row = Mapping[str, Any]


@dataclass(frozen=True)
class ChangedRow:
    key: Annotated[Row, Public("key")]
    before: Annotated[Row, Public("before")]  # The columns that differ.
    after: Annotated[Row, Public("after")]


@dataclass(frozen=True)
class RowDiff:
    # Empty if whole rows were compared, so that a changed row counts as removed and added.
    key: Annotated[tuple[str, ...], Public("key")]
    added: Annotated[int, Public("added")]
    removed: Annotated[int, Public("removed")]
    changed: Annotated[int, Public("changed")] = 0
    changed_by_column: Annotated[Mapping[str, int], Public("changed_by_column")] = field(default_factory=dict)
    added_sample: Annotated[Sequence[Row], Public("added_sample")] = ()
    removed_sample: Annotated[Sequence[Row], Public("removed_sample")] = ()
    changed_sample: Annotated[Sequence[ChangedRow], Public("changed_sample")] = ()
    note: Annotated[str | None, Public("note")] = None
    matched: Annotated[int, Public("matched")] = 0  # The keys that both versions have.


def compare_rows(
    workspace: SparkWorkspace,
    name: str,
    key: Sequence[str],
    samples: int,
    *,
    insist: bool,
    without: Collection[str] = (),
) -> RowDiff:
    """Without `insist`, a key that is no column of both versions is passed over."""
    session = workspace.sessions.shared()
    old, new = published_sql(workspace, name), workspace.sql_name(name) if workspace.pointers([name]) else None
    if old is None or new is None:
        rows = session.run(f"select * from {old or new}", limit=samples)
        sample = [dict(zip((each.name for each in rows.columns), row, strict=True)) for row in rows.rows]
        ((total,),) = session.run(f"select count(*) from {old or new}").rows
        return RowDiff((), total, 0, added_sample=sample) if new else RowDiff((), 0, total, removed_sample=sample)
    comparison = _Comparison(session, old, new, samples, {each.lower() for each in without})
    names = comparison.names
    if not names:
        raise WapError(f"The two versions of {name} share no column, so their rows cannot be compared.")
    spelt = {each.lower(): each for each in names}
    for column in key:
        if column.lower() not in spelt and insist:
            raise WapError(f"{column} is not a column of both versions of {name}.{suggestion(column, names)}")
    if not key or not spelt.keys() >= {column.lower() for column in key}:
        return comparison.whole_rows("No key is known, so whole rows were compared. Name one: --key")
    columns = [spelt[column.lower()] for column in key]
    if comparison.repeats(columns):
        return comparison.whole_rows(f"{', '.join(columns)} is not unique, so whole rows were compared.")
    return comparison.by_key(columns)


class _Comparison:
    """Both sides are cut to the columns that they share, renamed c0, c1 and so on."""

    def __init__(self, session: Session, old: str, new: str, samples: int, without: set[str]) -> None:
        self._session = session
        self._samples = samples
        earlier = {each.name.lower(): each for each in session.columns(f"select * from {old}")}
        wanted = earlier.keys() - without
        later = [each for each in session.columns(f"select * from {new}") if each.name.lower() in wanted]
        pairs = [(earlier[each.name.lower()], each) for each in later]
        self.names = [each.name for each in later]
        self._aliases = [f"c{index}" for index in range(len(pairs))]
        self._old = self._side(old, [_comparable(before, after) for before, after in pairs])
        self._new = self._side(new, [_comparable(after, before) for before, after in pairs])

    def _side(self, source: str, values: Sequence[str]) -> str:
        listed = ", ".join(f"{value} as {alias}" for value, alias in zip(values, self._aliases, strict=True))
        return f"(select {listed}, true as present from {source})"

    def _aliases_of(self, names: Sequence[str]) -> list[str]:
        return [self._aliases[self.names.index(name)] for name in names]

    def _sample(self, total: int, query: str) -> Sequence[tuple[Any, ...]]:
        return self._session.run(query, limit=self._samples).rows if total and self._samples else ()

    def _rows(self, total: int, query: str) -> list[Row]:
        return [dict(zip(self.names, row, strict=True)) for row in self._sample(total, query)]

    def repeats(self, key: Sequence[str]) -> bool:
        listed = ", ".join(self._aliases_of(key))
        sides = (f"select 1 from {side} group by {listed} having count(*) > 1" for side in (self._old, self._new))
        return bool(self._session.run(" union all ".join(sides), limit=1).rows)

    def whole_rows(self, note: str) -> RowDiff:
        listed = ", ".join(self._aliases)
        both = f"select *, -1 as sign from {self._old} union all select *, 1 as sign from {self._new}"
        net = f"(select {listed}, sum(sign) as net from ({both}) group by {listed})"
        totals = f"select coalesce(sum(greatest(net, 0)), 0), coalesce(sum(greatest(-net, 0)), 0) from {net}"
        ((added, removed),) = self._session.run(totals).rows
        new = self._rows(added, f"select {listed} from {net} where net > 0 order by {listed}")
        gone = self._rows(removed, f"select {listed} from {net} where net < 0 order by {listed}")
        return RowDiff((), added, removed, added_sample=new, removed_sample=gone, note=note)

    def by_key(self, key: Sequence[str]) -> RowDiff:
        keys = self._aliases_of(key)
        joined = f"{self._old} o full join {self._new} n on {' and '.join(f'o.{k} <=> n.{k}' for k in keys)}"
        differs = [f"o.present and n.present and not o.{each} <=> n.{each}" for each in self._aliases]
        conditions = [
            "o.present is null",
            "n.present is null",
            " or ".join(differs),
            "o.present and n.present",
            *differs,
        ]
        counts = ", ".join(f"count_if({condition})" for condition in conditions)
        ((added, removed, changed, matched, *by_column),) = self._session.run(f"select {counts} from {joined}").rows

        def query(condition: str, *sides: str) -> str:
            values = ", ".join(f"{side}.{each}" for side in sides for each in self._aliases)
            order = ", ".join(f"{sides[0]}.{each}" for each in keys)
            return f"select {values} from {joined} where {condition} order by {order}"

        return RowDiff(
            tuple(key),
            added,
            removed,
            changed,
            {name: total for name, total in zip(self.names, by_column, strict=True) if total},
            self._rows(added, query(conditions[0], "n")),
            self._rows(removed, query(conditions[1], "o")),
            [self._changed(key, row) for row in self._sample(changed, query(conditions[2], "o", "n"))],
            matched=matched,
        )

    def _changed(self, key: Sequence[str], row: Sequence[Any]) -> ChangedRow:
        size = len(self.names)
        before, after = (dict(zip(self.names, part, strict=True)) for part in (row[:size], row[size:]))
        moved = [name for name in self.names if repr(before[name]) != repr(after[name])]  # As NaN != NaN.
        return ChangedRow({n: after[n] for n in key}, {n: before[n] for n in moved}, {n: after[n] for n in moved})


def _comparable(own: Field, other: Field) -> str:
    """An expression that Spark can group by, order and compare with the other version's."""
    value, types = quote_name(own.name), (own.type, other.type)
    if str(own.type) == str(other.type):
        if isinstance(own.type, Map) and _is_ordered(own.type.key) and _is_ordered(own.type.value):
            return f"sort_array(map_entries({value}))"
        if _is_ordered(own.type):
            return value
    elif all(str(each).startswith(("int", "bigint", "float", "double", "decimal")) for each in types):
        return value
    return f"cast({value} as string)" if isinstance(own.type, str) else f"to_json({value})"


def _is_ordered(kind: Type) -> bool:
    if isinstance(kind, Struct):
        return all(_is_ordered(each.type) for each in kind.fields)
    return _is_ordered(kind.element) if isinstance(kind, Array) else not isinstance(kind, Map) and kind != "variant"
