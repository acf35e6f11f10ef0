"""Differences and profiles as captioned tables, for any kind of output."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.monitor.diff.impact import Impact
from dbt.wap.monitor.diff.rows import RowDiff
from dbt.wap.monitor.diff.summary import RelationSummary
from dbt.wap.monitor.profile import ColumnProfile, Profile

_SHOWN_VALUES = 3
_LONGEST_VALUE = 30
_STRONGEST = 10


@dataclass(frozen=True)
class Block:
    caption: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()


def blocks(summaries: Sequence[RelationSummary], compared: Mapping[str, RowDiff]) -> list[Block]:
    if not summaries:
        return [Block("Nothing differs.")]
    found = [Block("", ["relation", "type", "change", "rows before", "rows after"], list(map(_overview, summaries)))]
    for each in summaries:
        if each.change == "changed" and (each.columns or each.settings):
            rows = [
                [prefix + one.name, one.change, one.before or "", one.after or ""]
                for prefix, differences in (("column ", each.columns), ("", each.settings))
                for one in differences
            ]
            found.append(Block(f"{each.name}: columns and settings", ["what", "change", "before", "after"], rows))
        if each.name in compared:
            found += _row_blocks(each.name, compared[each.name])
    return found


def _overview(each: RelationSummary) -> list[object]:
    def shown(rows: int | None) -> str:
        return "expired" if not each.readable else "" if rows is None else f"{'about ' * (not each.rows_exact)}{rows:,}"

    return [each.name, each.type, each.change, shown(each.rows_before), shown(each.rows_after)]


def _row_blocks(name: str, diff: RowDiff) -> Iterator[Block]:
    by_key = f", {diff.changed:,} changed, by {', '.join(diff.key)}" if diff.key else ""
    caption = f"{name}: {diff.added:,} rows added, {diff.removed:,} removed{by_key}. {diff.note or ''}".strip()
    shares = [[column, total, _share(total / diff.matched)] for column, total in diff.changed_by_column.items()]
    yield Block(caption, ["column", "rows changed", "share of the rows in both"], shares)
    for label, sample in (("added", diff.added_sample), ("removed", diff.removed_sample)):
        if sample:
            yield Block(f"{name}: some {label} rows", list(sample[0]), [list(row.values()) for row in sample])
    cells = [
        [*row.key.values(), column, old, row.after[column]]
        for row in diff.changed_sample
        for column, old in row.before.items()
    ]
    if cells:
        yield Block(f"{name}: some changed rows", [*diff.key, "column", "before", "after"], cells)


def _share(share: float) -> str:
    """Never rounded to none or all."""
    return "100%" if share == 1 else "under 0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"


def impact_blocks(impacts: Sequence[Impact]) -> list[Block]:
    rows = [
        [f"{each.relation}.{each.column}", each.change, *fed]
        for each in impacts
        for fed in [(it.name, it.words) for it in each.feeds] or [("no model", "")]
    ]
    return [Block("What the changed columns feed", ["column", "change", "feeds", "there"], rows)] if rows else []


def profile_blocks(name: str, found: Profile, *, with_values: bool) -> Iterator[Block]:
    """Without `with_values`, nothing is shown that is some row's value."""
    headers = ["column", "type", "complete", "distinct", "mean"]
    headers += ["min", "5%", "25%", "median", "75%", "95%", "max", "most frequent"] if with_values else []
    estimated = "" if found.exact else ". Quantiles, and distinct counts above a million, are estimates"
    yield Block(f"{name}: {found.rows:,} rows{estimated}", headers, [_row(c)[: len(headers)] for c in found.columns])
    strongest = sorted(found.correlations, key=lambda each: -abs(each["pearson"]))[:_STRONGEST]
    if strongest:
        rows = [[*each["columns"], f"{each['pearson']:.3f}"] for each in strongest]
        yield Block(f"{name}: the strongest correlations", ["column", "column", "Pearson's r"], rows)
    if telling := sorted(found.mutual_information, key=lambda each: -each["normalized"])[:_STRONGEST]:
        rows = [[*each["columns"], f"{each['nats']:.3f}", f"{each['normalized']:.3f}"] for each in telling]
        yield Block(f"{name}: the most mutual information", ["column", "column", "nats", "from 0 to 1"], rows)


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
