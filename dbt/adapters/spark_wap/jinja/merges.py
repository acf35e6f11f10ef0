"""The keys of a merge, and the part of the table that it has to scan."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.sql import quote_string

LARGE_TABLE = 1_000_000  # In rows.


@dataclass(frozen=True)
class Merges:
    _context: NodeContext

    @user_errors()
    def check_keys(self, relation: BaseRelation, keys: Sequence[str], is_needed: bool) -> None:
        """A first build does not use the key, so there a mistyped one is only a warning."""
        columns = [each.name.lower() for each in self._context.fields(relation)]
        for key in keys:
            if re.fullmatch(r"\w+|`[^`]+`", key) and key.strip("`").lower() not in columns:
                text = f"`unique_key` is {key}, and {relation.identifier} has no such column.{suggestion(key, columns)}"
                if is_needed:
                    raise WapError(text)
                messages.warning(f"{text} Its next run will fail.")

    def will_cache(self, view: BaseRelation) -> str:
        """Has the view's rows let go when the node ends. Returns a condition that makes its query like no other:
        Spark serves cached rows to any session with an equal query, whichever branch that is on.
        """
        self._context.uncache_afterwards(view.render())
        return f"'{uuid.uuid4().hex}' is not null"

    @user_errors()
    def boundable_keys(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str]) -> list[str]:
        """The keys by whose range in the batch a merge's scan may be narrowed, if the table is large enough to gain."""
        metadata = self._context.metadata(table)
        if not self._context.settings.shortcuts or metadata is None or (metadata.total("records") or 0) < LARGE_TABLE:
            return []
        stored, given = (
            {each.name.lower(): str(each.type) for each in fields}
            for fields in (metadata.columns, self._context.batch_fields(batch))
        )
        pairs = {key: (stored.get(key.strip("`").lower()), given.get(key.strip("`").lower())) for key in keys}
        return [
            key
            for key, types in pairs.items()
            if set(types) <= {"int", "bigint"} or types in (("date",) * 2, ("string",) * 2)
        ]

    @user_errors()
    def key_ranges(self, keys: Sequence[str], query: str) -> dict[str, str]:
        """`query` gives each key's least and greatest value. dbt's own tables would turn text into numbers."""
        (row,) = self._context.session().run(query).rows

        def literal(value: object) -> str:
            if isinstance(value, date):
                return f"date'{value}'"
            return quote_string(value) if isinstance(value, str) else str(value)

        ranges = zip(keys, row[::2], row[1::2], strict=True)
        return {key: f"between {literal(low)} and {literal(high)}" for key, low, high in ranges if low is not None}
