"""The arguments and the history of the generic tests."""

import re
import uuid
from dataclasses import dataclass
from typing import Any

from dbt.adapters.base.relation import BaseRelation
from dbt_common.exceptions import CompilationError

from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.audit.anomaly import TABLE_METRICS, Anomaly, Expectation, data_behind, incidents_in
from dbt.wap.core.clock import DURATION_FORM, now_ms, seconds_in
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import WapError
from dbt.wap.core.information import Variable, mutual_information_sql
from dbt.wap.core.sql import quote_string
from dbt.wap.core.statements import Statement
from dbt.wap.lake.on_demand import take_for_statement


@dataclass(frozen=True)
class GenericTests:
    _context: NodeContext

    def number(self, name: str, value: object, most: float | None = None) -> str:
        """As an exact decimal for SQL."""
        if not isinstance(value, (int, float)) or isinstance(value, bool) or value < 0 or (most and value > most):
            raise CompilationError(
                f"`{name}` must be a number {'from 0 to 1' if most else 'of 0 or more'}, and is {value!r}."
            )
        return f"{value:.12f}".rstrip("0").rstrip(".")

    def interval(self, name: str, value: object) -> str:
        if (seconds := seconds_in(value)) is None:
            raise CompilationError(f"`{name}` must be {DURATION_FORM}, and is {value!r}.")
        return f"interval {seconds} seconds"

    def limit(self, value: object) -> str:
        """A number or a date stands for itself, and other text is SQL. A bare date would be read as a subtraction."""
        return quote_string(str(value)) if re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?", str(value)) else str(value)

    def _tested(self) -> Any:
        test, manifest = self._context.node, self._context.manifest
        node_id = test.attached_node or test.depends_on.nodes[-1]
        return manifest.nodes.get(node_id) or manifest.sources[node_id]

    @user_errors()
    def subject(self, test: str) -> BaseRelation:
        """The relation that the running test is on. Its `model` is a subquery when it has a `where`."""
        node = self._tested()
        relation = self._context.relation_of(node)
        if getattr(node, "is_ephemeral_model", False) or self._context.name_of(relation) is None:
            raise WapError(
                f"{test} compares with main, and {node.name} is ephemeral or in another catalog. "
                "Test a model made from it."
            )
        return relation

    @user_errors()
    def lost_columns(self, relation: BaseRelation) -> list[str]:
        workspace, name = self._context.workspace(), self._context.name_of(relation) or ""
        kept = {each.name.lower() for each in self._context.fields(relation)}
        base = workspace.branch.pointers.base.get([name]).get(name) if workspace.branch else None
        published = workspace.storage.metadata(base.location).columns if base else ()
        return [each.name for each in published if each.name.lower() not in kept]

    @user_errors()
    def mutual_information(self, source: object, *columns: str) -> str:
        """A query of one row, with the value and the number of rows."""
        query = f"select {', '.join(columns)} from {source}"
        take_for_statement(self._context.workspace(), Statement(query))
        types = (str(each.type) for each in self._context.session().columns(query))
        measured = mutual_information_sql(str(source), list(map(Variable, columns, types)), [(0, 1)])
        return f"select max(nats) as value, coalesce(max(row_count), 0) as row_count from ({measured})"

    @user_errors()
    def anomaly(self, where: str | None, incidents: object = None, **arguments: Any) -> Anomaly:
        expectation, node = Expectation(**arguments, incidents=incidents_in(incidents)), self._tested()
        project, workspace = self._context.command.project, self._context.workspace()
        relation = self._context.relation_of(node)
        name = self._context.name_of(relation) or relation.render()
        column = None if expectation.metric in TABLE_METRICS else str(expectation.column).lower()
        other = [str(expectation.other_column).lower()] if expectation.other_column else []
        series = digest(workspace.catalog_name, name, expectation.metric, column, where, *other)
        history = workspace.lake.metrics.history(series, expectation.lookback)
        version, is_staged = uuid.uuid4().hex, False
        if project is not None:
            version, is_staged = data_behind(workspace, project, node.unique_id)
        is_known = bool(history) and history[-1]["version"] == version
        baseline = None if is_staged else history[-1]["total"] if history else 0
        found = Anomaly(expectation, series, name, version, expectation.relevant(history, now_ms()), baseline, is_known)
        self._context.facts.anomaly = found
        return found
