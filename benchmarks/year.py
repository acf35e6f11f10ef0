"""What a long history and a wide table cost, each at a tenth and at full size.

Neither is made by Spark, which would take days. One real table of each kind is the pattern for the rest of its files.
"""

import copy
import io
import json
import os
import sqlite3
import time
import uuid
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import fastavro

from benchmarks.measure import COMPARISON_HEADER, compare, spread, timed
from benchmarks.projects import checks, create, write

TABLES, HOURS, WEEK, HOUR_MS = 10, 8760, 168, 3_600_000
COLUMNS, FILES = 100, 10_000
MODEL = "{{ config(materialized='table') }} select {{ var('n') }} as id"


def _path(location: str) -> Path:
    return Path("/" + location.removeprefix("file:").lstrip("/"))


def _avro(path: Path) -> tuple[Any, dict[str, str], list[Any]]:
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    header = {key: value for key, value in reader.metadata.items() if not key.startswith("avro.")}
    return json.loads(reader.metadata["avro.schema"]), header, list(reader)


def _write_avro(path: Path, schema: Any, header: dict[str, str], records: Any) -> int:
    with path.open("wb") as file:
        fastavro.writer(file, schema, records, "deflate", metadata=dict(header))
    return path.stat().st_size


def _lengthen(location: str, hours: int, now_ms: int) -> list[str]:
    """Gives a table an earlier snapshot for each hour, with its own files. Returns each hour's metadata file.

    Those would take hundreds of gigabytes, so they are links to one, which is as long as the last.
    """
    file = _path(location)
    document, folder = json.loads(file.read_text()), file.parent
    pattern = document["snapshots"][-1]
    list_schema, list_header, (listed,) = _avro(_path(pattern["manifest-list"]))
    schema, header, (entry,) = _avro(_path(listed["manifest_path"]))
    list_schema, schema = fastavro.parse_schema(list_schema), fastavro.parse_schema(schema)
    data, earlier = _path(entry["data_file"]["file_path"]).read_bytes(), []
    for hour in range(1, hours):
        rows, manifest, manifests = (
            (folder.parent / "data" / f"{hour}.parquet"),
            folder / f"m{hour}.avro",
            folder / f"snap-{hour}.avro",
        )
        rows.write_bytes(data)
        own = {**entry, "snapshot_id": hour, "data_file": {**entry["data_file"], "file_path": f"file:{rows}"}}
        facts = {"manifest_path": f"file:{manifest}", "manifest_length": _write_avro(manifest, schema, header, [own])}
        _write_avro(manifests, list_schema, list_header, [{**listed, **facts, "added_snapshot_id": hour}])
        at_ms = now_ms - (hours - hour) * HOUR_MS
        earlier.append({**pattern, "snapshot-id": hour, "timestamp-ms": at_ms, "manifest-list": f"file:{manifests}"})
    document["snapshots"][:0] = earlier
    document["snapshot-log"][:0] = [{key: each[key] for key in ("timestamp-ms", "snapshot-id")} for each in earlier]
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
    file.write_text(text := json.dumps(document))
    versions = [folder / f"{hour:05d}-{uuid.uuid4()}.metadata.json" for hour in range(hours)]
    versions[0].write_text(text)
    for each in versions[1:]:
        os.link(versions[0], each)
    for each in folder.parent.glob("*/*"):
        os.utime(each, (now_ms / 1000 - 30 * 86_400,) * 2)
    return [f"file:{each}" for each in versions]


def _after_a_year(root: Path, name: str, hours: int) -> Path:
    """Each hour's publication is from the staging branch, which also has a draft for `gc` to consider."""
    folder = create(root, name, {f"models/t{number}.sql": MODEL for number in range(TABLES)})
    timed(folder, "dbt", "run", "--vars", "n: 0")
    now_ms = time.time_ns() // 1_000_000
    with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database, database:
        database.row_factory = sqlite3.Row
        (head,), entries = (
            list(map(dict, database.execute(f"select * from wap_{it}"))) for it in ("publications", "published")
        )
        database.executescript("delete from wap_published; delete from wap_publications")
        heads = [
            {**head, "number": hour, "published_ms": now_ms - (hours - hour) * HOUR_MS} for hour in range(1, hours + 1)
        ]
        rows = []
        for entry in entries:
            location = json.loads(entry["after"])[1]
            versions = [json.dumps(["table", each]) for each in (*_lengthen(location, hours, now_ms), location)]
            moves = (
                {"publication": it, "before": versions[it - 1], "after": versions[it]} for it in range(1, hours + 1)
            )
            rows += [{**entry, **each, "staged": each["after"]} for each in moves]
        for table, new in (("wap_publications", heads), ("wap_published", rows)):
            database.executemany(
                f"insert into {table} values ({','.join('?' * len(new[0]))})", [tuple(it.values()) for it in new]
            )
    timed(folder, "dbt", "run", "--vars", "n: -1", env={"DBT_WAP_PUBLISH": "manual"})
    timed(folder, "dbt", "run", "--vars", "n: -2", env={"DBT_WAP_PUBLISH": "manual"})
    timed(folder, "dbt-wap", "publish", "staging", "--vars", "n: -2")
    return folder


