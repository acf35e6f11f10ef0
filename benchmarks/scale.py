"""What the gate costs in a large project and catalog, and what a long history costs, each also at a tenth."""

import atexit
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.measure import Timing, spread, timed
from benchmarks.projects import checks, create, write

TABLE = "{{ config(materialized='table') }} select 1 as id"
FIRST = 5  # The tables of each publication in the history.


def dbt_with_a_stopwatch() -> None:
    """Runs dbt, and prints the seconds spent opening the branch, asking the gate, publishing and closing."""
    from dbt.cli.main import cli

    from dbt.adapters.spark_wap.lifecycle.events import Lifecycle

    spent = []

    def watched(step: Any) -> Any:
        def run(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = step(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return run

    for name in ("_open", "_conclude", "_end"):
        setattr(Lifecycle, name, watched(getattr(Lifecycle, name)))
    atexit.register(lambda: print(f"\ngate {sum(spent)}"))
    cli(sys.argv[1:])


def large_project(root: Path, tables: int) -> Path:
    """As many views and tests as tables, in a catalog ten times as large. Main has every table already."""
    folder = create(root, f"project_{tables}", {f"models/t{number}.sql": TABLE for number in range(FIRST)}, reuse=False)
    timed(folder, "dbt", "build")
    with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database, database:
        (location,) = database.execute("select metadata_location from iceberg_tables").fetchone()
        rows = [(f"t{number}", location) for number in range(FIRST, 10 * tables)]
        database.executemany("insert into iceberg_tables values ('lake', 'bench', ?, ?, null, 'TABLE')", rows)
        _lengthen_history(database, 20 * tables)
    write(folder, {f"models/t{number}.sql": TABLE for number in range(tables)})
    write(folder, {f"models/v{number}.sql": f"select * from {{{{ ref('t{number}') }}}}" for number in range(tables)})
    write(
        folder, {"models/schema.yml": {"models": [checks(f"t{number}", id=["not_null"]) for number in range(tables)]}}
    )
    return folder


def _lengthen_history(database: sqlite3.Connection, publications: int) -> None:
    """With copies of the first publication."""
    for table in ("wap_publications", "wap_published"):
        rows = database.execute(f"select * from {table}").fetchall()
        database.executemany(
            f"insert into {table} values ({','.join('?' * len(rows[0]))})",
            [(number, *each[1:]) for number in range(2, publications + 1) for each in rows],
        )


def _build(folder: Path, tables: int) -> tuple[Timing, float]:
    program = "from benchmarks.scale import dbt_with_a_stopwatch as main; main()"
    found = timed(folder, "python", "-c", program, "build", env={"PYTHONPATH": str(Path(__file__).parents[1])})
    assert f"Published {2 * tables} relations" in found.output, found.output[-2000:]
    return found, float(found.output.rpartition("gate ")[2])


def run(root: Path, rounds: int) -> None:
    folders = {tables: large_project(root, tables) for tables in (50, 500)}
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for tables, folder in folders.items():
            build, gate = _build(folder, tables)
            figures["`dbt build`"][tables].append(build.seconds)
            figures["Its peak memory, in MB"][tables].append(build.peak_mb)
            figures["Of its time: branch, gate and publish"][tables].append(gate)
            figures["The same in percent (target: under 2)"][tables].append(100 * gate / build.seconds)
            for command in (["log"], ["history", "t0"]):
                found = timed(folder, "dbt-wap", *command)
                figures[f"`dbt-wap {command[0]}`"][tables].append(found.seconds)
            figures["The latter's peak memory, in MB"][tables].append(found.peak_mb)
    print("\n| | A tenth | Full size |\n|---|---|---|")
    for work, sizes in figures.items():
        digits = 0 if "memory" in work else 2 if "gate" in work else 1
        print(f"| {work} | {' | '.join(spread(each, digits) for each in sizes.values())} |", flush=True)
