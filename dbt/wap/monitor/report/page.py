"""Gathers what is known of a run, and renders it."""

import base64
import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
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
from dbt.wap.monitor.diff.impact import Impact, changed_columns
from dbt.wap.monitor.diff.rows import RowDiff, compare_rows
from dbt.wap.monitor.diff.summary import RelationSummary, summarise
from dbt.wap.monitor.graph import COLOURS, Graph
from dbt.wap.monitor.profile import profile
from dbt.wap.monitor.report.charts import Point, chart
from dbt.wap.monitor.report.drawing import BOX_HEIGHT, BOX_WIDTH, draw
from dbt.wap.monitor.tables import Block, blocks, impact_blocks, profile_blocks
from dbt.wap.spark.sessions.session import Result
from dbt.wap.state.runs import Run

_POINTS = 30
# Charts and profiles are slow to make and to read, so a run of many models gets them for its largest writes.
_MOST_RELATIONS = 20
_MOST_BOXES = 60
_RECENT_RUNS = 15
_ORDER = ("fail", "error", "warn", "pass")


def _text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Report:
    lake: Lake
    run: Run
    samples: int
    profiles: bool
    progress: Notify
    failing_rows: Callable[[Lake, Run, Mapping[str, Any], int, Notify], Result]
    follow: Callable[[Sequence[Impact]], Sequence[Impact]]

    def render(self) -> str:
        lake, run = self.lake, self.run
        writes = sorted(lake.metrics.of_command(run.number), key=lambda each: -each.figures["records_added"])
        written = [each.relation for each in writes]
        largest = written or list(run.changes.relations)
        tests = sorted(run.document.get("tests", ()), key=lambda each: (_ORDER.index(each["status"]), each["name"]))
        measures = [each["measure"] for each in tests if "measure" in each]
        quarantine, profiles = self._read_in_spark(largest[:_MOST_RELATIONS])
        summaries = summarise(lake.storage, run.changes)
        compared, impact = self._compare(summaries, largest[:_MOST_RELATIONS])
        graph = Graph.of(lake.projects.of_target(), run.document.get("states", {}))
        shown, script = graph.cut_to(_MOST_BOXES), _text("filter.js")
        failing = [each for each in tests if self.samples and each["status"] in ("fail", "warn")]
        reasons, recent = run.document.get("reasons", ()), lake.runs.own(_RECENT_RUNS)
        following = ["awaited"] * (run.state == "rejected")  # What follows from a failure would bury its cause.
        following += ["spoiled"] * (run.command == "build" and any(each["kind"] == "failed" for each in reasons))
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        environment.filters |= {"moment": moment, "printable": printable}
        return environment.from_string(_text("page.html")).render(
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            steps=[(label, *text.partition("   (")[::2]) for label, text in run.document.get("next", ())],
            later=[each for each in recent if each.number > run.number],
            recent=recent,
            graph=graph,
            shown=shown,
            drawing=draw(shown),
            colours=COLOURS,
            box={"width": BOX_WIDTH, "height": BOX_HEIGHT},
            impact=impact,
            run=run,
            reasons=[each for each in reasons if each["kind"] not in following],
            tests=tests,
            samples=[self._sample(each) for each in failing[:_MOST_RELATIONS]],
            diff=blocks(summaries, compared),
            quarantined=[each for each in writes if each.figures["rows_quarantined"] is not None],
            quarantine=quarantine,
            advice=[(each.relation, text) for each in writes for text in each.advice],
            profiles=profiles,
            charts=[*map(self._anomaly_chart, measures), *map(self._write_chart, written[:_MOST_RELATIONS])],
            left_out=max(0, len(largest) - _MOST_RELATIONS),
        )

    def _compare(
        self, summaries: Sequence[RelationSummary], names: Collection[str]
    ) -> tuple[dict[str, RowDiff], list[Block]]:
        """Only a key tells which columns have other values."""
        if not self.profiles:
            return {}, []
        builders, compared = self.lake.projects.of_target().builders, {}
        tables = (
            each.name for each in summaries if (each.type, each.change, each.readable) == ("table", "changed", True)
        )
        keys = {
            name: builders[name].key for name in tables if name in names and name in builders and builders[name].key
        }
        try:
            if keys:
                with pinned(self.lake, self.run.changes.only(keys.keys()).relations, self.progress) as workspace:
                    compared = {name: compare_rows(workspace, name, key, 0, insist=False) for name, key in keys.items()}
            return compared, impact_blocks(self.follow(changed_columns(summaries, compared)))
        except WapError as error:
            return compared, [Block(f"What the changed columns feed is unknown. {error}")]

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
