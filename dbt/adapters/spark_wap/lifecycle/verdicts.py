"""Answers a data test's statement without Spark where that is sound, and measures for anomaly tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.wap.audit.anomaly import Expectation
from dbt.wap.audit.shortcuts.prove import Proof
from dbt.wap.audit.shortcuts.recognise import counts_rows_plainly, recognise
from dbt.wap.core.clock import now_ms
from dbt.wap.core.evidence import Measure
from dbt.wap.core.types import Field
from dbt.wap.spark.sessions.session import Result
from dbt.wap.write.execute import Executor

_PASS = Result(
    (Field("failures", "bigint"), Field("should_warn", "boolean"), Field("should_error", "boolean")),
    [(0, False, False)],
)


@dataclass
class Anomaly:
    """What `wap_anomaly` has learnt while it compiled."""

    expectation: Expectation
    series: str
    relation: str
    version: str
    values: Sequence[float]
    baseline: int | None  # For `rows_added` on a relation that is not staged: its rows when it was last measured.
    is_known: bool  # This very data is in the history already.
    query: str = ""

    @property
    def band(self) -> tuple[float, float] | None:
        return None if self.is_known else self.expectation.band(self.values)

    def measure_with(self, query: str) -> None:
        """It gives one row, of the value and the number of rows."""
        self.query = query

    def measure(self, executor: Executor) -> Measure:
        ((value, total),) = executor.run(self.query)[-1].result.rows
        value = value if value is not None and math.isfinite(value) else None
        low, high = self.band or (None, None)
        label = self.expectation.label
        return Measure(
            series=self.series,
            relation=self.relation,
            label=label,
            value=None if self.is_known else value,
            total=total,
            low=low,
            high=high,
            version=self.version,
            at_ms=now_ms(),
            note=f"{label} is not judged: the data is as it was last published"
            if self.is_known
            else self.expectation.note(value, self.values),
        )


def answer(
    sql: str, executor: Executor, facts: NodeFacts, anomaly: Anomaly | None, run: Callable[[], Result]
) -> Result:
    """`run` sends the statement itself."""
    facts.audit = "query"
    if anomaly is not None and facts.measure is None:
        facts.measure = found = anomaly.measure(executor)
        value, band = found["value"], anomaly.band
        is_usual = band is None or (value is not None and band[0] <= value <= band[1])
        if band is None or not is_usual:
            messages.info(f"  {anomaly.relation}: {found['note']}")
        return _PASS if is_usual and counts_rows_plainly(sql) else run()
    check = recognise(sql) if executor.workspace.lake.settings.shortcuts else None
    if check is None or (proof := Proof.of(executor.workspace, check)) is None:
        return run()
    facts.audit = proof.attempt() or "query"
    result = run() if facts.audit == "query" else _PASS
    if result.rows[0][0] == 0:
        proof.remember()
    return result
