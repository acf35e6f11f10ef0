"""Landing folders, and what every catalog and every way to reach Spark has to do with them."""

import json

import pyarrow
import pyarrow.parquet

from tests.support.models import table

ON_FILES = "select id from {{ source('declared', 'orders') }}"


def deliver(file, *ids):
    """In the format that the file's name ends in."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table({"id": pyarrow.array(ids, pyarrow.int32())}), file)
    elif file.suffix == ".json":
        file.write_text("".join(json.dumps({"id": each}) + "\n" for each in ids))
    else:
        file.write_text("id|note\n" + "".join(f"{'' if each is None else each}|x\n" for each in ids))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def source(name, schema, identifier, **keys):
    tested = [{"name": "id", "data_tests": ["not_null"]}]
    return {
        "name": name,
        "schema": schema,
        "tables": [{"name": "orders", "identifier": identifier, "columns": tested, **keys}],
    }


def write_project(project, *, views=True):
    """Its start hook declares partitioned CSV files. A second source names Parquet files by their path."""
    folder = project.root / "Landing zone"
    deliver(folder / "csv" / "day=01" / "a.csv", 1, 2)
    deliver(folder / "Parquet" / "a.parquet", 7)
    declare = (
        "create table if not exists {{ target.schema }}.orders (day string, id int, note varchar(5)) using csv "
        "options ('sep' = '|', 'header' = 'true') partitioned by (day) location 'Landing zone/csv'"
    )
    recover = "alter table {{ target.schema }}.orders recover partitions"
    project.configure(**{"on-run-start": ["create schema if not exists {{ target.schema }}", declare, recover]})
    fresh = {"config": {"freshness": {"error_after": {"count": 1, "period": "day"}}}}
    sources = [
        source("declared", "{{ target.schema }}", "orders", **fresh),
        source("by_path", "parquet", f"{folder}/Parquet/*.parquet", **fresh),
    ]
    both = ON_FILES + " union all select id from {{ source('by_path', 'orders') }}"
    project.write(
        {
            "models/sources.yml": {"sources": sources},
            "models/both.sql": both if views else table(both),
            "models/kept.sql": table("select id from {{ ref('both') }}"),
        }
    )
    return folder


def assert_files_are_sources(project, kept, *, views=True):
    """`kept` gives main's ids of the model of that name."""
    folder = write_project(project, views=views)
    project.dbt("build")
    assert kept() == [1, 2, 7]

    deliver(folder / "csv" / "day=02" / "a.csv", None)
    assert "not_null_declared_orders_id" in project.dbt("build", ok=False)
    assert kept() == [1, 2, 7]

    deliver(folder / "csv" / "day=02" / "a.csv", 3)
    deliver(folder / "Parquet" / "b.parquet", 8)
    delivered = contents(folder)
    project.dbt("build")
    assert kept() == [1, 2, 3, 7, 8]
    project.dbt("source", "freshness")
    assert contents(folder) == delivered
    return folder
