"""The layout and columns of tables and views."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dbt.adapters.base.relation import BaseRelation
from dbt_common.exceptions import CompilationError

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Field, Struct
from dbt.wap.iceberg.evolution import ColumnChange, plan_columns, unwritten_fields
from dbt.wap.iceberg.fitting import Advice, projection
from dbt.wap.iceberg.layout import Layout, LayoutChange

_KIND = "dbt.materialized"
_DATA_FORMATS = ("parquet", "orc", "avro")


@dataclass(frozen=True)
class DocumentedColumn:
    path: str  # As dbt's YAML names it.
    sql_path: str
    comment: str | None


@dataclass(frozen=True)
class Tables:
    _context: NodeContext

    @user_errors()
    def layout(self, config: Any, description: str | None = None) -> Layout:
        layout = Layout.configured(config, _comment(config, description))
        if config.get("materialized") == "materialized_view":  # Other tools see only a table.
            layout = replace(layout, properties={**layout.properties, _KIND: "materialized_view"})
        file_format = str(config.get("file_format") or "iceberg").lower()
        if file_format in _DATA_FORMATS:
            return replace(layout, properties={"write.format.default": file_format, **layout.properties})
        if file_format != "iceberg" and not self._was_chosen_for_any_spark():
            raise WapError(
                f"`file_format` is {file_format}, but only Iceberg tables can be branched. Remove it, or set it to "
                "iceberg. With parquet, orc or avro you get an Iceberg table of such files."
            )
        return layout

    def _was_chosen_for_any_spark(self) -> bool:
        """A package, or a check of the adapter's type, asks for Delta only to get a table that can be merged into."""
        node = self._context.node
        if node is None or node.package_name != self._context.settings.project:
            return True
        return bool(
            re.search(r"target\.type|adapter\.type", f"{node.unrendered_config.get('file_format')}{node.raw_code}")
        )

    @user_errors()
    def view_properties(self, config: Any, description: str | None) -> Mapping[str, str]:
        """A folder's `tblproperties` are meant for its tables, so a view takes only its comment."""
        comment = _comment(config, description)
        return {"comment": comment} if comment else {}

    def has_earlier_batches(self) -> bool:
        """Whether a retry goes on with this model. dbt would then repeat its `--full-refresh`, and wipe them."""
        running = self._context.command.running
        return running is not None and self._context.node.unique_id in running.request.half_built

    def location(self, location_root: str, alias: str) -> str:
        """A relative path starts at the project's folder, as in the profile."""
        path = f"{location_root.rstrip('/')}/{alias}"
        return path if re.match(r"\w+:/|/", path) else f"file://{self._context.settings.root / path}"

    @user_errors()
    def stored_layout(self, relation: BaseRelation) -> Layout | None:
        metadata = self._context.metadata(relation)
        return None if metadata is None or metadata.is_view else Layout.stored(metadata)

    @user_errors()
    def layout_change(self, relation: BaseRelation, wanted: Layout, strategy: str | None = None) -> LayoutChange | None:
        stored = self.stored_layout(relation)
        change = wanted.change_from(stored) if stored else None
        if stored and change and change.repartitions and strategy == "insert_overwrite":
            was, now = (", ".join(term.sql for term in each.partitioning) or "nothing" for each in (stored, wanted))
            raise WapError(
                f"{relation} is partitioned by {was}, and `partition_by` now says {now}. insert_overwrite would "
                "keep the rows of the old partitions beside their replacements. Run with --full-refresh."
            )
        return change

    @user_errors()
    def is_reconfigured(self, relation: BaseRelation, wanted: Layout) -> bool:
        """Whether a materialized view is there, with other partitions, another order or other properties."""
        stored = self.stored_layout(relation)
        if stored is None or _KIND not in stored.properties:
            return False
        change = wanted.change_from(stored)
        return bool(change.repartitions or change.order is not None or change.set_properties or change.unset_properties)

    def required_columns(self, columns: Mapping[str, Any], constraints: Sequence[Any]) -> list[str]:
        """The columns that a contract makes `not null`."""
        names = [
            column["name"]
            for column in columns.values()
            if any(constraint["type"] == "not_null" for constraint in column.get("constraints") or ())
        ]
        names += [name for each in constraints if each["type"] == "not_null" for name in each.get("columns") or ()]
        return [name.strip("`") for name in names]

    @user_errors()
    def column_changes(self, mode: str, table: BaseRelation, batch: BaseRelation) -> list[ColumnChange]:
        stored, given = self._context.fields(table), self._context.batch_fields(batch)
        try:
            return plan_columns(mode, stored, given)
        except WapError as error:
            raise CompilationError(str(error)) from None  # As in dbt's own `on_schema_change: fail`.

    @user_errors()
    def projection(self, table: BaseRelation, batch: BaseRelation) -> list[str]:
        """The table's columns in the table's types, failing on a value that would change.

        Any other columns of the batch follow, for a predicate or a custom strategy to use.
        """
        stored, given = self._context.fields(table), self._context.batch_fields(batch)
        for path in unwritten_fields(stored, given):
            messages.warning(
                f"{table} has no field {'.'.join(path)}, so its values are not written. To add it, set "
                "`on_schema_change` to append_new_columns."
            )
        names = {field.name.lower() for field in stored}
        others = [quote_name(each.name) for each in given if each.name.lower() not in names]
        return projection(stored, given, _advice(table, self._context.node)) + others

    @user_errors()
    def newly_required(self, table: BaseRelation, required: Sequence[str]) -> tuple[list[str], list[str]]:
        """Columns that a contract wants `not null` and the table does not, and the reverse."""
        wanted = {name.lower() for name in required}
        fields = self._context.fields(table)
        return (
            [each.name for each in fields if each.name.lower() in wanted and not each.required],
            [each.name for each in fields if each.name.lower() not in wanted and each.required],
        )

    @user_errors()
    def documented_columns(self, relation: BaseRelation) -> list[DocumentedColumn]:
        return list(_documented((), self._context.fields(relation)))


def _advice(table: BaseRelation, node: Any) -> Advice:
    if node is not None and node.resource_type == "snapshot":  # It has no full refresh, and is always widened.
        return Advice(str(table), "Round or cast it in the snapshot's query, or select it under a new column name.")
    return Advice(
        str(table),
        "Round or cast it in the model, or run with --full-refresh to rebuild the table with the new type.",
        "With `on_schema_change: append_new_columns` the column is widened.",
    )


def _comment(config: Any, description: str | None) -> str | None:
    return description if (config.get("persist_docs") or {}).get("relation") else None


def _documented(parent: tuple[str, ...], fields: Sequence[Field]) -> Iterator[DocumentedColumn]:
    for field in fields:
        path = (*parent, field.name)
        yield DocumentedColumn(".".join(path), ".".join(map(quote_name, path)), field.comment)
        if isinstance(field.type, Struct):
            yield from _documented(path, field.type.fields)
