"""What a macro's decision may depend on: the running node, its session, and the branch."""

from typing import Any

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.connections import SparkWapConnectionManager
from dbt.adapters.spark_wap.introspection import Introspection
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.adapters.spark_wap.relation import SparkWapRelation
from dbt.wap.core.types import Field


class NodeContext:
    def __init__(
        self, config: Any, command: CommandContext, connections: SparkWapConnectionManager, relations: Introspection
    ) -> None:
        self.config = config
        self.command = command
        self.settings = command.settings
        self.workspace = command.workspace
        self.session = connections.session
        self.name_of, self.metadata, self.fields = relations.name_of, relations.metadata, relations.fields
        self.connections = connections

    @property
    def node(self) -> Any:
        return self.connections.node

    @property
    def manifest(self) -> Any:
        return self.command.manifest

    @property
    def facts(self) -> NodeFacts:
        return self.command.facts[self.node.unique_id]

    def relation_of(self, node: Any) -> SparkWapRelation:
        return SparkWapRelation.create_from(self.config, node)

    def uncache_afterwards(self, view: str) -> None:
        self.connections.handle.cached.append(view)

    def batch_fields(self, batch: BaseRelation) -> tuple[Field, ...]:
        """Not `fields`, whose empty answer for a missing relation would drop every column."""
        return self.session().columns(f"select * from {batch.render()}")
