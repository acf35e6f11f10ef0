"""What the gate costs in a large project and catalog, and what a long history costs, each also at a tenth."""

import atexit
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.measure import timed
from benchmarks.projects import checks, create, write

TABLE = "{{ config(materialized='table') }} select 1 as id"


def dbt_with_a_stopwatch() -> None:
    """Runs dbt, and prints the seconds spent opening the branch, asking the gate, publishing and closing."""
    from dbt.cli.main import cli

    from dbt.adapters.spark_wap.lifecycle import Lifecycle

    spent = []

    def watched(step: Any) -> Any:
        def run(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = step(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return run

    for name in ("site", "_conclude", "_end"):
        setattr(Lifecycle, name, watched(getattr(Lifecycle, name)))
    atexit.register(lambda: print(f"\ngate {sum(spent)}"))
    cli(sys.argv[1:])


def large_project(root: Path, tables: int) -> Path:
    """As many views and tests as tables, in a catalog ten times as large. Main has every table already."""
    folder = create(root, f"project_{tables}", {"models/t0.sql": TABLE})
    timed(folder, "dbt", "build")
    with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database, database:
        (location,) = database.execute("select metadata_location from iceberg_tables").fetchone()
        rows = [(f"t{number}", location) for number in range(1, 10 * tables)]
        database.executemany("insert into iceberg_tables values ('lake', 'bench', ?, ?, null, 'TABLE')", rows)
    write(folder, {f"models/t{number}.sql": TABLE for number in range(tables)})
    write(folder, {f"models/v{number}.sql": f"select * from {{{{ ref('t{number}') }}}}" for number in range(tables)})
    write(
        folder, {"models/schema.yml": {"models": [checks(f"t{number}", id=["not_null"]) for number in range(tables)]}}
    )
    return folder


def lengthen_history(folder: Path, publications: int) -> None:
    """With copies of the latest publication, each cut to five relations."""
    with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database, database:
        head = database.execute("select * from wap_publications where number = 2").fetchone()
        entries = database.execute(
            "select * from wap_published where publication = 2 order by relation limit 5"
        ).fetchall()
        for number in range(3, publications + 1):
            database.execute(f"insert into wap_publications values ({','.join('?' * len(head))})", (number, *head[1:]))
            database.execute("update wap_publications set tests = '[]' where number = ?", (number,))
            database.executemany(
                f"insert into wap_published values ({','.join('?' * len(entries[0]))})",
                [(number, *each[1:]) for each in entries],
            )


def run(root: Path, _rounds: int) -> None:
    print("\n| Work | Seconds | Peak MB | Of those seconds: branch, gate and publish |\n|---|---|---|---|")
    for tables in (50, 500):
        folder = large_project(root, tables)
        program = "from benchmarks.scale import dbt_with_a_stopwatch as main; main()"
        found = timed(folder, "python", "-c", program, "build", env={"PYTHONPATH": str(Path(__file__).parents[1])})
        assert f"Published {2 * tables} relations" in found.output, found.output[-2000:]
        gate = float(found.output.rpartition("gate ")[2])
        work = f"`dbt build` of {tables} changed tables, {tables} views and {tables} tests"
        work += f", in a catalog of {10 * tables:,}"
        print(
            f"| {work} | {found.seconds:.1f} | {found.peak_mb:,.0f} | {gate:.2f} ({gate / found.seconds:.1%}) |",
            flush=True,
        )
        lengthen_history(folder, 20 * tables)
        for command in (["log"], ["history", "t0"]):
            found = timed(folder, "dbt-wap", *command)
            print(
                f"| `dbt-wap {command[0]}` with {20 * tables:,} publications "
                f"| {found.seconds:.1f} | {found.peak_mb:,.0f} | |",
                flush=True,
            )
