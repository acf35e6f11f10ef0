"""Asks the engine whether the node of this thread has to run, and tells it how that went."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.project.definitions import Compiled, Definitions
from dbt.wap.commands.running import Running
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import SparkError
from dbt.wap.core.receipts import Why
from dbt.wap.core.sql import without_comments
from dbt.wap.reuse.attempt import Attempt
from dbt.wap.reuse.work import OFF, Decision, Work
from dbt.wap.spark.sessions.session import Session

_NOT_ASKED = Decision("built", Why("macros", "its materialization knows nothing of reuse"))
_OLD_JAR = Work("", bar=Why("software", "Spark's dbt-spark-wap.jar is too old for reuse"))


class NodeReuse:
    def __init__(self, command: CommandContext, session: Callable[[], Session]) -> None:
        self._command, self._session = command, session
        self._lock = threading.Lock()
        self._definitions: Definitions | Work | None = None

    def decide(self, node: Any, compiled: Callable[[], Compiled], *, has_changed_session: bool) -> Decision:
        command, running = self._command, self._command.running
        decision = OFF
        if running is not None and command.settings.reuse:
            work = self._work(running, node, compiled())
            if has_changed_session:
                work = replace(work, bar=work.bar or Why("session", "its Jinja changes the session"))
            if running.tests.is_waived(node.unique_id):
                work = replace(work, bar=Why("always", "it is waived"))
            decision = running.reusing.decide(node.unique_id, work, self._session)
            if decision.is_spared and decision.receipt and not work.outputs:
                command.facts[node.unique_id].activity.append(running.reusing.as_if_run(decision.receipt))
        command.facts[node.unique_id].reuse = decision
        return decision

    def _work(self, running: Running, node: Any, compiled: Compiled) -> Work:
        command, workspace = self._command, running.workspace
        with self._lock:
            if self._definitions is None:
                try:
                    self._definitions = Definitions(
                        command.manifest, command.config, workspace, running.project, workspace.sessions.shared
                    )
                except SparkError as error:
                    if "__wap_iceberg" not in str(error):
                        raise
                    self._definitions = _OLD_JAR
        if isinstance(self._definitions, Work):
            return self._definitions
        work = self._definitions.work(node, compiled, full_refresh=command.is_full_refresh)
        session = digest([without_comments(each) for each in command.session_setup])
        return replace(work, definition={**work.definition, "session": session})

    def attempt(self, node: Any) -> Attempt | None:
        running = self._command.running
        return running.reusing.attempts.get(node.unique_id) if running and node else None

    def examine(self, node: Any) -> None:
        if attempt := self.attempt(node):
            attempt.examine(self._session)

    def ran(self, node: Any, responses: Iterable[Any]) -> None:
        facts, running = self._command.facts[node.unique_id], self._command.running
        if running is not None:
            running.reusing.ran(node.unique_id, self._session)
        is_on = running is not None and self._command.settings.reuse
        latest = running.reusing.decision(node.unique_id) if running and is_on else None
        decision = facts.reuse = latest or facts.reuse or (_NOT_ASKED if is_on else OFF)
        for response in responses:
            response.reuse = decision.to_json()
            if is_on and decision.method == "built" and node.resource_type in ("model", "seed", "snapshot"):
                response._message += f" ({decision.message})"
