"""Relations with three-part names that ignore case, and their columns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from dbt.adapters.base.relation import BaseRelation, EventTimeFilter
from dbt.adapters.contracts.relation import HasQuoting, Policy, RelationConfig
from dbt.adapters.spark.column import SparkColumn
from dbt.adapters.spark.relation import SparkIncludePolicy, SparkRelation

from dbt.adapters.spark_wap.dbt_internals.invocation import project_root
from dbt.wap.core.files import located, path_in
from dbt.wap.core.sql import quote_name
from dbt.wap.write.windows import in_window


@dataclass(frozen=True, eq=False, repr=False)
class SparkWapRelation(SparkRelation):
    include_policy: Policy = field(default_factory=lambda: SparkIncludePolicy(database=True))
    is_iceberg: bool | None = True

    # The adapter sets them. Like dbt's own adapter, they are one for the process.
    catalogs: ClassVar[frozenset[str]] = frozenset()

    def __post_init__(self) -> None:
        """dbt-spark refuses a database here."""

    def render(self) -> str:
        """dbt-spark never shows a database, so packages leave one on a bare name, or repeat the schema there."""
        if path := path_in(self.schema, self.identifier):
            return f"{_folded(self.schema)}.{quote_name(located(path, project_root(None)))}"
        repeats_schema = self.database == self.schema and self.database not in self.catalogs
        is_bare = self.is_temporary and self.identifier and self.include_policy.identifier
        if is_bare or (repeats_schema and not self.is_temporary) or self.database == "":
            return BaseRelation.render(self.include(database=False))
        return BaseRelation.render(self)

    def _render_event_time_filtered(self, event_time_filter: EventTimeFilter) -> str:
        """dbt's own would compare a column of text letter by letter."""
        return in_window(event_time_filter.field_name, event_time_filter.start, event_time_filter.end)

    @classmethod
    def create_from(cls, quoting: HasQuoting, relation_config: RelationConfig, **kwargs: Any) -> "SparkWapRelation":
        relation = super().create_from(quoting, relation_config, **kwargs)
        credentials = getattr(quoting, "credentials", None)
        if credentials is not None and credentials.owns(relation.database, relation.schema):
            return relation.replace_path(database=credentials.database)  # type: ignore[no-any-return]
        return relation

    def matches(self, database: str | None = None, schema: str | None = None, identifier: str | None = None) -> bool:
        pairs = ((database, self.database), (schema, self.schema), (identifier, self.identifier))
        return all(wanted is None or _folded(wanted) == _folded(own) for wanted, own in pairs)

    @property
    def is_temporary(self) -> bool:
        """A temporary view has a bare name, and lives in one Spark session."""
        return not self.schema or not self.include_policy.schema


def _folded(name: str | None) -> str:
    return (name or "").strip("`").lower()


@dataclass(repr=False)
class SparkWapColumn(SparkColumn):
    comment: str | None = None

    _INTEGERS: ClassVar[tuple[str, ...]] = ("tinyint", "smallint", "int", "integer", "bigint", "long")

    @property
    def quoted(self) -> str:
        return quote_name(self.column)

    @classmethod
    def string_type(cls, size: int) -> str:
        """dbt's own answer, `character varying`, is not a type in Spark."""
        return "string"

    def is_string(self) -> bool:
        return self.dtype.lower().startswith(("string", "varchar", "char", "text"))

    def is_integer(self) -> bool:
        return self.dtype.lower() in self._INTEGERS

    def is_float(self) -> bool:
        return self.dtype.lower() in ("float", "double", "real")

    def is_numeric(self) -> bool:
        return self.dtype.lower().startswith(("decimal", "numeric"))

    def can_expand_to(self, other_column: Any) -> bool:
        """Iceberg's strings have no length to expand."""
        return False
