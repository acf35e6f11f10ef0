"""Compiles and runs the project's tests for the gate, when dbt has not selected them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dbt_common.exceptions import DbtBaseException

from dbt.adapters.spark_wap.dbt_internals.data_tests import as_test_command, compile_test, execute_test
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.project.variables import given_to
from dbt.wap.audit.results import TestRun
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Given
from dbt.wap.lake.spark_workspace import SparkWorkspace


@dataclass(frozen=True)
class DbtTester:
    _adapter: Any
    _context: CommandContext

    @contextmanager
    def _as_test(self, test_id: str, workspace: SparkWorkspace | None) -> Iterator[NodeFacts]:
        """Nothing is recorded from here, and what dbt's own run of the test left stays."""
        context = self._context
        kept = context.opened, context.running, context.facts
        context.opened, context.running, context.facts = workspace or context.opened, None, defaultdict(NodeFacts)
        try:
            with self._adapter.connection_named(test_id), as_test_command():
                yield context.facts[test_id]
        finally:
            context.opened, context.running, context.facts = kept

    def _compiled(self, test_id: str, given: Given) -> Any:
        manifest = self._context.manifest
        now = given_to(manifest.nodes[test_id].depends_on.nodes, manifest, self._adapter.config)
        return compile_test(self._adapter, manifest, test_id, now, given)

    def compile(self, test_id: str, given: Given) -> str | None:
        if test_id not in self._context.manifest.nodes:  # Another project's, which ran on the same branch.
            return None
        if elementary.remembers(self._context.manifest.nodes[test_id]):  # Its SQL is never the same twice.
            return None
        try:
            with self._as_test(test_id, None):
                compiled = self._compiled(test_id, given)
        except DbtBaseException as error:
            return f"It no longer compiles: {error}"
        return None if compiled is None else str(compiled.compiled_code)

    def run(self, test_id: str, given: Given, workspace: SparkWorkspace) -> TestRun:
        context, query = self._context, None
        if test_id not in context.manifest.nodes:
            return TestRun("error", message="It belongs to another project. Run it there.")
        try:
            for sql in context.session_setup if workspace is not context.opened else ():
                workspace.sessions.shared().run(sql)
            with self._as_test(test_id, workspace) as facts:
                if (compiled := self._compiled(test_id, given)) is None:
                    return TestRun("error", message="It needs a variable that was not given. Add --vars.")
                query = compiled.compiled_code
                status, failures = execute_test(self._adapter, context.manifest, compiled)
        except (DbtBaseException, WapError) as error:
            return TestRun("error", query=query, message=" ".join(str(error).split())[:400])
        return facts.test_run(status, failures, query)
