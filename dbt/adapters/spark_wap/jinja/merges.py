"""The keys of a merge, and the part of the table that it has to scan."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.core.bounds import BOUNDS
from dbt.wap.core.errors import WapError
from dbt.wap.write.checkpoint import settle
from dbt.wap.write.keys import check_key, check_key_is_written, qualified, split_keys
from dbt.wap.write.merge_files import FileEnds

LARGE_TABLE = 1_000_000  # In rows.


@dataclass(frozen=True)
class Reach:
    """How far into a table a batch can match."""

    ranges: Mapping[str, str]  # For each key that is not null throughout, a condition that all its other values meet.
    hits_every_file: bool  # Of those that the ranges leave.


@dataclass(frozen=True)
class Merges:
    _context: NodeContext

    keys = staticmethod(split_keys)

    @user_errors()
    def key_in(self, alias: str, key: str, table: BaseRelation) -> str:
        return qualified(key, alias, self._context.fields(table))

    @user_errors()
    def check_keys(self, table: BaseRelation, keys: Sequence[str], is_needed: bool) -> None:
        """A first build does not use the key, so there a mistyped one is only a warning."""
        for key in keys:
            try:
                check_key(key, self._context.fields(table), str(table.identifier))
            except WapError as error:
                if is_needed:
                    raise
                messages.warning(f"{error} Its next run will fail.")

    @user_errors()
    def check_batch(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str]) -> None:
        self.check_keys(table, keys, is_needed=True)
        stored, given = self._context.fields(table), self._context.batch_fields(batch)
        for key in keys:
            check_key_is_written(key, stored, given)

    @user_errors()
    def settle(self, view: BaseRelation) -> bool:
        """Fixes a temporary view's rows if each reading would give others. Returns whether it did."""
        return settle(self._context.session(), view.render())

    def will_cache(self, view: BaseRelation) -> str:
        """Has Spark free the view's rows when the node ends. Returns a condition that makes its query like no other:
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
    def reach(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str], alias: str, is_sole: bool) -> Reach:
        """`is_sole` says that two rows match just if they have the same value in the one key."""
        types = {each.name.lower(): str(each.type) for each in self._context.fields(table)}
        bounds = {key: BOUNDS[types[key.strip("`").lower()]] for key in keys}
        extremes = [bound.reading.format(f"{end}({key})") for key, bound in bounds.items() for end in ("min", "max")]
        metadata, lake = self._context.metadata(table), self._context.workspace().lake
        ends = FileEnds.of(lake, metadata, keys[0].strip("`").lower()) if metadata and is_sole else None
        sought = [f"max({bounds[keys[0]].among(keys[0], [each])})" for each in (ends.keys if ends else ())]
        (row,) = self._context.session().run(f"select {', '.join(extremes + sought)} from {batch.render()}").rows
        limits, in_batch = row[: len(extremes)], row[len(extremes) :]
        found = zip(bounds, limits[::2], limits[1::2], strict=True)
        ranges = {key: bounds[key].between(f"{alias}.{key}", low, high) for key, low, high in found if low is not None}
        return Reach(ranges, bool(ends and ranges and ends.are_all_matched(limits[0], in_batch)))
