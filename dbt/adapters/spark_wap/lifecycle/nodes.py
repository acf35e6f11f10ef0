"""Tells the engine of each node that dbt starts and finishes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.data_tests import TEST_STATUSES, make_lenient
from dbt.adapters.spark_wap.dbt_internals.invocation import Invocation
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.wap.commands.running import Running
from dbt.wap.core.public import to_public


class NodeEvents:
    def __init__(self, context: CommandContext, invocation: Invocation) -> None:
        self._context = context
        self._invocation = invocation
        self._depth: Counter[str] = Counter()
        self._restore: dict[str, Callable[[], None]] = {}

    def started(self, node_id: str) -> None:
        self._depth[node_id] += 1

    def starting(self, node_id: str, node: Any) -> None:
        """In the node's own thread, before its first lookup."""
        if (running := self._context.running) is None:
            return
        running.builds.node_starting(node_id)
        running.tests.starting(node_id)
        if running.tests.is_waived(node_id) and node_id not in self._restore:
            self._restore[node_id] = make_lenient(node)

    def finished(self, node_id: str, status: str, failures: int) -> None:
        # Each batch of a microbatch model starts and finishes inside the model's own events.
        self._depth[node_id] -= 1
        self._restore.pop(node_id, lambda: None)()  # A program may use the manifest again.
        if self._depth[node_id] > 0:
            return
        running, facts, node = self._context.running, self._context.facts[node_id], self._node(node_id)
        if facts.figures is not None and status in ("success", "partial success"):
            messages.info(f"  {node.name}: {facts.figures}")
            for each in facts.advice:  # Not a warning, which `--warn-error` would make a failure.
                messages.info(f"  Advice for {node.name}: {each}")
            if running is not None:
                running.note_write(node_id, to_public(facts.figures), facts.advice)
        if running is not None:
            running.reusing.finished(node_id, succeeded=status in ("success", "pass"))
        if running is None or node is None:
            return
        if status in ("error", "partial success"):
            running.errors.append(node.name)
        running.builds.node_finished(node_id, succeeded=status == "success")
        if status in TEST_STATUSES and self._tested_the_branch(running, node):
            running.tests.finished(
                node_id, facts.test_run(TEST_STATUSES[status], failures, getattr(node, "compiled_code", None))
            )

    def _node(self, node_id: str) -> Any:
        return self._context.manifest.nodes.get(node_id)

    def _tested_the_branch(self, running: Running, test: Any) -> bool:
        """`--favor-state` points a test at another environment's relation, even if one is staged here."""
        if not (self._invocation.option("defer") and self._invocation.option("favor_state")):
            return True
        parents = (each for each in test.depends_on.nodes if each not in running.request.selection)
        return not running.tests.has_staged(
            each for each in parents if getattr(self._node(each), "defer_relation", None)
        )
