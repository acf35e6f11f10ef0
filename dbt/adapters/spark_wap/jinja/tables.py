"""The decisions behind the adapter's macros, which reach them as `adapter.wap`. Internal."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from dbt.adapters.base.relation import BaseRelation
from dbt_common.exceptions import CompilationError

from dbt.adapters.spark_wap.connections import SparkWapConnectionManager
from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.introspection import Introspection
from dbt.adapters.spark_wap.jinja.quarantine import Sifting
from dbt.adapters.spark_wap.jinja.seeds import StagedSeed, stage_seed
from dbt.adapters.spark_wap.jinja.tests import Quality
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.types import Field, Struct
from dbt.wap.iceberg.evolution import ColumnChange, plan_columns, projection
from dbt.wap.iceberg.layout import Layout, LayoutChange
from dbt.wap.lake.published import published_sql
from dbt.wap.write.read_files import FileQuery, plan_files

LARGE_TABLE = 1_000_000  # In rows.


@dataclass(frozen=True)
class DocumentedColumn:
    path: str  # As dbt's YAML names it.
    sql_path: str
    comment: str | None


class Toolkit:
    literal = staticmethod(quote_string)

    def __init__(self, config: Any, connections: SparkWapConnectionManager, introspection: Introspection) -> None:
        self._config = config
        self._connections = connections
        self._introspection = introspection
        self._warnings: dict[str, object] = {}
        self.quality = Quality(config, connections, introspection)
        self.sifting = Sifting(config, connections, introspection)

    @property
    def views_as(self) -> str:
        return str(self._connections.lifecycle.settings.views_as)

    @user_errors()
    def is_spark_3(self) -> bool:
        is_remote = self._connections.lifecycle.settings.server.is_remote
        return is_remote and self._connections.session().version.startswith("3.")

    def warn_once(self, text: str) -> None:
        mine = object()
        if self._warnings.setdefault(text, mine) is mine:
            messages.warning(text)

    @user_errors()
    def layout(self, config: Any, description: str | None = None) -> Layout:
        file_format = config.get("file_format") or "iceberg"
        if str(file_format).lower() != "iceberg":
            raise WapError(
                f"`file_format` is {file_format}, but only Iceberg tables can be branched. Remove it, or set it to "
                "iceberg. To choose the format of data files, use tblproperties={'write.format.default': ...}."
            )
        return Layout.configured(config, _comment(config, description))

    @user_errors()
    def view_properties(self, config: Any, description: str | None) -> Mapping[str, str]:
        """A folder's `tblproperties` are meant for its tables, so a view takes only its comment."""
        comment = _comment(config, description)
        return {"comment": comment} if comment else {}

    def location(self, location_root: str, alias: str) -> str:
        """A relative path starts at the project's folder, as in the profile."""
        path = f"{location_root.rstrip('/')}/{alias}"
        return path if re.match(r"\w+:/|/", path) else f"file://{self._connections.lifecycle.root / path}"

    @user_errors()
    def stored_layout(self, relation: BaseRelation) -> Layout | None:
        metadata = self._introspection.metadata(relation)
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
        stored, given = self._introspection.fields(table), self._batch_fields(batch)
        try:
            return plan_columns(mode, stored, given)
        except WapError as error:
            raise CompilationError(str(error)) from None  # As in dbt's own `on_schema_change: fail`.

    @user_errors()
    def projection(self, table: BaseRelation, batch: BaseRelation) -> list[str]:
        """The table's columns, and then any others of the batch, which a predicate or custom strategy may use."""
        stored, given = self._introspection.fields(table), self._batch_fields(batch)
        names = {field.name.lower() for field in stored}
        return projection(stored, given) + [quote_name(each.name) for each in given if each.name.lower() not in names]

    def _batch_fields(self, batch: BaseRelation) -> tuple[Field, ...]:
        # Not `Introspection.fields`, whose empty answer for a missing relation would drop every column.
        return self._connections.session().columns(f"select * from {batch.render()}")

    @user_errors()
    def check_keys(self, relation: BaseRelation, keys: Sequence[str], is_needed: bool) -> None:
        """A first build does not use the key, so there a mistyped one is only a warning."""
        columns = [each.name.lower() for each in self._introspection.fields(relation)]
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
        self._connections.get_thread_connection().handle.cached.append(view.render())
        return f"'{uuid.uuid4().hex}' is not null"

    @user_errors()
    def boundable_keys(self, table: BaseRelation, batch: BaseRelation, keys: Sequence[str]) -> list[str]:
        """The keys by whose range in the batch a merge's scan may be narrowed, if the table is large enough to gain."""
        metadata = self._introspection.metadata(table)
        if (
            not self._connections.lifecycle.settings.shortcuts
            or metadata is None
            or (metadata.total("records") or 0) < LARGE_TABLE
        ):
            return []
        stored, given = (
            {each.name.lower(): str(each.type) for each in fields}
            for fields in (metadata.columns, self._batch_fields(batch))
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
        (row,) = self._connections.session().run(query).rows

        def literal(value: object) -> str:
            return (
                f"date'{value}'"
                if isinstance(value, date)
                else quote_string(value)
                if isinstance(value, str)
                else str(value)
            )

        ranges = zip(keys, row[::2], row[1::2], strict=True)
        return {key: f"between {literal(low)} and {literal(high)}" for key, low, high in ranges if low is not None}

    @user_errors()
    def newly_required(self, table: BaseRelation, required: Sequence[str]) -> tuple[list[str], list[str]]:
        """Columns that a contract wants `not null` and the table does not, and the reverse."""
        wanted = {name.lower() for name in required}
        fields = self._introspection.fields(table)
        return (
            [each.name for each in fields if each.name.lower() in wanted and not each.required],
            [each.name for each in fields if each.name.lower() not in wanted and each.required],
        )

    @user_errors()
    def documented_columns(self, relation: BaseRelation) -> list[DocumentedColumn]:
        return list(_documented((), self._introspection.fields(relation)))

    @user_errors()
    def stage_seed(self, view: BaseRelation) -> StagedSeed:
        return stage_seed(self._config, self._connections.node, self._connections.session(), view.render())

    @user_errors()
    def plan_files(self, path: str, file_format: str | None, options: Mapping[str, object]) -> FileQuery:
        return plan_files(self._connections.session(), self._connections.lifecycle.root, path, file_format, options)

    @user_errors()
    def published(self, relation: BaseRelation) -> str | None:
        name = self._introspection.name_of(relation)
        return relation.render() if name is None else published_sql(self._introspection.workspace, name)


def _comment(config: Any, description: str | None) -> str | None:
    return description if (config.get("persist_docs") or {}).get("relation") else None


def _documented(parent: tuple[str, ...], fields: Sequence[Field]) -> Iterator[DocumentedColumn]:
    for field in fields:
        path = (*parent, field.name)
        yield DocumentedColumn(".".join(path), ".".join(map(quote_name, path)), field.comment)
        if isinstance(field.type, Struct):
            yield from _documented(path, field.type.fields)
