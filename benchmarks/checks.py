"""What it costs to check that each value fits: the merge of `large`, with a batch in other types than its table's.

Whole commands vary by more than that cost. So the two merges take turns in one Spark, with one batch and one table.
"""

import json
import statistics
import sys
from pathlib import Path

import psutil
from dbt.cli.main import dbtRunner

from benchmarks.large import EVENTS, NEW, RECENT, ROWS, totals
from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, spread, timed
from benchmarks.projects import create

# A column, its value in the batch, and its type in the table. The key is among them, and so is the dearest check.
COLUMNS = (
    ("id", "cast(id as decimal(20,0))", "bigint"),
    ("store_id", "bigint(store_id)", "int"),
    ("priority", "double(priority)", "int"),
    ("cents", "cents * 0.01d * 100", "decimal(12,2)"),
)
CHECKED = ", ".join(f"{value} as {name}" for name, value, _ in COLUMNS)
# The model converts the values itself, and nothing is left to check.
CAST = ", ".join(f"cast({value} as {kind}) as {name}" for name, value, kind in COLUMNS)
MODEL = (
    "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}"
    f"select {{% if var('checked', false) %}}{CHECKED}{{% else %}}{CAST}{{% endif %}}, kind, channel from ({EVENTS})"
)
BATCH = {"low": ROWS - RECENT, "high": ROWS + NEW}


def _cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def _merge(folder: Path, checked: bool) -> tuple[float, float]:
    """The model's seconds, and the command's CPU seconds."""
    places = ["--project-dir", str(folder), "--profiles-dir", str(folder)]
    before = _cpu_seconds()
    outcome = dbtRunner().invoke(["run", "--quiet", *places, "--vars", json.dumps({**BATCH, "checked": checked})])
    used = _cpu_seconds() - before
    if not outcome.success:
        sys.exit(f"The merge failed in {folder}: {outcome.exception or outcome.result}")
    (result,) = json.loads((folder / "target" / "run_results.json").read_text())["results"]
    return result["execution_time"], used


def run(root: Path, rounds: int) -> None:
    folder = create(root, "ours", {"models/events.sql": MODEL}, reuse=False)
    timed(folder, "dbt", "run", "--vars", json.dumps({"low": 0, "high": ROWS}))
    whole = timed(folder, "dbt", "run", "--vars", json.dumps(BATCH)).seconds
    results: dict[str, object] = {"cast": totals(folder, "events")}
    _merge(folder, checked=False)  # Both warm Spark up.
    _merge(folder, checked=True)
    require_equal("events", {**results, "checked": totals(folder, "events")})

    figures: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for number in range(rounds):
        for checked in sorted(figures, reverse=number % 2 == 0):
            figures[checked].append(_merge(folder, checked))
    (seconds, cpu), (cast_seconds, cast_cpu) = (zip(*each, strict=True) for each in figures.values())
    print(COMPARISON_HEADER)
    compare("The MERGE's model in a warm Spark, with 4 columns to check", seconds, "cast", cast_seconds, "", 2)
    compare("Its command's CPU seconds", cpu, "cast", cast_cpu, "", 2)
    added = [ours - theirs for ours, theirs in zip(seconds, cast_seconds, strict=True)]
    share = statistics.median(added) / whole
    print(f"\nThe checks add {spread(added, 2)} s to a `dbt run` of {whole:.1f} s: {share:.1%} (target: at most 5%).")
