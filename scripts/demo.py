"""Runs some days of the sample project in a copy of it, and checks main after each with pyiceberg."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

SAMPLE = Path(__file__).resolve().parent.parent / "sample_project"
MARK = ".made-by-demo"


def say(text: str) -> None:
    print(f"\n=== {text}\n", flush=True)


def check(claim: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {claim}: expected {expected}, found {found}")
    print(f"ok  {claim}: {found}", flush=True)


def fresh_copy(folder: Path) -> None:
    if folder.exists():
        if not (folder / MARK).exists():
            sys.exit(f"{folder} exists and is not an earlier demo. Give a new folder.")
        shutil.rmtree(folder)
    shutil.copytree(SAMPLE, folder, ignore=shutil.ignore_patterns("lake", "logs", "target"))
    (folder / MARK).touch()


def build(folder: Path, delivery: str, *flags: str) -> int:
    shutil.copy(folder / "data" / delivery, folder / "seeds" / "raw_sales.csv")
    return run(folder, "dbt", "build", *flags)


def run(folder: Path, program: str, *arguments: str) -> int:
    print("$", shlex.join([program, *arguments]), flush=True)
    own = ("DBT_WAP_BRANCH", "DBT_WAP_PUBLISH", "DBT_PROJECT_DIR", "DBT_PROFILES_DIR", "DBT_PROFILE", "DBT_TARGET")
    environment = {name: value for name, value in os.environ.items() if name not in own}
    environment["DBT_WAP_ARCHIVE"] = "false"  # Spark starts only once, and making the archive would slow it.
    environment.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")  # It ends before optimising would pay.
    status = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments], cwd=folder, env=environment
    ).returncode
    print()
    return status


def main_tables(folder: Path) -> dict[str, Table]:
    catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/lake/catalog.db")
    return {name[-1]: catalog.load_table(name) for name in catalog.list_tables("analytics")}


def versions(folder: Path) -> dict[str, str]:
    return {name: table.metadata_location for name, table in main_tables(folder).items()}


def sales(folder: Path, snapshot_id: int | None = None) -> tuple[int, int]:
    """How many there are on main, and how many of them have no price."""
    rows = main_tables(folder)["sales"].scan(snapshot_id=snapshot_id).to_arrow()
    return rows.num_rows, rows["price"].null_count


def main(folder: Path) -> None:
    fresh_copy(folder)
    say("Starting Spark once for all commands, which takes about 20 seconds")
    check("exit status", run(folder, "dbt-wap", "spark", "start", "--idle", "5m"), 0)
    try:
        days(folder)
    finally:
        run(folder, "dbt-wap", "spark", "stop")


def days(folder: Path) -> None:
    counted = "sales on main, and those without a price"

    say("Day one: 500 sales are built on a branch, tested and published")
    check("exit status", run(folder, "dbt", "build"), 0)
    check(counted, sales(folder), (500, 0))
    day_one, day_one_ms = versions(folder), main_tables(folder)["sales"].history()[-1].timestamp_ms

    say("Day two: 500 more, 54 of them without a price")
    check("exit status", build(folder, "day_two.csv"), 1)
    check(counted, sales(folder), (500, 0))
    check("every table of main is still day one's", versions(folder) == day_one, True)

    say("Day two, corrected. daily_revenue is refreshed from the new sales alone")
    check("exit status", build(folder, "day_two_corrected.csv"), 0)
    check(counted, sales(folder), (1000, 0))
    then = main_tables(folder)["sales"].snapshot_as_of_timestamp(day_one_ms)
    check("the same, by time travel to day one", then and sales(folder, then.snapshot_id), (500, 0))

    say("Day three arrives half empty. Every row is valid, and the anomaly test stops it")
    check("exit status", build(folder, "day_three_half.csv"), 1)
    check(counted, sales(folder), (1000, 0))
    check("exit status", run(folder, "dbt-wap", "report", "--no-profiles"), 0)

    say("Day two again, another way: undo it, and quarantine the 54 in place of waiting for the correction")
    check("exit status", run(folder, "dbt-wap", "undo", "--yes"), 0)
    check("exit status", build(folder, "day_two.csv", "--vars", "{quarantine: true}"), 0)
    check(counted, sales(folder), (946, 0))
    check("sales in quarantine", main_tables(folder)["sales__quarantine"].scan().count(), 54)

    say("The rejected branches are still there to look at")
    print(f"{Path(sys.executable).with_name('dbt-wap')} log --project-dir {folder} --profiles-dir {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
