"""The range in which a metric is expected, learnt from its published history."""

import math
import statistics
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from dbt.wap.core.clock import now_ms
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.evidence import Measure
from dbt.wap.core.project import Project
from dbt.wap.iceberg.identity import data_snapshot
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.session import Result

TABLE_METRICS = ("row_count", "rows_added")
PAIR_METRIC = "mutual_information"
COLUMN_METRICS = ("null_fraction", "distinct_count", "mean", "sum", "min", "max", PAIR_METRIC)
_DAYS_IN_A_WEEK = 7
_MOST_IN_INCIDENTS = 10_000
# A sum of doubles differs in its last digits from one run to the next.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Expectation:
    metric: str
    column: str | None
    sigmas: float
    min_history: int
    window: int
    same_weekday: bool
    tolerance: float
    other_column: str | None = None
    incidents: Sequence[tuple[int, int]] = ()  # From and until, in milliseconds. What was measured then is left out.

    def __post_init__(self) -> None:
        known = (*TABLE_METRICS, *COLUMN_METRICS)
        if self.metric not in known:
            raise WapError(
                f"wap_anomaly has no metric `{self.metric}`.{suggestion(str(self.metric), known)} "
                f"It has: {', '.join(known)}."
            )
        if self.metric in COLUMN_METRICS and not self.column:
            raise WapError(
                f"wap_anomaly's metric {self.metric} needs a column: put the test under one, or give `column`."
            )
        if (self.metric == PAIR_METRIC) != bool(self.other_column):
            raise WapError(f"wap_anomaly's metric {PAIR_METRIC} needs `other_column`, and no other metric takes it.")
        if self.other_column and (
            not isinstance(self.other_column, str) or self.other_column.lower() == str(self.column).lower()
        ):
            raise WapError(f"wap_anomaly's `other_column` must name one column, and not {self.column}.")
        numbers = (self.sigmas, self.tolerance, self.min_history, self.window)
        if not all(isinstance(each, (int, float)) for each in numbers) or not (
            self.sigmas > 0 and self.tolerance >= 0 and 2 <= self.min_history <= self.window
        ):
            raise WapError("wap_anomaly needs numbers, with sigmas > 0, tolerance >= 0 and 2 <= min_history <= window.")

    @property
    def label(self) -> str:
        other = f" and {self.other_column}" if self.other_column else ""
        return self.metric if self.metric in TABLE_METRICS else f"{self.metric} of {self.column}{other}"

    @property
    def lookback(self) -> int:
        """How many of the latest measures `relevant` needs. One weekday may be missing from many."""
        return int(self.window) * (4 * _DAYS_IN_A_WEEK if self.same_weekday else 1) + _MOST_IN_INCIDENTS * bool(
            self.incidents
        )

    def relevant(self, history: Sequence[Measure], now_ms: int) -> list[float]:
        like = [each for each in history if not self.same_weekday or _weekday(each["at_ms"]) == _weekday(now_ms)]
        like = [each for each in like if not any(start <= each["at_ms"] < end for start, end in self.incidents)]
        return [each["value"] for each in like if each["value"] is not None][-int(self.window) :]

    def band(self, values: Sequence[float]) -> tuple[float, float] | None:
        """None while there are too few. Values that never varied have no spread to go by, so `tolerance` is used."""
        if len(values) < self.min_history:
            return None
        mean, spread = statistics.fmean(values), statistics.stdev(values)
        margin = self.sigmas * spread if spread > abs(mean) * _ROUNDING else abs(mean) * max(self.tolerance, _ROUNDING)
        return mean - margin, mean + margin

    def note(self, value: float | None, values: Sequence[float]) -> str:
        found = f"{self.label} is {_shown(value)}"
        if (band := self.band(values)) is None:
            return f"{found}, and is not judged yet: {len(values)} of {self.min_history} published runs are known"
        return f"{found}, and {_shown(band[0])} to {_shown(band[1])} is expected from {len(values)} published runs"


def incidents_in(given: object) -> list[tuple[int, int]]:
    """Each is a day, or two days or times with `..` between them. Both ends belong to it."""
    found = []
    for each in given if isinstance(given, (list, tuple)) else [] if given is None else [given]:
        first, dots, last = (part.strip() for part in str(each).partition(".."))
        try:
            start, end = (datetime.fromisoformat(part.replace("Z", "+00:00")) for part in (first, last or first))
            end += timedelta(days=1) if ":" not in (last or first) else timedelta(minutes=1)
            start, end = (it if it.tzinfo else it.replace(tzinfo=timezone.utc) for it in (start, end))
            if end <= start or (dots and not last):
                raise ValueError
        except ValueError:
            raise WapError(
                f"wap_anomaly cannot read the incident {each}. Write a day as 2026-03-01, and a span as "
                "2026-03-01..2026-03-03 or 2026-03-01 08:00..2026-03-01 14:00, in UTC and with the earlier end first."
            ) from None
        found.append((int(start.timestamp() * 1000), int(end.timestamp() * 1000)))
    return found


def _weekday(at_ms: int) -> int:
    return datetime.fromtimestamp(at_ms / 1000, timezone.utc).weekday()


def _shown(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "no number"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:,.5g}"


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

    def measure(self, run: Callable[[str], Result]) -> Measure:
        ((value, total),) = run(self.query).rows
        value = value if value is not None and math.isfinite(value) else None
        low, high = self.band or (None, None)
        label = self.expectation.label
        unjudged = f"{label} is not judged: the data is as it was last published"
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
            note=unjudged if self.is_known else self.expectation.note(value, self.values),
        )


def data_behind(workspace: Workspace, project: Project, node_id: str) -> tuple[str, bool]:
    """A digest of the rows behind a node, which is stored with its measures, and whether any of them are staged."""
    assert workspace.branch is not None
    names = {name for name in project.reads([node_id]) if workspace.is_branched(name)}
    now, base = workspace.pointers(names), workspace.branch.pointers.base.get(names)
    nodes = [project.nodes[each] for each in project.read_nodes([node_id])]
    tables = [workspace.storage.metadata(now[name].location) for name in sorted(now)]
    is_elsewhere = any(each.kind != "ephemeral" and each.relation not in now for each in nodes)
    if not names.isdisjoint(each.relation for each in workspace.branch.ledger.marks("reused")):
        return uuid.uuid4().hex, True  # It counts as a new build, to which nothing has arrived.
    if is_elsewhere or any(each.declared_files for each in tables):
        return uuid.uuid4().hex, now != base  # Nobody knows when it changes.
    return sha256(repr([each.view_sql if each.is_view else data_snapshot(each) for each in tables]))[:32], now != base
