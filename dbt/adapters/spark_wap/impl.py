"""The adapter that dbt calls."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from multiprocessing.context import SpawnContext
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from dbt.adapters.base.impl import ConstraintSupport, FreshnessResponse, log_code_execution
from dbt.adapters.base.meta import available, available_property
from dbt.adapters.base.relation import BaseRelation
from dbt.adapters.capability import Capability, CapabilityDict, CapabilitySupport, Support
from dbt.adapters.contracts.connection import AdapterResponse
from dbt.adapters.contracts.relation import RelationConfig
from dbt.adapters.spark.impl import SparkAdapter, SparkConfig
from dbt_common.contracts.constraints import ConstraintType
from dbt_common.contracts.metadata import CatalogTable

from dbt.adapters.spark_wap.connections import SparkWapConnectionManager
from dbt.adapters.spark_wap.dbt_internals.invocation import Invocation, project_root
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.dbt_internals.relation_cache import cached_relation
from dbt.adapters.spark_wap.dbt_internals.seed_files import check_encodings
from dbt.adapters.spark_wap.debug import check_target
from dbt.adapters.spark_wap.introspection import Introspection
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.adapters.spark_wap.jinja.toolkit import Toolkit
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.lifecycle.events import TRIAL, Lifecycle
from dbt.adapters.spark_wap.lifecycle.metering import Meter
from dbt.adapters.spark_wap.lifecycle.reuse import NodeReuse
from dbt.adapters.spark_wap.lifecycle.tester import DbtTester
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.python_models import run_python
from dbt.adapters.spark_wap.relation import SparkWapColumn, SparkWapRelation
from dbt.wap.audit.owed import Tester
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Project
from dbt.wap.core.settings import Settings
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import split
from dbt.wap.lake.on_demand import take_for_python
from dbt.wap.lake.spark_workspace import SparkWorkspace

if TYPE_CHECKING:
    import agate


@dataclass
class SparkWapConfig(SparkConfig):
    file_format: str = "iceberg"
    sort_by: list[str] | str | None = None
    tblproperties: dict[str, Any] | None = None


class SparkWapAdapter(SparkAdapter):
    Relation = SparkWapRelation
    Column = SparkWapColumn
    ConnectionManager = SparkWapConnectionManager
    AdapterSpecificConfigs = SparkWapConfig
    CONSTRAINT_SUPPORT = {  # noqa: RUF012
        **dict.fromkeys(SparkAdapter.CONSTRAINT_SUPPORT, ConstraintSupport.NOT_SUPPORTED),
        ConstraintType.not_null: ConstraintSupport.ENFORCED,
    }
    _capabilities = CapabilityDict(
        {
            Capability.TableLastModifiedMetadata: CapabilitySupport(Support.Full),
            Capability.GetCatalogForSingleRelation: CapabilitySupport(Support.Full),
        }
    )

    connections: SparkWapConnectionManager

    @user_errors()
    def __init__(self, config: Any, mp_context: SpawnContext) -> None:
        super().__init__(config, mp_context)
        SparkWapRelation.catalogs = config.credentials.catalogs
        invocation = Invocation.current(config)
        settings = config.credentials.settings(
            project_root(config),
            getattr(config, "project_name", ""),
            config.target_name,
            Path(getattr(config, "log_path", None) or "logs"),
            invocation.locating_flags if invocation else "",
        )
        # Neither cut rows nor those of `dbt-wap verify` may reach main by any way.
        self._is_partial = bool(invocation and (invocation.is_partial or TRIAL.get()))
        if self._is_partial:
            settings = replace(settings, unbranched=(), reuse=False, wap=settings.wap or bool(TRIAL.get()))
        self._settings: Settings = settings
        self._command: CommandContext = CommandContext(settings, config)
        self.connections.command = self._command
        self.connections.reuse = NodeReuse(self._command, self.connections.session)
        self._lifecycle = Lifecycle(self._command, invocation, DbtTester(self, self._command)) if invocation else None
        self._meters: dict[str, Meter] = {}
        self._introspection = Introspection(self._command, self.connections.session)
        self._toolkit = Toolkit(NodeContext(config, self._command, self.connections, self._introspection))
        if invocation and hasattr(config, "seed_paths"):
            check_encodings(config)

    @property
    def _in_command(self) -> bool:
        return self._lifecycle is not None and self._lifecycle.is_live

    @available_property
    def wap(self) -> Toolkit:
        return self._toolkit

    @contextmanager
    def tester(self, workspace: SparkWorkspace, project: Project) -> Iterator[Tester]:
        """For `dbt-wap publish`, after the command that parsed the project has ended."""
        self._command.opened, self._command.project = workspace, project
        elementary.prepare(self, self._command.manifest)
        try:
            yield DbtTester(self, self._command)
        finally:
            self._command.opened = self._command.project = None

    def set_macro_resolver(self, macro_resolver: Any) -> None:
        super().set_macro_resolver(macro_resolver)
        self._command.manifest = macro_resolver
        self._command.logs = frozenset() if self._is_partial else elementary.logs_in(macro_resolver)

    @contextmanager
    def connection_named(
        self, name: str, query_header_context: Any = None, should_release_connection: bool = True
    ) -> Iterator[None]:
        """dbt calls this before a node's first lookup, so it is where the versions that it reads are noted."""
        with super().connection_named(name, query_header_context, should_release_connection):
            if self._lifecycle is not None:
                with user_errors():
                    self._lifecycle.node_starting(name, query_header_context)
            yield

    def cleanup_connections(self) -> None:
        super().cleanup_connections()
        if not self._in_command:  # dbt cleans up several times on the way.
            self._command.close()

    @user_errors()
    def pre_model_hook(self, config: Mapping[str, Any]) -> None:
        """Starts to measure a node that writes a table."""
        if self._settings.wap and not self._in_command and self._command.project is None:
            raise WapError("Models are audited only inside a dbt command. Use dbt's command line or `dbtRunner`.")
        node = self.connections.node
        if node is None or node.resource_type not in ("model", "seed", "snapshot"):
            return
        if node.config.materialized == self._settings.views_as == "view":
            return
        if node.unique_id not in self._meters:
            before = self._introspection.metadata(self.Relation.create_from(self.config, node))
            self._meters[node.unique_id] = Meter(before, perf_counter())
        self.connections.handle.is_metered, self.connections.handle.scanned = True, None

    @user_errors()
    def post_model_hook(self, config: Mapping[str, Any], context: Any) -> None:
        """Stamps the node's responses with the snapshot that it left, or that a test read."""
        node = self.connections.node
        if node is None:
            return
        facts, handle = self._command.facts[node.unique_id], self.connections.handle
        self.connections.reuse.ran(node, handle.responses)
        subject = self._command.manifest.nodes.get(getattr(node, "attached_node", None), node)
        if not subject.is_relational or subject.is_ephemeral_model:
            return
        metadata = self._introspection.metadata(self.Relation.create_from(self.config, subject))
        facts.snapshot_id = str(metadata.snapshot_id) if metadata and metadata.snapshot_id else None
        if (meter := self._meters.get(node.unique_id)) and not (facts.reuse and facts.reuse.method == "reused"):
            with suppress(WapError):  # The node may have failed by losing its session.
                if before := handle.scanned:
                    files, size = self.connections.session().scanned()
                    meter.files_scanned += max(0, files - before[0])
                    meter.bytes_scanned += max(0, size - before[1])
            meter.read(node, metadata, facts, self._settings.advice)
        while handle.responses:
            response = handle.responses.pop()
            response.snapshot_id = facts.snapshot_id
            facts.rows_affected += response.rows_affected or 0

    @available
    @classmethod
    def quote(cls, identifier: str) -> str:
        return quote_name(str(identifier))

    @available.parse_list
    @user_errors()
    def list_schemas(self, database: str) -> list[str]:
        return self._introspection.schemas(database)

    @available.parse(lambda *_, **__: False)
    def check_schema_exists(self, database: str, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(self._catalog_of(database, schema)))

    @available.parse_list
    @user_errors()
    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        return self._introspection.relations(schema_relation.database, schema_relation.schema or "")

    def _catalog_of(self, database: str | None, schema: str) -> Any:
        return self._settings.catalog.name if self._command.credentials.owns(database, schema) else database

    @available.parse_none
    def get_relation(self, database: str | None, schema: str, identifier: str) -> BaseRelation | None:
        if not schema:
            return None
        catalog = self._catalog_of(database, schema)
        if catalog and identifier and (catalog, schema) in self.cache:
            return cached_relation(self.cache, catalog, schema, identifier)  # type: ignore[no-any-return]
        found = [each for each in self.list_relations(catalog, schema) if each.matches(identifier=identifier)]
        # Of two names that differ only in case, Spark is given the one spelt as asked, or else the lower.
        found.sort(key=lambda each: (each.identifier != identifier, each.identifier != identifier.lower()))
        return found[0] if found else None

    @available.parse_list
    @user_errors()
    def get_columns_in_relation(self, relation: BaseRelation) -> list[SparkWapColumn]:
        return [
            SparkWapColumn(
                column=field.name,
                dtype=str(field.type),
                comment=field.comment,
                column_index=index,
                table_database=relation.database,
                table_schema=relation.schema,
                table_name=relation.identifier,
                table_type=relation.type,
            )
            for index, field in enumerate(self._introspection.fields(relation))
        ]

    @available.parse_list
    @user_errors()
    def get_column_schema_from_query(self, sql: str) -> list[SparkWapColumn]:
        """Spark analyses the query and runs nothing but the `sql_header` before it."""
        *header, query = split(sql)
        for statement in header:
            self.execute(statement.sql)
        return [SparkWapColumn(each.name, str(each.type)) for each in self.connections.session().columns(query.sql)]

    @available.parse_list
    def get_missing_columns(self, from_relation: BaseRelation, to_relation: BaseRelation) -> list[Any]:
        present = {column.name.lower() for column in self.get_columns_in_relation(to_relation)}
        return [each for each in self.get_columns_in_relation(from_relation) if each.name.lower() not in present]

    def expand_column_types(self, goal: BaseRelation, current: BaseRelation) -> None:
        """Widens what Iceberg can widen, as when a snapshot's source goes from int to bigint."""
        changes = self._toolkit.tables.column_changes("append_new_columns", current, goal)
        wanted = [change for change in changes if change.action == "widen" or len(change.path) > 1]
        self.execute_macro("_wap_change_columns", kwargs={"relation": current, "changes": wanted})

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge", "delete+insert", "insert_overwrite", "microbatch"]

    @user_errors()
    def get_filtered_catalog(
        self,
        relation_configs: Iterable[RelationConfig],
        used_schemas: frozenset[tuple[str, str]],
        relations: set[BaseRelation] | None = None,
    ) -> tuple["agate.Table", list[Exception]]:
        nodes = {(each.database, self.Relation.create_from(self.config, each)) for each in relation_configs}
        wanted = None if relations is None else {each.render().lower() for each in relations}
        chosen = {
            relation.render().lower(): (database, relation)
            for database, relation in nodes
            if wanted is None or relation.render().lower() in wanted
        }
        return self._introspection.documentation(chosen.values()), []

    def get_catalog(
        self, relation_configs: Iterable[RelationConfig], used_schemas: frozenset[tuple[str, str]]
    ) -> tuple["agate.Table", list[Exception]]:
        return self.get_filtered_catalog(relation_configs, used_schemas)

    @user_errors()
    def get_catalog_for_single_relation(self, relation: BaseRelation) -> CatalogTable | None:
        return self._introspection.describe(relation)

    @user_errors()
    def calculate_freshness_from_metadata(
        self, source: BaseRelation, macro_resolver: Any = None
    ) -> tuple[AdapterResponse | None, FreshnessResponse]:
        changed = self._introspection.last_change(source)
        return self.connections.respond("OK"), self._create_freshness_response(changed, datetime.now(timezone.utc))

    @log_code_execution  # type: ignore[untyped-decorator]
    @user_errors()
    def submit_python_job(self, parsed_model: dict[str, Any], compiled_code: str) -> AdapterResponse:
        take_for_python(self._command.workspace(), compiled_code)
        session = self.connections.session()
        with self.connections.writing(session):
            run_python(session, compiled_code, parsed_model["original_file_path"], self.execute)
        return self.connections.respond("OK")

    @user_errors()
    def debug_query(self) -> None:
        check_target(self._command.workspace())

    def run_sql_for_tests(self, sql: str, fetch: str | None, conn: Any) -> Any:
        _, cursor = self.connections.add_query(sql)
        return cursor.fetchone() if fetch == "one" else cursor.fetchall() if fetch == "all" else None

    @classmethod
    def get_adapter_run_info(cls, config: RelationConfig) -> Any:
        """dbt derives the adapter's module from its class name, which has no underscore."""
        from dbt.adapters.spark_wap.__version__ import version

        info = SparkAdapter.get_adapter_run_info(config)
        details = {"adapter_type": cls.type(), "table_format": "iceberg"}
        return type(info)(cls.type(), info.base_adapter_version, version, details)