def history(root: Path, rounds: int) -> None:
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for hours in (HOURS // 10, HOURS):
        folder = _after_a_year(root, str(hours), hours)
        for _ in range(rounds):
            for command, expected in (
                ("gc --older-than 0s --dry-run", "Would remove"),
                ("maintain --dry-run", "Would expire"),
            ):
                found = timed(folder, "dbt-wap", *command.split())
                assert expected in found.output, found.output
                figures[f"`{command}`"][hours].append(found.seconds)
                figures[f"`{command}`, in MB"][hours].append(found.peak_mb)
    _print(figures)
    timed(folder, "dbt-wap", "maintain", "--keep", f"{2 * WEEK}h", "--yes")  # As on the eve of a weekly upkeep.
    first_day = create(root, "first_day", {f"models/t{number}.sql": MODEL for number in range(TABLES)})
    seconds: dict[Path, list[float]] = defaultdict(list)
    for number in range(rounds + 1):
        for each in (folder, first_day):
            found = timed(each, "dbt", "build", "--vars", f"n: {number + 1}")
            assert f"Published {TABLES} relations" in found.output, found.output
            seconds[each] += [found.seconds] * bool(number)
    print(COMPARISON_HEADER)
    compare(
        "A build after that year, with weekly upkeep", seconds[folder], "on the first day", seconds[first_day], "1.10"
    )


def _widen(folder: Path, files: int) -> None:
    """Lists copies of the table's one data file in its manifest."""
    with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database:
        file = _path(database.execute("select metadata_location from iceberg_tables").fetchone()[0])
    document = json.loads(file.read_text())
    snapshot = document["snapshots"][-1]
    list_schema, list_header, (listed,) = _avro(_path(snapshot["manifest-list"]))
    schema, header, (entry,) = _avro(_path(listed["manifest_path"]))
    data, manifests = _path(entry["data_file"]["file_path"]), []
    for start in range(0, files, 1000):
        entries = [copy.copy(entry) for _ in range(1000)]
        for number, each in enumerate(entries, start):
            os.link(data, data.with_name(f"{number}.parquet"))
            each["data_file"] = {**entry["data_file"], "file_path": f"file:{data.with_name(f'{number}.parquet')}"}
        size = _write_avro(manifest := file.with_name(f"m{start}.avro"), schema, header, entries)
        counts = {"added_files_count": 1000, "added_rows_count": 1000}
        manifests.append({**listed, **counts, "manifest_path": f"file:{manifest}", "manifest_length": size})
    _write_avro(path := file.with_name("snap-wide.avro"), list_schema, list_header, manifests)
    snapshot["manifest-list"] = f"file:{path}"
    snapshot["summary"] |= dict.fromkeys(("total-data-files", "total-records"), str(files))
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
    file.write_text(json.dumps(document))


def wide(root: Path, rounds: int) -> None:
    names = [f"c{number}" for number in range(COLUMNS)]
    model = "{{ config(materialized='table') }} select " + ", ".join(f"{at} as {name}" for at, name in enumerate(names))
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for files in (FILES // 10, FILES):
        folder = create(
            root,
            str(files),
            {"models/wide.sql": model},
            shortcuts="{{ (env_var('SHORTCUTS', 'true') == 'true') | as_bool }}",
        )
        timed(folder, "dbt", "build")
        _widen(folder, files)
        write(folder, {"models/schema.yml": {"models": [checks("wide", **{name: ["not_null"] for name in names})]}})
        timed(folder, "dbt", "parse")
        for _ in range(rounds):
            for label, shortcuts in (("100 `not_null` tests", "true"), ("The same with `shortcuts: false`", "false")):
                with closing(sqlite3.connect(folder / "lake" / "catalog.db")) as database, database:
                    database.execute("delete from wap_receipts")  # Or the tests would be reused.
                found = timed(folder, "dbt", "test", env={"SHORTCUTS": shortcuts})
                assert f"PASS={COLUMNS} " in found.output and "REUSED" not in found.output, found.output[-2000:]
                figures[label][files].append(found.seconds)
                figures[f"{label}, in MB"][files].append(found.peak_mb)
    _print(figures)


def _print(figures: dict[str, dict[int, list[float]]]) -> None:
    print("\n| | A tenth | Full size |\n|---|---|---|")
    for work, sizes in figures.items():
        print(
            f"| {work} | {' | '.join(spread(each, 0 if 'MB' in work else 1) for each in sizes.values())} |", flush=True
        )
