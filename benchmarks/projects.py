"""The same project for each contestant. Both Spark adapters get the same Spark, jars, catalog and heap."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.extension import ICEBERG_EXTENSIONS
from dbt.wap.spark.runtime.installation import find_java

THREADS = 4
_HEAP = {"spark.driver.memory": "4g"}


def target_for(contestant: str, folder: Path) -> dict[str, Any]:
    if contestant == "dbt-duckdb":
        return {"type": "duckdb", "path": "lake.duckdb"}
    if contestant != "dbt-spark":
        return {"type": "spark_wap", "server_side_parameters": _HEAP}
    (folder / "lake").mkdir(exist_ok=True)
    catalog = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{folder}/lake/catalog.db",
        "warehouse": f"file://{folder}/lake/warehouse",
        "jdbc.schema-version": "V1",
        "jdbc.journal_mode": "WAL",
        "jdbc.busy_timeout": "30000",
    }
    settings = {
        **_HEAP,
        "spark.driver.extraClassPath": os.pathsep.join(
            str(jars.obtain(each, find_java(), print)) for each in (jars.ICEBERG, jars.SQLITE)
        ),
        "spark.ui.enabled": "false",
        "spark.sql.extensions": ICEBERG_EXTENSIONS,
        "spark.sql.defaultCatalog": "lake",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        **{f"spark.sql.catalog.lake.{key}": value for key, value in catalog.items()},
    }
    return {"type": "spark", "method": "session", "host": "unused", "server_side_parameters": settings}


def write(folder: Path, files: Mapping[str, object]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))


def create(root: Path, contestant: str, files: Mapping[str, object], **keys: object) -> Path:
    folder = root / contestant
    folder.mkdir(parents=True)
    on_iceberg = {} if contestant == "dbt-duckdb" else {"+file_format": "iceberg"}
    project = {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}}
    target = {**target_for(contestant, folder), "schema": "bench", "threads": THREADS, **keys}
    profile = {"bench": {"target": "bench", "outputs": {"bench": target}}}
    write(
        folder,
        {
            "dbt_project.yml": {**project, "models": on_iceberg, "seeds": dict(on_iceberg)},
            "profiles.yml": profile,
            **files,
        },
    )
    return folder


def arrow_table(folder: Path, name: str, schema: str = "bench") -> Any:
    """What readers get, by a client that is not the contestant's."""
    if (folder / "lake.duckdb").exists():
        import duckdb

        with duckdb.connect(folder / "lake.duckdb") as connection:
            return connection.sql(f"select * from {schema}.{name}").to_arrow_table()
    from pyiceberg.catalog.sql import SqlCatalog

    return (
        SqlCatalog("lake", uri=f"sqlite:///{folder}/lake/catalog.db").load_table(f"{schema}.{name}").scan().to_arrow()
    )


def checks(model: str, **columns: list[object]) -> dict[str, object]:
    return {"name": model, "columns": [{"name": name, "data_tests": tests} for name, tests in columns.items()]}


def accepted(*values: object) -> dict[str, object]:
    return {"accepted_values": {"arguments": {"values": list(values)}}}


def related(model: str, field: str) -> dict[str, object]:
    return {"relationships": {"arguments": {"to": f"ref('{model}')", "field": field}}}
