"""Arranges a profile as captioned tables, for a terminal or the report."""

from collections.abc import Iterator

from dbt.wap.diff.layout import Block
from dbt.wap.quality.profile import ColumnProfile, Profile

_SHOWN_VALUES = 3
_LONGEST_VALUE = 30
_STRONGEST = 10


def profile_blocks(name: str, found: Profile, *, with_values: bool) -> Iterator[Block]:
    """Without `with_values`, nothing is shown that is some row's value."""
    headers = [
        "column",
        "type",
        "complete",
        "distinct",
        "mean",
        "min",
        "5%",
        "25%",
        "median",
        "75%",
        "95%",
        "max",
        "most frequent",
    ]
    width = len(headers) if with_values else headers.index("min")
    estimated = "" if found.exact else ". Quantiles, and distinct counts above a million, are estimates"
    yield Block(
        f"{name}: {found.rows:,} rows{estimated}", headers[:width], [_row(each)[:width] for each in found.columns]
    )
    strongest = sorted(found.correlations, key=lambda each: -abs(each["pearson"]))[:_STRONGEST]
    if strongest:
        rows = [[*each["columns"], f"{each['pearson']:.3f}"] for each in strongest]
        yield Block(f"{name}: the strongest correlations", ["column", "column", "Pearson's r"], rows)


def _row(column: ColumnProfile) -> list[str]:
    complete = "" if column.completeness is None else f"{int(column.completeness * 1000) / 1000:.1%}"
    quantiles = [_cell(each) for each in column.quantiles.values()] or [""] * 5
    frequent = [
        f"{_cell(each['value'])} ({each['count']:,})" for each in column.frequent[:_SHOWN_VALUES] if each["count"] > 1
    ]
    facts = [_cell(each) for each in (column.distinct, column.mean, column.min)]
    return [column.name, column.type, complete, *facts, *quantiles, _cell(column.max), ", ".join(frequent)]


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
