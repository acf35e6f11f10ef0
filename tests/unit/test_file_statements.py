"""Which statements about plain files are adapted, and that no other is."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from dbt.wap.core.statements import Statement
from dbt.wap.write.file_statements import with_files

WORKSPACE = SimpleNamespace(catalog_name="lake", settings=SimpleNamespace(root=Path("/shop")))


def adapted(sql):
    """With whether the jar had to be asked."""
    asked = []
    return with_files(Statement(sql), WORKSPACE, SimpleNamespace(ask=asked.append)).sql, bool(asked)


@pytest.mark.parametrize(
    ("sql", "old", "new"),
    [
        ("create table t (id int) using csv location 'In box'", "'In box'", "'file:/shop/In box'"),
        ("CREATE OR REPLACE TABLE t USING JSON OPTIONS ('PATH' = 'in')", "'in'", "'file:/shop/in'"),
        ("create external table t stored as parquet location 's3a://b/In'", "", ""),
        ("create view v as select * from PARQUET.`/In/*`", "PARQUET", "`lake`.wap_files.parquet"),
    ],
)
def test_declarations_and_views_over_paths_are_adapted(sql, old, new):
    assert adapted(sql) == (sql.replace(old, new), True)


@pytest.mark.parametrize(
    "sql",
    [
        "create table t using iceberg location 'in'",
        "create table t using parquet as from pages select * where path = 'in'",
        "create table t using parquet as (from pages where location = 'in' select 1)",
        "create table t (path string comment 'in') using parquet tblproperties ('path' = 'in')",
        "create view v as select 'parquet.`/in`' from parquet.orders",
        "create temporary view v as select * from parquet.`/in`",
        "select * from parquet.`/in`",
    ],
)
def test_other_statements_are_left_alone(sql):
    assert adapted(sql) == (sql, False)
