"""The rows in which a table differs from an earlier version, found by comparing the files of the two.

Iceberg's incremental scan would ignore overwrites and deletes, and its changelog scan refuses delete files.
"""

import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dbt.wap.core.plan import Table, is_exact
from dbt.wap.core.sql import quote_name
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.spark.sessions.session import Session

Span = tuple[int | None, int]  # Two snapshots. None stands for a table that was never written.

_SCHEMA = "__wap_changes"  # As in Changes.java.
_MOST_SPANS = 10  # Each lists all files twice.


def sql_name(table: Table) -> str:
    return ".".join(map(quote_name, table))


def subset_name(table: Table, label: str) -> str:
    return sql_name((table[0], _SCHEMA, label))


def spans_since(name: str, metadata: Metadata, earlier: Collection[int]) -> list[Span]:
    """The stretches of history, from any of the `earlier` snapshots to the present one, that are not compaction."""
    kept = [each for each in earlier if each in metadata.snapshots]
    if metadata.snapshot_id is None or not (kept or 0 in earlier):
        raise DeclinedError("expired", f"the snapshot of {name} that it last read is gone. Keep snapshots for longer")
    later, start = [], kept[0] if kept else None
    for snapshot in metadata.ancestry():
        if snapshot["snapshot-id"] in kept:
            start = snapshot["snapshot-id"]
            break
        later.append(snapshot)
    spans: list[Span] = []
    before = start
    for snapshot in reversed(later):
        number = snapshot["snapshot-id"]
        if not (metadata.is_compaction(number) and before is not None and snapshot.get("parent-snapshot-id") == before):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == before else before, number))
        before = number
    return spans if len(spans) <= _MOST_SPANS else [(start, metadata.snapshot_id)]


@dataclass(frozen=True)
class Change:
    """The files that a table gained and lost. They are two tables of the session, and these are their rows."""

    table: Table
    label: str
    added: int
    removed: int

    @classmethod
    def find(cls, session: Session, table: Table, spans: Collection[Span]) -> "Change":
        label = uuid.uuid4().hex
        names = {role: f"{role}_{label}" for role in ("added", "removed")}
        return cls(table, label, **session.request("compare", sql_name(table), table=table[1:], spans=spans, **names))

    @property
    def added_name(self) -> str:
        return f"added_{self.label}"

    def rows(self, columns: Mapping[str, str]) -> str:
        """A query of these columns, by name and type, in the rows that are more or less often there than they were.

        Copy-on-write carries unchanged rows into new files. Here they cancel out, unless Spark cannot compare them.
        """
        listed = "".join(f"{quote_name(each)}, " for each in columns)
        sides = [("added", 1)] * (self.added > 0 or not self.removed) + [("removed", -1)] * (self.removed > 0)
        signed = " union all ".join(
            f"select {listed}{sign} as dbt_sign from {subset_name(self.table, f'{role}_{self.label}')}"
            for role, sign in sides
        )
        # As text, 0.0 and -0.0 differ.
        floats = {name for name, kind in columns.items() if kind in ("float", "double")}
        if len(sides) == 1 or not all(is_exact(kind) or name in floats for name, kind in columns.items()):
            return signed
        shown = "".join(
            ("any_value({0}) as {0}, " if it in floats else "{0}, ").format(quote_name(it)) for it in columns
        )
        compared = [
            ("cast({} as string)" if it in floats else "{}").format(f"dbt_rows.{quote_name(it)}") for it in columns
        ]
        groups = f"group by {', '.join(compared)}" if compared else ""
        netted = f"select {shown}sum(dbt_sign) as dbt_net from ({signed}) dbt_rows {groups}"
        return f"select * from ({netted}) where dbt_net <> 0"
