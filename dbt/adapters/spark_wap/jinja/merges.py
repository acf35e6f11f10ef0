"""The keys of a merge, and the part of the table that it has to scan."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.statements import Statement
from dbt.wap.iceberg.evolution import unwritten_fields
from dbt.wap.write.checkpoint import settle
from dbt.wap.write.keys import BOUNDS, qualified, split_keys

LARGE_TABLE = 1_000_000  # In rows.


@dataclass(frozen=True)
class Merges:
    _context: NodeContext

    keys = staticmethod(split_keys)

    @user_errors()
    def key_in(self, alias: str, key: str, table: BaseRelation) -> str:
        return qualified(key, alias, {each.name.lower() for each in self._context.fields(table)})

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

    @user_errors()
    def check_batch(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str]) -> None:
        """Two keys that differ only in a field that is not written would become one."""
        whole = {key.strip("`").lower() for key in keys}
        for path in unwritten_fields(self._context.fields(table), self._context.batch_fields(batch)):
            if path[0].lower() in whole:
                raise WapError(
                    f"The `unique_key` {path[0]} has a new field, {'.'.join(path)}, which {table} lacks. Set "
                    "`on_schema_change` to append_new_columns, or run with --full-refresh."
                )

    @user_errors()
    def check_predicates(self, predicates: Sequence[str]) -> None:
        for predicate in predicates:
            if Statement(predicate).has("(", "select") or Statement(predicate).has("(", "with"):
                raise WapError(
                    f"Spark allows no subquery in `incremental_predicates`: {predicate}\nCompare with a constant or a "
                    "var, as in DBT_INTERNAL_DEST.day >= current_date() - 7, or remove it: a merge into a large table "
                    "already skips the files outside the range of the batch's keys."
                )

    @user_errors()
    def settle(self, view: BaseRelation) -> bool:
        """Fixes a temporary view's rows if each reading would give others. Returns whether it did."""
        return settle(self._context.session(), self._context.settings.catalog.name, view.render())

    def will_cache(self, view: BaseRelation) -> str:
        """Has the view's rows let go when the node ends. Returns a condition that makes its query like no other:
        Spark serves cached rows to any session with an equal query, whichever branch that is on.
        """
        self._context.uncache_afterwards(view.render())
        return f"'{uuid.uuid4().hex}' is not null"

    @user_errors()
    def boundable_keys(self, table: BaseRelation, keys: Sequence[str]) -> list[str]:
        """The keys by whose range in the batch a merge's scan may be narrowed, if the table is large enough to gain."""
        metadata = self._context.metadata(table)
        if not self._context.settings.shortcuts or metadata is None or (metadata.total("records") or 0) < LARGE_TABLE:
            return []
        boundable = {each.name.lower() for each in metadata.columns if str(each.type) in BOUNDS}
        return [key for key in keys if key.strip("`").lower() in boundable]

    @user_errors()
    def key_ranges(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str], alias: str) -> dict[str, str]:
        """For each key that is not null throughout, a condition on `alias` that all its other values meet."""
        types = {each.name.lower(): str(each.type) for each in self._context.fields(table)}
        bounds = {key: BOUNDS[types[key.strip("`").lower()]] for key in keys}
        extremes = (bound.reading.format(f"{end}({key})") for key, bound in bounds.items() for end in ("min", "max"))
        (row,) = self._context.session().run(f"select {', '.join(extremes)} from {batch.render()}").rows
        ranges = zip(bounds, row[::2], row[1::2], strict=True)
        return {key: bounds[key].between(f"{alias}.{key}", low, high) for key, low, high in ranges if low is not None}
