"""The small build on one REST catalog and bucket, with vended credentials and with static keys."""

import os
from pathlib import Path

from pyiceberg.catalog import load_catalog

from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, timed
from benchmarks.projects import create, write
from benchmarks.small import FILES, seeds
from tests.servers.support import lakes, servers


def run(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    os.environ.update(AWS_ACCESS_KEY_ID="unknown", AWS_SECRET_ACCESS_KEY="unknown", AWS_REGION="us-east-1")
    with servers.vending(root) as server:
        lent = {"type": "rest", "uri": f"http://127.0.0.1:{server.port}/iceberg"}
        keyed = {**lent, "warehouse": "s3://vended/lake", "properties": lakes.on_s3(server.store)[1]}
        folders = {name: create(root, name, FILES, catalog=lent, schema=name) for name in ("vended", "static")}
        seconds: dict[str, list[float]] = {name: [] for name in folders}
        for number in range(rounds + 1):  # The first round creates the tables, and is not counted.
            for name, folder in folders.items():
                write(folder, seeds(number))
                found = timed(folder, "dbt", "build")
                assert "PASS=28 " in found.output and "REUSED" not in found.output, found.output
                seconds[name] += [found.seconds] if number else []
            if not number:  # This server does not let a client choose where a new table goes.
                folders["static"] = create(root, "keyed", FILES, catalog=keyed, schema="static")
            tables = {name: load_catalog("lake", **lent).load_table(f"{name}.customers") for name in folders}
            rows = {name: each.scan().to_arrow().sort_by("customer_id").to_pylist() for name, each in tables.items()}
            require_equal("customers", dict(rows))
    compare("The small build with vended credentials", seconds["vended"], "static keys", seconds["static"], "1.30")
