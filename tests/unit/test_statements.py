from decimal import Decimal

import pytest

from dbt.wap.core.errors import WapError
from dbt.wap.core.statements import Statement, split
from dbt.wap.spark.sessions.bindings import bind
from dbt.wap.write.guards import refuse_raw_file_writes


@pytest.mark.parametrize(
    ("script", "statements"),
    [
        ("select 1; select 2;", ["select 1", "select 2"]),
        ('select \';\', `a;b`, "it\\";" -- no;\n', ['select \';\', `a;b`, "it\\";" -- no;']),
        ("select r'\\'; select 2", ["select r'\\'", "select 2"]),
        ("select /* a; /* b; */ c; */ 1", ["select /* a; /* b; */ c; */ 1"]),
        ("/* only a comment */ ; commit;", []),
        ("begin; select 1; commit", ["select 1"]),
        ("begin select 1; select 2; end", ["begin select 1; select 2; end"]),
    ],
)
def test_a_script_is_split_where_spark_would_see_a_semicolon(script, statements):
    assert [each.sql.strip() for each in split(script)] == statements


@pytest.mark.parametrize(
    ("sql", "procedure"),
    [
        ("/* x */ CALL `Lake` . system./**/`EXPIRE_snapshots`('a.t')", "expire_snapshots"),
        ("call system.remove_orphan_files(table => 'a.t')", "remove_orphan_files"),
        ("call other.system.expire_snapshots('a.t')", None),
        ("call lake.system.rollback_to_snapshot('a.t', 1)", None),
        ("select 'call lake.system.expire_snapshots()'", None),
    ],
)
def test_maintenance_on_the_branched_catalog_is_recognised(sql, procedure):
    assert Statement(sql).maintenance("lake") == procedure


@pytest.mark.parametrize(
    ("sql", "writes"),
    [
        ("select 'insert into' as `delete`", False),
        ("create or replace temporary view v as select 1", False),
        ("describe a.t", False),
        ("with x as (select 1) insert into a.t select * from x", True),
        ("from a.s insert overwrite a.t select *", True),
        ("with x as (select 1) update a.t set id = 1", True),
        ("create table temp.t as select 1", True),
        ("drop table temp.t", True),
        ("execute immediate 'select 1'", True),
    ],
)
def test_what_is_not_known_to_be_harmless_may_write(sql, writes):
    assert Statement(sql).may_write == writes


@pytest.mark.parametrize(
    "sql",
    [
        "insert overwrite directory '/lake/wh/a/t' using csv select 1",
        "insert overwrite local directory 'file:///lake' select 1",
        "insert overwrite directory using csv options (path '/lake/x/../wh') select 1",
        "create table spark_catalog.default.t using parquet location '/lake/wh/a/t' as select 1",
        "execute immediate \"insert overwrite directory '/lake/wh' using csv select 1\"",
    ],
)
def test_plain_file_writes_that_overlap_the_warehouse_are_refused(sql):
    with pytest.raises(WapError, match="could delete files"):
        refuse_raw_file_writes(Statement(sql), ["file:///lake/wh"])
    refuse_raw_file_writes(Statement(sql.replace("/lake", "/export")), ["file:///lake/wh"])


@pytest.mark.parametrize(
    ("warehouse", "path"),
    [
        ("s3://b/lake", "s3a://b/lake/a/t"),
        ("s3a://b/lake", "S3N://b"),
        ("s3://b/lake", "s3://b//x/../lake/./a"),
        ("abfss://c@x.dfs.core.windows.net/lake", "wasbs://c@x.blob.core.windows.net/lake/a"),
        ("hdfs://node:8020/lake", "hdfs:///lake/a"),
        ("hdfs://node:8020/lake", "/lake/a"),
        ("file:///lake", "file://localhost/lake/a"),
    ],
)
@pytest.mark.parametrize(
    "sql",
    [
        "insert overwrite directory '{}' using csv select 1",
        "from t insert overwrite directory using csv options (sep = ',', 'PATH' = '{}') select 1",
        "insert overwrite table parquet.`{}` select 1",
    ],
)
def test_the_warehouse_is_known_by_each_of_its_spellings(sql, warehouse, path):
    with pytest.raises(WapError, match="could delete files"):
        refuse_raw_file_writes(Statement(sql.format(path)), [warehouse])


@pytest.mark.parametrize("value", ["", ".", "/", "lake"])
@pytest.mark.parametrize("column", ["note", "path", "location"])
def test_a_string_in_the_query_of_an_export_is_not_a_path(tmp_path, monkeypatch, column, value):
    monkeypatch.chdir(tmp_path)
    sql = f"insert overwrite directory '/export' using csv options (sep = '.') select 1 where ({column} = '{value}')"
    refuse_raw_file_writes(Statement(sql), [f"file://{tmp_path}/lake/warehouse"])


@pytest.mark.parametrize("path", ["s3a://other/lake", "s3://b/lake2", "gs://b/lake", "/lake"])
def test_an_export_beside_a_warehouse_on_s3_is_allowed(path):
    refuse_raw_file_writes(Statement(f"insert overwrite directory '{path}' using csv select 1"), ["s3://b/lake"])


def test_bindings_stay_values():
    bound = bind("select '%s', %s, %s, %s -- %s", ["it's %s \\ ${x}", None, Decimal("1E+2")])
    assert bound == r"select '%s', 'it\'s %s \\ $\{x}', null, 100 -- %s"
