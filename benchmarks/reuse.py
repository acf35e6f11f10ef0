"""What reuse and promotion save, and what reuse costs when everything has changed."""

from collections import defaultdict
from pathlib import Path

import pyarrow
from pyiceberg.catalog.sql import SqlCatalog

from benchmarks import large, small
from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, timed
from benchmarks.projects import arrow_table, checks, create, write

INPUTS, TABLES = 50, 500
OFF = {"DBT_WAP_REUSE": "false"}


def _build(folder: Path, expected: str, env: dict[str, str] | None = None) -> float:
    found = timed(folder, "dbt", "build", env=env)
    assert expected in found.output and ("REUSED" in found.output) == ("Reused" in expected), found.output[-2000:]
    return found.seconds


def small_build(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    folders = {name: create(root, name, small.FILES | small.seeds(0)) for name in ("ours", "dbt-duckdb")}
    for folder in folders.values():
        _build(folder, "PASS=28 ")
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(_build(folders["ours"], "Reused 8 of 8 relations and 20 of 20 tests"))
        theirs.append(_build(folders["dbt-duckdb"], "PASS=28 "))
    compare("The small build with nothing changed", ours, "dbt-duckdb", theirs, "1.00")


def _wide_project() -> dict[str, object]:
    sources = [{"name": "raw", "tables": [{"name": f"s{number}"} for number in range(INPUTS)]}]
    tests = [checks(f"t{number}", id=["not_null"]) for number in range(TABLES)]
    files: dict[str, object] = {"models/schema.yml": {"sources": sources, "models": tests}}
    for number in range(TABLES):
        files[f"models/t{number}.sql"] = small.TABLE + f"select id from {{{{ source('raw', 's{number % INPUTS}') }}}}"
        files[f"models/v{number}.sql"] = f"select * from {{{{ ref('t{number}') }}}}"
    return files


def large_project(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    folder, row = create(root, "ours", _wide_project()), pyarrow.table({"id": [1]})
    (folder / "lake").mkdir()
    catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/lake/catalog.db", warehouse=f"file://{folder}/lake/warehouse")
    catalog.create_namespace("raw")
    inputs = [catalog.create_table(f"raw.s{number}", row.schema) for number in range(INPUTS)]
    everything, spared = f"Published {2 * TABLES} relations", TABLES - TABLES // INPUTS
    _build(folder, everything)
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for work, changed, expected, env in (
            ("off", inputs, everything, OFF),
            ("all", inputs, everything, None),
            ("one", inputs[:1], f"Reused {2 * spared} of", None),
        ):
            for table in changed:
                table.append(row)
            seconds[work].append(_build(folder, expected, env))
            built = [arrow_table(folder, f"t{number}").num_rows for number in range(TABLES - INPUTS, TABLES)]
            require_equal("rows", {"inputs": [each.scan().count() for each in inputs], "tables": built})
    work = f"{TABLES} tables, views and tests each, with"
    compare(f"{work} 1 input of {INPUTS} changed", seconds["one"], "`reuse: false`", seconds["off"], "0.20")
    compare(f"{work} every input changed", seconds["all"], "`reuse: false`", seconds["off"], "1.03")


def promotion(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    folders = {name: create(root, name, {}) for name in ("promoted", "built")}
    promoted, built = [], []
    for number in range(rounds + 1):  # The first round creates the table, and is not counted.
        query = large.EVENTS.replace("{{ var('low') }}", str(number)).replace("{{ var('high') }}", str(large.ROWS))
        for folder in folders.values():
            write(folder, {"models/whole.sql": small.TABLE + query})
        _build(folders["promoted"], "PASS=1 ", {"DBT_WAP_BRANCH": f"pr-{number}"})
        promoted.append(_build(folders["promoted"], "Reused 1 of 1", {"DBT_WAP_REUSE_FROM": f"pr-{number}"}))
        built.append(_build(folders["built"], "Published 1 relation"))
    require_equal("whole", {name: large.totals(folder, "whole") for name, folder in folders.items()})
    compare("Promoting a changed model of 20 M rows", promoted[1:], "building it", built[1:], "0.33")
