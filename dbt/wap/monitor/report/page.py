"""Gathers what is known of a run, and renders it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from dbt.wap.core.clock import moment
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Measure
from dbt.wap.core.pointers import Change
from dbt.wap.core.project import SUFFIX
from dbt.wap.core.words import printable
from dbt.wap.lake.at_versions import pinned
from dbt.wap.lake.lake import Lake
from dbt.wap.monitor.diff.summary import summarise
from dbt.wap.monitor.profile import profile
from dbt.wap.monitor.report.charts import Point, chart
from dbt.wap.monitor.tables import Block, blocks, profile_blocks
from dbt.wap.spark.sessions.session import Result
from dbt.wap.state.runs import Run

_POINTS = 30
# Charts and profiles are slow to make and to read, so a run of many models gets them for its largest writes.
_MOST_RELATIONS = 20
_ORDER = ("fail", "error", "warn", "pass")


@dataclass(frozen=True)
class Report:
    lake: Lake
    run: Run
    samples: int
    profiles: bool
    progress: Notify
    failing_rows: Callable[[Lake, Run, Mapping[str, Any], int, Notify], Result]

    def render(self) -> str:
        lake, run = self.lake, self.run
        writes = sorted(lake.metrics.of_command(run.number), key=lambda each: -each.figures["records_added"])
        written = [each.relation for each in writes]
        largest = written or list(run.changes.relations)
        tests = sorted(run.document.get("tests", ()), key=lambda each: (_ORDER.index(each["status"]), each["name"]))
        measures = [each["measure"] for each in tests if "measure" in each]
        quarantine, profiles = self._read_in_spark(largest[:_MOST_RELATIONS])
        reasons = run.document.get("reasons", ())
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        environment.filters |= {"moment": moment, "printable": printable}
        return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
            run=run,
            reasons=[each for each in reasons if run.state != "rejected" or each["kind"] != "awaited"],
            tests=tests,
            samples=[self._sample(each) for each in tests if self.samples and each["status"] in ("fail", "warn")],
            diff=blocks(summarise(lake.storage, run.changes), {}),
            quarantined=[each for each in writes if each.figures["rows_quarantined"] is not None],
            quarantine=quarantine,
            advice=[(each.relation, text) for each in writes for text in each.advice],
            profiles=profiles,
            charts=[*map(self._anomaly_chart, measures), *map(self._write_chart, written[:_MOST_RELATIONS])],
            left_out=max(0, len(largest) - _MOST_RELATIONS),
        )

    def _sample(self, test: Mapping[str, Any]) -> Block:
        try:
            found = self.failing_rows(self.lake, self.run, test, self.samples, self.progress)
        except WapError as error:
            return Block(f"{test['name']}: {error}")
        return Block(f"{test['name']}: some failing rows", [each.name for each in found.columns], found.rows)

    def _read_in_spark(self, names: list[str]) -> tuple[list[Block], list[Block]]:
        """What their quarantine tables hold, and their profiles."""
        versions = {name: each.after for name, each in self.run.changes.relations.items()}
        tables = {name: Change(None, each) for name, each in versions.items() if each and each.kind == "table"}
        quarantine: list[Block] = []
        profiles: list[Block] = []
        if not self.profiles or not tables:
            return quarantine, profiles
        try:
            with pinned(self.lake, tables, self.progress) as workspace:
                for name in sorted(tables):
                    source = workspace.sql_name(name)
                    if name.endswith(SUFFIX) and name.removesuffix(SUFFIX) in names:
                        tests = f"select explode(dbt_failed_tests) as test from {source}"
                        query = f"select test, count(*) from ({tests}) group by 1 order by 1"
                        rows = workspace.sessions.shared().run(query).rows
                        quarantine.append(Block(f"{name}: all that it holds", ["failed test", "rows"], rows))
                    elif name in names:
                        found = profile(workspace.sessions.shared(), source)
                        profiles += profile_blocks(name, found, with_values=bool(self.samples))
        except WapError as error:
            profiles.append(Block(str(error)))
        return quarantine, profiles

    def _anomaly_chart(self, own: Measure) -> tuple[str, str]:
        history = self.lake.metrics.history(own["series"], 10 * _POINTS)
        earlier = [each for each in history if each["at_ms"] < own["at_ms"]][-_POINTS:]
        points = [Point(each["at_ms"], each["value"], each["low"], each["high"]) for each in earlier]
        points.append(Point(own["at_ms"], own["value"], own["low"], own["high"], self.run.publication is not None))
        return f"{own['relation']}: {own['note']}", chart(points)

    def _write_chart(self, name: str) -> tuple[str, str]:
        points = [
            Point(each.at_ms, each.figures["records_added"], is_published=each.publication is not None)
            for each in self.lake.metrics.of_relation(name, _POINTS, through=self.run.number)
        ]
        return f"{name}: records written", chart(points)
