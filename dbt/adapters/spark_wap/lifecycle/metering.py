"""Measures what each node writes."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

from dbt.adapters.spark_wap.lifecycle.run_results import NodeFacts
from dbt.wap.core.settings import AdviceSettings
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.monitor.writes import advise, measure_write


@dataclass
class Meter:
    """It spans all batches of a microbatch model."""

    before: Metadata | None
    started: float
    files_scanned: int = 0
    bytes_scanned: int = 0

    def read(self, node: Any, after: Metadata | None, facts: NodeFacts, limits: AdviceSettings) -> None:
        if after is None or after.is_view:
            return
        is_incremental = node.config.materialized == "incremental"
        strategy = (node.config.get("incremental_strategy") or "merge") if is_incremental else None
        figures = measure_write(self.before, after, strategy)
        figures.seconds, figures.rows_quarantined = round(perf_counter() - self.started, 3), facts.quarantined
        figures.files_scanned, figures.bytes_scanned = self.files_scanned, self.bytes_scanned
        built_upon = self.before is not None and any(
            each["snapshot-id"] == self.before.snapshot_id for each in after.ancestry()
        )
        advice = advise(figures, strategy if built_upon else None, limits, is_sorted=bool(after.sort_fields))
        facts.figures, facts.advice = figures, list(advice)
