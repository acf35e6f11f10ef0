"""Which of a batch's rows go to quarantine, and how they come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals.data_tests import rendered_arguments
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.adapters.spark_wap.project.quarantine import quarantining_tests
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.project import SUFFIX
from dbt.wap.iceberg.layout import Layout
from dbt.wap.write.quarantine import Rule, check_fractions


@dataclass(frozen=True)
class Plan:
    relation: BaseRelation
    quarantine: BaseRelation
    rules: Sequence[Rule]
    config: Any


@dataclass(frozen=True)
class Quarantine:
    _context: NodeContext

    @cached_property
    def _tests(self) -> dict[str, list[Any]]:
        return quarantining_tests(self._context.manifest)

    def _rule(self, test: Any) -> Rule:
        rendered = rendered_arguments(test, self._context.config, self._context.manifest)
        arguments = {key: each for key, each in rendered.items() if key not in ("model", "mostly")}
        max_fraction = test.config.meta["quarantine"]["max_fraction"]
        return Rule(test.name, test.test_metadata.name, arguments, test.config.where, max_fraction)

    def _plan(self, node: Any) -> Plan:
        relation = self._context.relation_of(node)
        rules = [self._rule(test) for test in sorted(self._tests[node.unique_id], key=lambda test: test.name)]
        quarantine = relation.incorporate(path={"identifier": f"{relation.identifier}{SUFFIX}"}, type="table")
        return Plan(relation, quarantine, rules, node.config)

    def plan(self) -> Plan | None:
        """For the running node, if any of its tests quarantines."""
        node = self._context.node
        return self._plan(node) if node is not None and node.unique_id in self._tests else None

    @user_errors()
    def replay_plan(self, model: str) -> Plan:
        nodes = self._context.manifest.nodes
        known = {nodes[each].name: nodes[each] for each in self._tests if each in nodes}
        if model not in known:
            hint = suggestion(str(model), known) or " If its setting depends on --vars, give them here too."
            raise WapError(f"No model called {model} has a test that quarantines.{hint}")
        if known[model].config.materialized != "incremental":
            raise WapError(f"{model} is rebuilt whole, which tries each row again. Mend its input, and build it.")
        plan = self._plan(known[model])
        if self._context.metadata(plan.quarantine) is None:
            raise WapError(f"{plan.quarantine} does not exist yet. Build {model} first.")
        return plan

    @user_errors()
    def accept(self, plan: Plan, counts: Sequence[Any]) -> None:
        """`counts` are the batch's rows, those that fail any rule, and those that fail each."""
        total, failing, *by_rule = map(int, counts)
        check_fractions(plan.rules, total, failing, by_rule)
        facts = self._context.facts
        facts.quarantined = (facts.quarantined or 0) + failing

    @user_errors()
    def rows_in(self, relation: BaseRelation) -> int | None:
        """At most this many. None if there is no such table."""
        metadata = self._context.metadata(relation)
        return None if metadata is None else metadata.total("records") or 0

    @user_errors()
    def as_it_stands(self, relation: BaseRelation) -> str:
        """A source of rows that later writes to the table do not change."""
        metadata = self._context.metadata(relation)
        pin = f"version as of {metadata.snapshot_id}" if metadata and metadata.snapshot_id else "where false"
        return f"(select * from {relation.render()} {pin})"

    @user_errors()
    def partition_values(self, relation: BaseRelation) -> list[str]:
        metadata = self._context.metadata(relation)
        terms = Layout.stored(metadata).partitioning if metadata else ()
        return [
            each.sql if each.transform == "identity" else f"{relation.database}.system.{each.sql}" for each in terms
        ]
