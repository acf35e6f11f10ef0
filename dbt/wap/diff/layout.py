"""Arranges a comparison as captioned tables, for a terminal, Markdown or the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.diff.rows import RowDiff
from dbt.wap.diff.summary import RelationSummary


@dataclass(frozen=True)
class Block:
    caption: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()


def blocks(summaries: Sequence[RelationSummary], compared: Mapping[str, RowDiff]) -> list[Block]:
    if not summaries:
        return [Block("Nothing differs.")]
    found = [
        Block("", ["relation", "type", "change", "rows before", "rows after"], [_overview(each) for each in summaries])
    ]
    for each in summaries:
        if each.change == "changed" and (each.columns or each.settings):
            differences = [("column " + one.name, one) for one in each.columns] + [
                (one.name, one) for one in each.settings
            ]
            rows = [[label, one.change, one.before or "", one.after or ""] for label, one in differences]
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
    yield Block(caption, ["column", "rows changed"], list(diff.changed_by_column.items()))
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
