"""Completes run_results.json with what dbt cannot know: the branch, and a publish that failed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dbt.wap.audit.anomaly import Anomaly
from dbt.wap.audit.results import TestRun
from dbt.wap.core.evidence import Measure, TestStatus
from dbt.wap.core.public import to_public
from dbt.wap.monitor.writes import Figures
from dbt.wap.reuse.work import Decision
from dbt.wap.spark.sessions.session import Activity


@dataclass
class NodeFacts:
    # As text, because it does not survive the doubles that JSON readers and dbt's own log turn numbers into.
    snapshot_id: str | None = None
    rows_affected: int = 0
    audit: str | None = None  # How a test was answered.
    activity: list[Activity | None] = field(default_factory=list)  # What a test read.
    anomaly: Anomaly | None = None
    measure: Measure | None = None
    quarantined: int | None = None
    figures: Figures | None = None
    advice: Sequence[str] = ()
    reuse: Decision | None = None

    def test_run(self, status: TestStatus, failures: int, query: str | None) -> TestRun:
        if self.anomaly is not None and self.measure is None:
            status = "error"  # Its verdict was not noticed, so its history would have a gap.
        return TestRun(status, failures, query, self.measure, self.activity)

    def to_json(self) -> dict[str, object]:
        optional = {
            "audit": self.audit,
            "note": self.measure and self.measure["note"],
            "metrics": to_public(self.figures),
            "advice": self.advice,
            "reuse": self.reuse and self.reuse.to_json(),
        }
        told = {key: value for key, value in optional.items() if value}
        return {"snapshot_id": self.snapshot_id, "rows_affected": self.rows_affected, **told}


def publish_row_id(project: str) -> str:
    return f"operation.{project}.wap_publish"


def complete(path: Path, branch: str, facts: Mapping[str, NodeFacts], project: str, failure: str | None) -> None:
    document = json.loads(path.read_text(encoding="utf-8"))
    if failure is not None:
        # `dbt retry` passes over rows of operations, and then asks the gate again.
        row = {"unique_id": publish_row_id(project), "status": "error", "message": failure, "failures": 1}
        row |= {"timing": [], "thread_id": "main", "execution_time": 0.0, "adapter_response": {}}
        document["results"].append(row | dict.fromkeys(("compiled", "compiled_code", "relation_name", "batch_results")))
    for result in document["results"]:
        known = facts.get(result["unique_id"], NodeFacts())
        result["adapter_response"] = {"branch": branch, **known.to_json(), **result["adapter_response"]}
        if known.reuse and known.reuse.is_spared:  # dbt gives a test that passed no message.
            result["message"] = known.reuse.message
    draft = path.with_suffix(".json.tmp")
    draft.write_text(json.dumps(document), encoding="utf-8")
    draft.replace(path)
