"""A table of 20 million rows: built whole, merged into, and tested."""

import json
from collections import defaultdict
from pathlib import Path

import pyarrow.compute

from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, timed
from benchmarks.projects import accepted, arrow_table, checks, create, related

ROWS = 20_000_000
NEW, RECENT = 150_000, 50_000  # Together, 1% of the table.
EVENTS = """
select id, pmod(hash(id), 1000) as store_id, element_at(array('view', 'cart', 'buy'), int(id % 3) + 1) as kind,
  if(id % 5 = 0, 'app', 'web') as channel, int(id % 4) as priority, pmod(hash(id, {{ var('low') }}), 10000) as cents
from range({{ var('low') }}, {{ var('high') }}, 1, {{ 1 if is_incremental() else 16 }})
"""
FILES = {
    "models/whole.sql": "{{ config(materialized='table') }}" + EVENTS,
    "models/events.sql": "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}"
    + EVENTS,
    "models/stores.sql": "{{ config(materialized='table') }} select int(id) as id from range(1000)",
    "models/schema.yml": {
        "models": [
            checks(
                "events",
                id=["unique", "not_null"],
                store_id=["not_null", related("stores", "id")],
                kind=["not_null", accepted("view", "cart", "buy")],
                channel=["not_null", accepted("app", "web")],
                priority=["not_null", accepted(0, 1, 2, 3)],
                cents=["not_null"],
            )
        ]
    },
}


def totals(folder: Path, name: str) -> list[int]:
    table = arrow_table(folder, name)
    return [table.num_rows, *(pyarrow.compute.sum(table[column]).as_py() for column in ("id", "store_id", "cents"))]


def run(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    folders = {"ours": create(root, "ours", FILES, reuse=False), "dbt-spark": create(root, "dbt-spark", FILES)}
    whole = ["--vars", json.dumps({"low": 0, "high": ROWS})]
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for folder in folders.values():
        timed(folder, "dbt", "build", "--exclude", "whole", *whole)
    for number in range(rounds):
        end = ROWS + number * NEW
        batch = ["--vars", json.dumps({"low": end - RECENT, "high": end + NEW})]
        for work, arguments in (
            ("merge", ["run", "-s", "events", *batch]),
            ("test", ["test", *batch]),
            ("build", ["build", "-s", "whole", *whole]),
        ):
            for name, folder in folders.items():
                found = timed(folder, "dbt", *arguments)
                figures[work, name].append(found.seconds)
                figures[f"{work} memory", name].append(found.peak_mb)
    for table in ("events", "whole"):
        require_equal(table, {name: totals(folder, table) for name, folder in folders.items()})
    for work, label, target in (
        ("test", "`dbt test` after adding 1% to 20 M rows", "0.125"),
        ("merge", "`dbt run` of a MERGE of 1% into them", "0.70"),
        ("build", "A full build of 20 M rows", "1.00"),
        ("build memory", "Its peak memory, in MB", "1.00"),
    ):
        compare(
            label, figures[work, "ours"], "dbt-spark", figures[work, "dbt-spark"], target, 0 if "memory" in work else 1
        )
