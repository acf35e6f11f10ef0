"""Describes each column of a relation, and suggests the tests that hold on it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from dbt.wap.core.information import Variable, mutual_information_sql
from dbt.wap.core.public import Public
from dbt.wap.core.sql import quote_name
from dbt.wap.spark.sessions.session import Session

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# Up to this many rows, distinct counts and quantiles are exact.
EXACT_ROWS = 1_000_000
_FREQUENT = 10
_MOST_CORRELATED = 20
_MOST_INFORMING = 12
_NUMERIC = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")
_UNORDERED = ("binary", "variant", "void", "struct", "array", "map")


@dataclass(slots=True)
class ColumnProfile:
    name: Annotated[str, Public("name")]
    type: Annotated[str, Public("type")]
    nulls: Annotated[int, Public("nulls")] = 0
    completeness: Annotated[float | None, Public("completeness")] = None  # The share that is neither null nor blank.
    distinct: Annotated[int | None, Public("distinct")] = None
    min: Annotated[Any, Public("min")] = None
    max: Annotated[Any, Public("max")] = None
    mean: Annotated[float | None, Public("mean")] = None
    quantiles: Annotated[Mapping[str, float], Public("quantiles")] = field(default_factory=dict)
    frequent: Annotated[list[Mapping[str, Any]], Public("frequent")] = field(default_factory=list)

    @property
    def is_numeric(self) -> bool:
        return self.type.partition("(")[0] in _NUMERIC

    @property
    def is_ordered(self) -> bool:
        return self.type.partition("<")[0] not in _UNORDERED


@dataclass(frozen=True)
class Profile:
    rows: Annotated[int, Public("rows")]
    exact: Annotated[bool, Public("exact")]
    columns: Annotated[Sequence[ColumnProfile], Public("columns")]
    correlations: Annotated[Sequence[Mapping[str, Any]], Public("correlations")]
    mutual_information: Annotated[Sequence[Mapping[str, Any]], Public("mutual_information")]


def profile(session: Session, source: str) -> Profile:
    columns = [ColumnProfile(each.name, str(each.type)) for each in session.columns(f"select * from {source}")]
    ((rows,),) = session.run(f"select count(*) from {source}").rows
    exact = rows <= EXACT_ROWS
    asked = [(column, key, sql) for column in columns for key, sql in _aggregates(column, exact)]
    pairs = list(itertools.combinations([each.name for each in columns if each.is_numeric][:_MOST_CORRELATED], 2))
    correlations = [f"corr({quote_name(one)}, {quote_name(other)})" for one, other in pairs]
    (values,) = session.run(f"select {', '.join([*(sql for _, _, sql in asked), *correlations])} from {source}").rows
    for (column, key, _), value in zip(asked, values, strict=False):
        setattr(column, key, dict(zip(map(str, QUANTILES), value or (), strict=False)) if key == "quantiles" else value)
    _count_values(session, source, [each for each in columns if each.is_ordered], exact)
    found = zip(pairs, values[len(asked) :], strict=True)
    finite = [{"columns": pair, "pearson": r} for pair, r in found if r is not None and math.isfinite(r)]
    return Profile(rows, exact, columns, finite, _mutual_information(session, source, columns, rows))


def _mutual_information(
    session: Session, source: str, columns: Sequence[ColumnProfile], rows: int
) -> list[Mapping[str, Any]]:
    """A column of ids would seem to tell all about any other, and a constant one tells nothing."""
    varying = [each for each in columns if each.is_ordered and (each.distinct or 0) + bool(each.nulls) > 1]
    variables = {each.name: Variable(quote_name(each.name), each.type) for each in varying}
    names = [it.name for it in varying if variables[it.name].is_binned or 2 * (it.distinct or 0) <= rows][
        :_MOST_INFORMING
    ]
    if not (pairs := list(itertools.combinations(range(len(names)), 2))):
        return []
    sample = (
        source
        if rows <= EXACT_ROWS
        else f"(select * from {source} tablesample ({100 * EXACT_ROWS / rows:.6f} percent) repeatable (0))"
    )
    found = sorted(session.run(mutual_information_sql(sample, [variables[each] for each in names], pairs)).rows)
    return [
        {"columns": [names[each] for each in pairs[at]], "nats": nats, "normalized": share}
        for at, nats, share, _ in found
    ]


def _aggregates(column: ColumnProfile, exact: bool) -> Iterator[tuple[str, str]]:
    name = quote_name(column.name)
    filled = f"{name} rlike '\\\\S'" if column.type == "string" else f"{name} is not null"
    yield "nulls", f"count_if({name} is null)"
    yield "completeness", f"try_divide(count_if({filled}), count(*))"
    if column.is_ordered:
        yield "min", f"min({name})"
        yield "max", f"max({name})"
        yield "distinct", f"approx_count_distinct({name}, 0.02)"
    if column.is_numeric:
        number = f"nanvl(cast({name} as double), null)"
        yield "mean", f"avg({number})"
        yield "quantiles", f"{'percentile' if exact else 'percentile_approx'}({number}, array{QUANTILES})"


def _count_values(session: Session, source: str, columns: Sequence[ColumnProfile], exact: bool) -> None:
    """In one pass over all columns. On a large table, those whose values hardly repeat are left out."""
    columns = [each for each in columns if exact or (each.distinct or 0) <= EXACT_ROWS]
    if not columns:
        return
    texts = ", ".join(f"cast({quote_name(each.name)} as string)" for each in columns)
    cells = f"select posexplode(array({texts})) from {source}"
    counted = f"select pos, col, count(*) as n from ({cells}) where col is not null group by pos, col"
    windows = "row_number() over (partition by pos order by n desc, col) as place, count(*) over (partition by pos)"
    ranked = f"select pos, col, n, {windows} from ({counted})"
    most_frequent = session.run(f"select * from ({ranked}) where place <= {_FREQUENT} order by pos, place").rows
    for position, value, count, _, distinct in most_frequent:
        columns[position].distinct = distinct
        columns[position].frequent.append({"value": value, "count": count})


def suggested_tests(found: Profile, column: ColumnProfile) -> list[object]:
    """As dbt's YAML has them. Each holds on the profiled rows."""
    present = found.rows - column.nulls
    if not present:
        return []
    tests: list[object] = ["not_null"] if not column.nulls else []
    is_whole = column.type in ("string", "int", "bigint")
    values = [each["value"] for each in column.frequent]
    if is_whole and present > 1 and column.frequent and column.frequent[0]["count"] == 1:
        return [*tests, "unique"]
    # dbt puts a value between quotes as it is, and renders it as Jinja first.
    is_plain = all(each.isprintable() and not set(each) & set("'\\{($") for each in values)
    are_few = len(values) == column.distinct and present >= 5 * len(values)
    if column.type == "string" and values and is_plain and are_few:
        tests.append({"accepted_values": {"arguments": {"values": sorted(values)}}})
    if column.is_numeric and math.isfinite(column.min) and math.isfinite(column.max):
        limits = {"min": 0 if column.min >= 0 else -_round_up(-column.min), "max": _round_up(max(0, column.max))}
        tests.append({"wap_range": {"arguments": limits}})
    return tests


def _round_up(value: Any) -> int:
    """To a power of ten, as tomorrow's values will not stop at today's largest."""
    return int(10 ** len(str(math.floor(value))))
