"""A chain of three models after 1% more rows: refreshed, built in full, and falling back to a full build."""

import json
import uuid
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, timed
from benchmarks.projects import arrow_table, create, write

SIZES = (2_000_000, 20_000_000)
ROWS_A_DAY = 20_000
CHANGE = SIZES[-1] // 100
MODELS = {
    "enriched": """
        select o.*, c.region, c.segment
        from {{ source('raw', 'orders') }} o left join {{ source('raw', 'customers') }} c using (customer_id)""",
    "ranked": """
        select *, row_number() over (partition by day, customer_id order by amount desc, order_id) as nth
        from {{ ref('enriched') }}""",
    "daily": """
        select day, region, count(distinct customer_id) as customers, count_if(nth = 1) as firsts, sum(amount) as amount
        from {{ ref('ranked') }} group by day, region""",
}
CUSTOMERS = "select id as customer_id, concat('region ', id % 40) as region, id % 7 as segment from range(90000)"


def _orders(low: int, high: int) -> str:
    """Each load ends within a day, so the next one changes rows that are there."""
    return f"""
        select id as order_id, date_add(date '2020-01-01', int((id + {ROWS_A_DAY // 2}) / {ROWS_A_DAY})) as day,
          pmod(hash(id), 100000) as customer_id, cast(pmod(hash(id, 1), 50000) / 100 as decimal(9, 2)) as amount,
          concat('item ', pmod(hash(id, 2), 5000)) as item
        from range({low}, {high})"""


def _project(refresh: str, layout: str) -> dict[str, object]:
    """Each contestant has its own models, over the same sources."""
    config = f"{{{{ config(materialized='table', refresh='{refresh}', {layout}) }}}}"
    sources = [{"name": "raw", "tables": [{"name": "orders"}, {"name": "customers"}]}]
    return {
        "models/sources.yml": {"sources": sources},
        **{f"models/{name}.sql": config + sql for name, sql in MODELS.items()},
    }


def _load(folder: Path, sql: str) -> None:
    timed(folder, "dbt-wap", "branch", "create", name := f"load-{uuid.uuid4().hex}")
    timed(folder, "dbt-wap", "sql", "--branch", name, sql)
    timed(folder, "dbt-wap", "publish", name)


def _run(folder: Path, schema: str, expected: dict[str, str], *flags: str) -> dict[str, float]:
    """Each model's seconds. Spark has started before, for the hook."""
    timed(folder, "dbt", "run", *flags, env={"SCHEMA": schema})
    results = json.loads((folder / "target" / "run_results.json").read_text())["results"]
    models = {each["unique_id"].split(".")[-1]: each for each in results if each["unique_id"].startswith("model.")}
    assert all(expected.get(name, "") in each["message"] for name, each in models.items()), [
        each["message"] for each in results
    ]
    return {name: each["execution_time"] for name, each in models.items()}


def run(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    seconds: dict[tuple[int, str], list[float]] = defaultdict(list)
    by_month = "partition_by='months(day)'"
    for size in SIZES:
        folder = create(root, str(size), _project("full", by_month), schema="{{ env_var('SCHEMA', 'bench') }}")
        with (folder / "dbt_project.yml").open("a") as project:
            project.write("on-run-start: select 1\n")
        _load(
            folder,
            f"create schema raw; create table raw.customers as {CUSTOMERS}; "
            f"create table raw.orders partitioned by (months(day)) as {_orders(0, size)}",
        )
        write(folder, _project("auto", by_month))
        _run(folder, "bench", {})
        # A second change would touch so much of the small table that its last model is built in full.
        for number in range(rounds if size == SIZES[-1] else 1):
            _load(folder, f"insert into raw.orders {_orders(size + number * CHANGE, size + (number + 1) * CHANGE)}")
            write(folder, _project("auto", by_month))
            seconds[size, "auto"].append(sum(_run(folder, "bench", dict.fromkeys(MODELS, "REFRESHED")).values()))
            write(folder, _project("full", by_month))
            seconds[size, "full"].append(sum(_run(folder, "plain", {}).values()))
        found = {
            each: arrow_table(folder, "daily", each).sort_by([("day", "ascending"), ("region", "ascending")])
            for each in ("bench", "plain")
        }
        require_equal("daily", {name: hash(repr(each.to_pylist())) for name, each in found.items()})
    small, large = SIZES
    compare(
        "Refreshing three models after 1% more rows on 20 M",
        seconds[large, "auto"],
        "a full build",
        seconds[large, "full"],
        "0.20",
    )
    compare("The same change on 20 M rows", seconds[large, "auto"], "on 2 M", seconds[small, "auto"], "")
    compare("Refreshing them on 2 M rows", seconds[small, "auto"], "a full build", seconds[small, "full"], "")
    compare("A full build on 20 M rows", seconds[large, "full"], "on 2 M", seconds[small, "full"], "")
    _fall_back(folder, large + rounds * CHANGE, rounds)


def _fall_back(folder: Path, size: int, rounds: int) -> None:
    """Without partitions every file has a stale row. That is the last thing that a refresh finds out."""
    only, seconds = ("--select", "ranked"), defaultdict(list)
    unpartitioned = _project("auto", "")["models/ranked.sql"]
    write(folder, {**_project("auto", "partition_by='months(day)'"), "models/ranked.sql": unpartitioned})
    _run(folder, "bench", {}, *only)
    for number in range(rounds):
        _load(folder, f"insert into raw.orders {_orders(size + number * CHANGE, size + (number + 1) * CHANGE)}")
        _run(folder, "bench", {}, "--select", "enriched")
        seconds["auto"].append(_run(folder, "bench", {"ranked": "as that is cheaper"}, *only)["ranked"])
        seconds["full"].append(_run(folder, "bench", {}, *only, "--full-refresh")["ranked"])
    compare(
        "Falling back to a full build at the last moment", seconds["auto"], "a plain build", seconds["full"], "1.10"
    )
