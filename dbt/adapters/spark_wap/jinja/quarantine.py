"""Which of a batch's rows go to quarantine, and how they come back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals.data_tests import rendered_arguments
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.adapters.spark_wap.project.quarantine import quarantining_tests
from dbt.wap.core.comparable import comparable
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.project import SUFFIX
from dbt.wap.core.sql import quote_name
from dbt.wap.iceberg.layout import Layout
from dbt.wap.write.keys import split_keys
from dbt.wap.write.quarantine import Rule, check_fractions
from dbt.wap.write.stamps import random_columns, run_stamps


@dataclass(frozen=True)
class Plan:
    relation: BaseRelation
    quarantine: BaseRelation
    rules: Sequence[Rule]
    config: Any

    @property
    def strategy(self) -> str | None:
        """None if the model is always rebuilt whole."""
        configured = self.config.get("incremental_strategy") or "default"
        strategy = "merge" if configured == "default" else configured
        return strategy if self.config.materialized == "incremental" else None

    @property
    def keys(self) -> list[str]:
        ignores_key = self.strategy in (None, "append", "insert_overwrite", "microbatch")
        return [] if ignores_key else split_keys(self.config.get("unique_key"))

    @property
    def replaces_groups(self) -> bool:
        """Whether a batch replaces all rows of a key or a partition at once."""
        if self.strategy == "insert_overwrite":
            return bool(Layout.configured(self.config).partitioning)
        return self.strategy == "delete+insert" and bool(self.keys)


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
            raise WapError(f"{model} is rebuilt whole, which tries each row again. Fix its input, and build it.")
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
        if metadata is None or not metadata.snapshot_id:
            return f"(select * from {relation.render()} where false)"
        # A snapshot is read with the columns that it was written with.
        written = (
            each for each in metadata.document["schemas"] if each["schema-id"] == metadata.snapshot.get("schema-id")
        )
        had = {field["name"] for field in next(written, metadata.schema)["fields"]}
        added = (
            f"cast(null as {each.type}) as {quote_name(each.name)}" for each in metadata.columns if each.name not in had
        )
        return f"(select {', '.join(['*', *added])} from {relation.render()} version as of {metadata.snapshot_id})"

    @user_errors()
    def identity(self, plan: Plan, batch: BaseRelation, query: str, run_id: str, started: datetime) -> list[str]:
        """What a row that is read again has in common with its quarantined self. `batch` holds the rows of `query`.

        A model that reads its own table meets the same row in later runs, so there a run's stamps do not count.
        In any other they may be all that tells one day's row from the next's.
        """
        held = {field.name.lower(): field for field in self._context.fields(plan.quarantine)}
        written = {field.name.lower() for field in self._context.fields(plan.relation)}
        given = [field for field in self._context.batch_fields(batch) if field.name.lower() in written & held.keys()]
        if self._reads_itself(plan):
            session = self._context.session()
            stamps = run_stamps(session, given, batch.render(), run_id, started)
            stamps |= random_columns(session, given, batch.render(), query)
            given = [field for field in given if field.name not in stamps]
        return [comparable(quote_name(field.name), held[field.name.lower()].type) for field in given]

    def _reads_itself(self, plan: Plan) -> bool:
        node = self._context.node
        asks = re.search(r"\bis_incremental\b", node.raw_code) is not None
        return asks or re.search(rf"{re.escape(plan.relation.render())}(?!\w)", node.compiled_code) is not None
