"""The columns of a snapshot, and what counts as a change in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.adapters.spark_wap.relation import SparkWapColumn
from dbt.wap.core.comparable import comparable
from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Field, Type
from dbt.wap.write.keys import qualified, split_keys

_STAGING_ONLY = re.compile(r"dbt_change_type|dbt_unique_key(_\d+)?|dbt_key_\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Snapshots:
    _context: NodeContext

    def to_store(self, staged: Sequence[SparkWapColumn]) -> list[SparkWapColumn]:
        return [column for column in staged if not _STAGING_ONLY.fullmatch(column.name)]

    @user_errors()
    def type_of(self, table: BaseRelation, column: str) -> str:
        types = _types(self._context.fields(table))
        if _folded(column) not in types:
            raise WapError(f"{table} has no column {column}. Check `snapshot_meta_column_names`, or add the column.")
        return str(types[_folded(column)])

    @user_errors()
    def holds_times(self, table: BaseRelation, column: str, records_deletions: bool) -> bool:
        """Whether the column can hold the time of a run. It cannot if `updated_at` is a number."""
        kind = self.type_of(table, column)
        if kind in ("date", "timestamp", "timestamp_ntz", "string"):
            return True
        if records_deletions:
            raise WapError(
                f"Column {column} of {table} is {kind}, as `updated_at` was, and cannot hold the time of a deletion. "
                "Remove `hard_deletes`, or begin a new snapshot whose `updated_at` is a timestamp."
            )
        return False

    @user_errors()
    def has_marks(self, table: BaseRelation, source: BaseRelation, column: str) -> bool:
        """Whether the table has rows that mark deletions. It keeps them when `hard_deletes` changes."""
        own = _types(self._context.fields(table)).keys() - _types(self._context.batch_fields(source)).keys()
        return _folded(column) in own

    @user_errors()
    def differs(self, table: BaseRelation, query: str, check_cols: str | Sequence[str], old: str, new: str) -> str:
        """As in dbt, a checked column that the table lacks changes every row."""
        session, stored = self._context.session(), _types(self._context.fields(table))
        columns = session.columns(query)
        given = _types(columns)
        checked = list(map(quote_name, given)) if check_cols in ("all", ["*"]) else split_keys(check_cols)
        fields = session.columns(f"select {', '.join(checked)} from ({query}\n)")
        if any(_folded(each) in given.keys() - stored.keys() for each in checked):
            return "true"

        def differs(value: str, kind: Type) -> str:
            sides = (
                comparable(qualified(value, alias, columns), stored.get(_folded(value), kind)) for alias in (old, new)
            )
            return f"not ({' <=> '.join(sides)})"

        return " or ".join(differs(value, field.type) for value, field in zip(checked, fields, strict=True))


def _types(fields: Sequence[Field]) -> dict[str, Type]:
    return {field.name.lower(): field.type for field in fields}


def _folded(name: str) -> str:
    return name.strip("`").replace("``", "`").lower()
