"""What the materializations ask before they build anything."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbt.adapters.contracts.connection import AdapterResponse

from dbt.adapters.spark_wap.connections import SparkWapConnectionManager
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.quarantine import Quarantine
from dbt.adapters.spark_wap.project.definitions import Compiled

if TYPE_CHECKING:
    import agate


@dataclass(frozen=True)
class Reuse:
    _connections: SparkWapConnectionManager
    _quarantine: Quarantine

    def describe(self, code: str, contents: object = None) -> Compiled:
        plan = self._quarantine.plan()
        return Compiled(code, contents, plan.rules if plan else ())

    @user_errors()
    def spare(self, code: str, contents: object = None) -> AdapterResponse | None:
        """The node's response, if it need not run."""
        decision = self._connections.decide_on_reuse(lambda: self.describe(code, contents))
        return self._connections.respond(decision.message) if decision.is_spared else None

    def no_differences(self) -> "agate.Table":
        """The answer of a unit test that passes."""
        import agate

        return agate.Table([], ["value", "actual_or_expected"], [agate.Text()] * 2)

    @user_errors()
    def examine(self) -> None:
        """Once the hooks have run, and before the query does."""
        self._connections.reuse.examine(self._connections.node)
