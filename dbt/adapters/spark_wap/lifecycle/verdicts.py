"""Answers a data test's statement without Spark where that is sound, and measures for anomaly tests."""

from collections.abc import Callable, Mapping

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.wap.audit.shortcuts.prove import Proof
from dbt.wap.audit.shortcuts.recognise import counts_rows_plainly, recognise
from dbt.wap.core.types import Field
from dbt.wap.spark.sessions.session import Result
from dbt.wap.write.execute import Executor

PASS = Result(
    (Field("failures", "bigint"), Field("should_warn", "boolean"), Field("should_error", "boolean")),
    [(0, False, False)],
)


def answer(
    sql: str, executor: Executor, facts: NodeFacts, tests_of: Mapping[str, int], run: Callable[[], Result]
) -> Result:
    """`run` sends the statement itself."""
    facts.audit, anomaly = "query", facts.anomaly
    if anomaly is not None and facts.measure is None:
        facts.measure = found = anomaly.measure(lambda query: executor.run(query)[-1].result)
        value, band = found["value"], anomaly.band
        is_usual = band is None or (value is not None and band[0] <= value <= band[1])
        if band is None or not is_usual:
            messages.info(f"  {anomaly.relation}: {found['note']}")
        return PASS if is_usual and counts_rows_plainly(sql) else run()
    check = recognise(sql) if executor.workspace.settings.shortcuts else None
    if check is None or (proof := Proof.of(executor.workspace, check, tests_of)) is None:
        return run()
    facts.audit = proof.attempt() or "query"
    result = run() if facts.audit == "query" else PASS
    if result.rows[0][0] == 0:
        proof.remember()
    return result
