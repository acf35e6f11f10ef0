"""The project as it is on disk, for commands that compile its nodes and run none."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from dbt_common.exceptions import DbtBaseException

from dbt.adapters.spark_wap.cli.output import working
from dbt.adapters.spark_wap.cli.target import Target
from dbt.adapters.spark_wap.dbt_internals.data_tests import as_test_command, compile_node
from dbt.adapters.spark_wap.dbt_internals.projects import select_nodes
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.project.definitions import Compiled, Definitions, choice_of, refresh_of
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.wap.commands.plan import plan
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Project
from dbt.wap.core.receipts import Why
from dbt.wap.core.sql import bare_query
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.reuse.work import Decision, Work


class Parsed:
    """It parses when first asked."""

    def __init__(self, target: Target, selection: Sequence[str] = ()) -> None:
        self._target, self._selection = target, selection

    @cached_property
    def _outcome(self) -> tuple[Any, list[str], Any] | WapError:
        target = self._target
        try:
            with working("Reading the project"):
                manifest, _ = target.parse()
                selected, adapter = select_nodes(manifest, [*target.dbt_flags, *self._selection])
        except WapError as error:
            return error
        target.lake.settings = replace(target.lake.settings, logs=elementary.logs_in(manifest))
        return manifest, selected, adapter

    @property
    def _parts(self) -> tuple[Any, list[str], Any]:
        if isinstance(self._outcome, WapError):
            raise self._outcome.with_traceback(None)
        return self._outcome

    @property
    def manifest(self) -> Any:
        return self._parts[0]

    @cached_property
    def nodes(self) -> dict[str, Any]:
        return {**self.manifest.nodes, **self.manifest.unit_tests}

    def plan(self, workspace: SparkWorkspace) -> dict[str, Decision]:
        manifest, selected, adapter = self._parts
        project = project_of(manifest, adapter.config, workspace.spellings)
        definitions = Definitions(manifest, adapter.config, workspace, project, workspace.sessions.shared)

        def describe(node_id: str) -> Work:
            choice_of(node := self.nodes[node_id])
            try:
                with adapter.connection_named(node_id):
                    return definitions.work(node, self._compiled(node), full_refresh=False)
            except DbtBaseException as error:
                return Work(node_id, bar=Why("unreadable", f"it does not compile here: {' '.join(str(error).split())}"))

        refreshing = {each for each in selected if refresh_of(self.nodes[each]) != "full"}
        with adapter.tester(workspace, project), as_test_command("build"):
            return plan(workspace, project, selected, describe, refreshing)

    def sql_of(self, workspace: SparkWorkspace, node_id: str) -> str:
        node, adapter = self.nodes.get(node_id.removesuffix(" quarantine")), self._parts[2]
        if node is None:
            raise WapError("it is not in the project now")
        if getattr(node, "language", None) != "sql":
            raise WapError("it is not SQL")
        try:
            with (
                adapter.tester(workspace, Project()),
                as_test_command("build"),
                adapter.connection_named(node.unique_id),
            ):
                return bare_query(self._compiled(node).code)
        except DbtBaseException as error:
            raise WapError(f"it does not compile here: {' '.join(str(error).split())}") from None

    def _compiled(self, node: Any) -> Compiled:
        manifest, _, adapter = self._parts
        found: Compiled
        if node.resource_type == "seed":
            found = adapter.wap.reuse.describe("", adapter.wap.load_seed().contents)
        else:
            done = compile_node(adapter, manifest, node)
            is_unit = node.resource_type == "unit_test"
            expected = [done.config.expected_rows, done.config.expected_sql] if is_unit else None
            found = adapter.wap.reuse.describe(done.compiled_code, expected)
        return found
