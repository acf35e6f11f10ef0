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
        refuse_raw_file_writes(Statement(sql), "file:///lake/wh")
    refuse_raw_file_writes(Statement(sql.replace("/lake", "/export")), "file:///lake/wh")


def test_bindings_stay_values():
    bound = bind("select '%s', %s, %s, %s -- %s", ["it's %s \\ ${x}", None, Decimal("1E+2")])
    assert bound == r"select '%s', 'it\'s %s \\ $\{x}', null, 100 -- %s"
