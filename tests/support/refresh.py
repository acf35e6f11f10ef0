"""Changes main as another program would, and compares refreshed tables with what their queries give."""

from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace

import pyarrow
import pyarrow.parquet
from pyspark import SparkContext

from dbt.adapters.spark_wap.dbt_internals.projects import find_project
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace

AUTO = "{{ config(materialized='table', refresh='auto') }} "


@contextmanager
def spark_on_main(shop):
    """A function that runs a statement there, and gives its rows."""
    folders = dict.fromkeys(["project-dir", "profiles-dir"], str(shop.root))
    found = find_project(folders | dict.fromkeys(["profile", "target", "vars"]))
    settings = found.credentials.settings(found.root, found.name, found.target, shop.root / "logs", "")
    with closing(Lake(replace(settings, wap=False))) as lake, closing(SparkWorkspace(lake, None, print)) as main:
        yield lambda sql: main.sessions.shared().run(sql).rows


def differences(spark, result):
    """The rows that a model's table has too often, and those that it lacks. `result` is from run_results.json."""
    sides = (result["relation_name"], f"({result['compiled_code']}\n)")
    rows = spark(
        " union all ".join(f"select {side}, to_json(struct(*)) from {each}" for side, each in enumerate(sides))
    )
    stored, full = (Counter(row for side, row in rows if side == each) for each in (0, 1))
    return stored - full, full - stored


def ways(run):
    """By model: `append`, `keys`, `reused`, `promoted`, or the code of the reason for which it was built."""
    found = {}
    for name, result in run.results.items():
        if decision := result["unique_id"].startswith("model.") and result["adapter_response"].get("reuse"):
            way = "keys" if " key" in result["message"] else "append"
            found[name] = {"built": decision["reason"], "refreshed": way}.get(decision["method"], decision["method"])
    return found


def statement_of(shop, name):
    """The last that wrote a model's table."""
    return next(shop.root.glob(f"target/run/*/models/{name}.sql")).read_text()


def delete_by_equality(shop, name, column, *values):
    """As Flink does. Neither Spark nor pyiceberg writes such a file."""
    number, file = shop.table(name).schema().find_field(column).field_id, shop.root / f"{column}{values}.parquet"
    schema = pyarrow.schema([pyarrow.field(column, pyarrow.int32(), metadata={"PARQUET:field_id": str(number)})])
    pyarrow.parquet.write_table(pyarrow.table([values], schema=schema), file)
    gateway = SparkContext._gateway
    iceberg, ids = gateway.jvm.org.apache.iceberg, gateway.new_array(gateway.jvm.int, 1)
    ids[0], settings = number, gateway.jvm.java.util.HashMap()
    settings["uri"], settings["warehouse"] = f"jdbc:sqlite:{shop.root}/lake/catalog.db", str(shop.root)
    settings["jdbc.schema-version"] = "V1"
    hadoop = gateway.jvm.org.apache.hadoop.conf.Configuration()
    with closing(
        iceberg.CatalogUtil.loadCatalog("org.apache.iceberg.jdbc.JdbcCatalog", "lake", settings, hadoop)
    ) as main:
        table = main.loadTable(iceberg.catalog.TableIdentifier.parse(name))
        deletes = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids).withPath(str(file))
        deletes = deletes.withFileSizeInBytes(file.stat().st_size).withRecordCount(len(values)).build()
        table.newRowDelta().addDeletes(deletes).commit()
