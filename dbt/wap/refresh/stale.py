"""The rows of a table that a refresh replaces: their keys, and the files that hold them."""

import uuid
from bisect import bisect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from dbt.wap.core.errors import SparkError
from dbt.wap.core.plan import Table
from dbt.wap.core.sql import quote_name
from dbt.wap.iceberg.manifests import live_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage
from dbt.wap.refresh import rows
from dbt.wap.refresh.bounds import Bounds
from dbt.wap.refresh.changes import sql_name, subset_name
from dbt.wap.spark.sessions.session import Session

_MOST_BROADCAST = 2_000_000
_SAMPLED = (1 / 6, 3 / 6, 5 / 6)  # Places among the table's rows.


@dataclass(frozen=True)
class StaleKeys:
    view: str  # It has each once, under the table's names.
    bounds: Bounds

    @property
    def columns(self) -> list[str]:
        return [quote_name(each) for each in self.bounds.types]

    def match(self, alias: str, keys: str) -> str:
        """Whether a row has the key of a row of `keys`."""
        same = (rows.is_same(f"{alias}.{each}", f"{keys}.{each}") for each in self.columns)
        return " and ".join([*same, self.bounds.on(alias)])

    def rows_of(self, source: str, columns: str = "dbt_rows.*", *, having: bool = True) -> str:
        """Those that have one of the keys, or else the others."""
        hint = "/*+ broadcast(dbt_keys) */" if self.bounds.count <= _MOST_BROADCAST else ""
        return (
            f"select {hint} {columns} from {source} dbt_rows left {'semi' if having else 'anti'} join {self.view} "
            f"dbt_keys on {self.match('dbt_rows', 'dbt_keys')}"
        )


@dataclass(frozen=True)
class TableFiles:
    session: Session
    storage: Storage
    table: Table
    metadata: Metadata

    @cached_property
    def sizes(self) -> list[tuple[str, int]]:
        return [(each.path, each.record["record_count"]) for each in live_files(self.storage, self.metadata)]

    def all_seem_to_have(self, keys: StaleKeys) -> bool:
        """By a sample of the files, each of which is read only as far as its first stale row."""
        ends = list(accumulate(size for _, size in self.sizes))
        sampled = dict.fromkeys(self.sizes[bisect(ends, ends[-1] * place)][0] for place in _SAMPLED)
        tables = (self.pick([path]) for path in sampled)
        return all(each and self.session.run(keys.rows_of(each, "1") + " limit 1").rows for each in tables)

    def pick(self, paths: Collection[str], stale: int = 0) -> str | None:
        """The name of a table of just these files."""
        label = f"picked_{uuid.uuid4().hex}"
        facts = {"table": self.table[1:], "snapshot": self.metadata.snapshot_id, "files": [*paths], "stale": stale}
        try:
            found = self.session.request("pick", sql_name(self.table), label=label, **facts)
        except SparkError:  # A server's jar may be older than this request.
            return None
        return subset_name(self.table, label) if found == len(paths) else None


@dataclass(frozen=True)
class StaleFiles:
    among: TableFiles
    keys: StaleKeys

    @cached_property
    def _stale_by_file(self) -> Mapping[str, int]:
        matched = self.keys.rows_of(sql_name(self.among.table), "dbt_rows._file as file")
        return dict(self.among.session.run(f"select file, count(*) from ({matched}) group by file").rows)

    @property
    def stale_rows(self) -> int:
        return sum(self._stale_by_file.values())

    @property
    def all_rows(self) -> int:
        """Of the files that hold a stale one."""
        return sum(size for path, size in self.among.sizes if path in self._stale_by_file) if self.stale_rows else 0

    def to_overwrite(self) -> str | None:
        """A table of those files, to overwrite which takes half the time of a MERGE.

        None if only a MERGE will do: it writes and drops delete files, and keeps the row ids of format 3.
        """
        table = self.among.metadata
        is_plain = table.copies_on_merge and not table.total("delete-files") and table.document["format-version"] < 3
        return self.among.pick(self._stale_by_file.keys(), self.stale_rows) if is_plain and self.stale_rows else None
