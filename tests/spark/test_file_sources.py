"""Plain files as sources: declared with `create table … using … location`, or named by their path."""

import json
import os
import shutil

import pyarrow
import pytest

from dbt.wap.core.errors import SparkError
from dbt.wap.spark.sessions.local import LocalSession
from tests.support.landing import ON_FILES, assert_files_are_sources, contents, deliver, source
from tests.support.models import table
from tests.support.project import Project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shop = Project(tmp_path_factory.mktemp("files"))
    assert_files_are_sources(shop, lambda: shop.ids("a.kept"))
    shop.wap("branch", "create", "b")
    return shop


def refusal(shop, statement):
    return " ".join(shop.wap("sql", "-b", "b", statement, code=2).split())


def test_a_view_on_main_shows_the_files_that_are_there_now(built):
    assert built.sql("select * from a.both") == [(1,), (2,), (3,), (7,), (8,)]
    assert built.sql("select * from a.orders where day = '02'") == [(3, "x", "02")]


def test_another_engine_fails_on_a_declaration_and_does_not_find_it_empty(built):
    with pytest.raises(pyarrow.ArrowInvalid):
        built.rows("a.orders")
    plain = {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "hadoop",
        ".warehouse": f"{built.root}/elsewhere",
    }
    settings = "".join(f"set spark.sql.catalog.plain{key} = {value};" for key, value in plain.items())
    (copy := built.root / "elsewhere" / "a" / "orders" / "metadata").mkdir(parents=True)
    shutil.copy(built.table("a.orders").metadata_location.removeprefix("file:"), copy / "v1.metadata.json")
    count = "select count(*) from plain.a.orders"
    assert "is not a Parquet file" in refusal(built, settings + count)


def test_docs_have_the_columns_of_both_kinds_and_freshness_is_the_newest_files(built):
    built.dbt("docs", "generate", "--no-compile")
    sources = json.loads((built.root / "target" / "catalog.json").read_text())["sources"]
    assert {key.split(".")[2]: list(each["columns"]) for key, each in sources.items()} == {
        "declared": ["id", "note", "day"],
        "by_path": ["id"],
    }
    for number, file in enumerate(sorted((built.root / "Landing zone").rglob("*.*"))):
        os.utime(file, (0, 86400 * (number + 1)))
    built.dbt("source", "freshness", ok=False)
    results = json.loads((built.root / "target" / "sources.json").read_text())["results"]
    assert sorted(each["max_loaded_at"][:10] for each in results) == ["1970-01-03", "1970-01-05"]


WRITES = {
    "insert into a.orders values (9, 'x', '09')": "can only be read",
    "insert overwrite a.orders values (9, 'x', '09')": "can only be read",
    "merge into a.orders t using (select 1 as id) s on t.id = s.id when matched then delete": "can only be read",
    "delete from a.orders": "can only be read",
    "truncate table a.orders": "can only be read",
    "alter table a.orders add column more int": "can only be read",
    "call system.rewrite_data_files('a.orders')": "a.orders is not",
    "select * from a.orders timestamp as of '2100-01-01'": "no earlier versions",
    "create or replace table a.orders as select 1 as id": "cannot be replaced by an Iceberg table",
    "create or replace table a.kept using csv location 'FOLDER'": "cannot be replaced by a name for files",
    "create table a.x using parquet location 'FOLDER' as select 1 as id": "only reads the files",
    "create or replace table a.x using parquet options (path 'FOLDER') as select 1 as id": "only reads the files",
    "create table a.x (id int) location 'FOLDER'": "empty Iceberg table",
    "create table a.x (id int) using iceberg location 'FOLDER'": "empty Iceberg table",
    "create table a.x (id int) using delta location 'FOLDER'": "cannot be declared as delta",
    "create table a.x (id int) row format delimited fields terminated by '|' location 'FOLDER'": "Hive's formats",
    "create table a.x using csv location 'FOLDER/missing'": "no csv files at",
    "create table a.x (id int, month int) using csv partitioned by (month) location 'FOLDER'": "month=VALUE",
}


@pytest.mark.parametrize("statement", WRITES)
def test_what_cannot_be_done_with_files_is_refused_and_leaves_them_alone(built, statement):
    folder = built.root / "Landing zone"
    before = contents(folder)
    assert WRITES[statement] in refusal(built, statement.replace("FOLDER", f"{folder}/csv"))
    assert contents(folder) == before
    assert built.wap("status", "b", "--json")["state"] == "empty"


def test_missing_and_unreadable_files_are_errors_unless_an_empty_folder_is_allowed(shop):
    (folder := shop.root / "landing").mkdir()
    shop.wap("branch", "create", "b")
    declare = "create or replace table a.t (id int) using parquet {} location '{}'; select count(*) from a.t"
    allowed = "options (allow_empty true)"
    assert "no parquet files at" in refusal(shop, declare.format("", folder))
    assert "PATH_NOT_FOUND" in refusal(shop, declare.format(allowed, folder / "missing"))
    assert shop.sql(declare.format(allowed, folder), "b") == [(0,)]
    (folder / "broken.parquet").write_text("not Parquet")
    assert "broken.parquet" in refusal(shop, "select * from a.t")


def test_python_declares_files_too_and_undo_drop_and_gc_leave_them_alone(shop):
    deliver((folder := shop.root / "landing") / "a.json", 1, 2)
    python = f"""
        def model(dbt, spark):
            dbt.config(materialized="table")
            spark.sql("create table a.orders using json location '{folder}'")
            try:
                spark.range(1).write.format("parquet").option("path", "{folder}").saveAsTable("a.written")
            except Exception as error:
                assert "only reads the files" in str(error), str(error)[:600]
            return spark.table("a.orders")
    """
    before = contents(folder)
    shop.write({"models/py.py": python})
    shop.dbt("build")
    assert shop.ids("a.py") == [1, 2]
    shop.wap("branch", "create", "b")
    shop.sql(f"create table a.other using json location '{folder}'; drop table a.orders purge", "b")
    shop.wap("branch", "drop", "b", "--yes")
    shop.wap("undo", "--yes")
    shop.wap("gc", "--older-than", "0s", "--yes")
    assert "a.orders" not in shop.pointers() and contents(folder) == before


@pytest.mark.parametrize("kind", ["declared", pytest.param("by path", marks=pytest.mark.slow)])
def test_an_earlier_pass_does_not_cover_later_files_and_a_failure_blocks_what_read_them(shop, kind):
    deliver(file := shop.root / "landing" / "a.parquet", 1)
    name = ("raw", "orders") if kind == "declared" else ("parquet", "`./landing`")
    shop.write({"models/sources.yml": {"sources": [source("declared", *name)]}, "models/kept.sql": table(ON_FILES)})
    shop.wap("branch", "create", "b")
    shop.sql("create table raw.orders using parquet location 'landing'", "b")
    shop.dbt("test", branch="b")
    deliver(file, None)
    shop.dbt("run", branch="b")
    assert "not_null_declared_orders_id" in shop.wap("publish", "b", code=1)

    deliver(file, 2)
    shop.dbt("test", branch="b", ok=None)
    assert "a.kept" in shop.wap("publish", "b", code=1)
    shop.dbt("build", branch="b")
    shop.wap("publish", "b")
    assert shop.ids("a.kept") == [2]


@pytest.mark.slow
def test_a_build_takes_over_what_a_macro_declared(shop):
    deliver(shop.root / "landing" / "a.parquet", 1)
    declared = source("declared", "raw", "orders", data_tests=[{"wap_anomaly": {"arguments": {"metric": "row_count"}}}])
    declare = "create table raw.orders stored as parquet location 'landing'"
    shop.write(
        {
            "models/sources.yml": {"sources": [declared]},
            "models/kept.sql": table(ON_FILES),
            "macros/stage.sql": '{% macro stage() %}{% do run_query("' + declare + '") %}{% endmacro %}',
        }
    )
    assert "Staged, not published yet" in shop.dbt("run-operation", "stage")
    assert "raw.orders" in shop.wap("diff", shop.last_branch())
    shop.dbt("build")
    assert "raw.orders" in shop.pointers() and shop.ids("a.kept") == [1]


def test_a_real_schema_may_be_called_parquet_and_a_source_by_path_cannot_be_written(shop):
    deliver(shop.root / "landing" / "a.json", 1)
    before = contents(shop.root / "landing")
    shop.profile(schema="parquet")
    sources = [source("declared", "parquet", "first"), source("files", "JSON", "./landing")]
    shop.write(
        {
            "models/sources.yml": {"sources": sources},
            "models/first.sql": table("select id from {{ source('files', 'orders') }}"),
            "models/second.sql": "-- {{ ref('first') }}\n" + ON_FILES,
            "macros/wipe.sql": "{% macro wipe() %}"
            "{% do run_query('insert overwrite ' ~ source('files', 'orders') ~ ' select 2') %}{% endmacro %}",
        }
    )
    shop.dbt("run", branch="b")
    assert shop.sql("select * from lake.parquet.second", "b") == [(1,)]
    assert "which a source of this project reads" in shop.dbt("run-operation", "wipe", ok=False)
    assert contents(shop.root / "landing") == before


def test_a_jar_that_cannot_read_files_is_not_sent_a_declaration(built, monkeypatch):
    def unknown(_, request):
        raise SparkError(f"[SCHEMA_NOT_FOUND] {request}")

    monkeypatch.setattr(LocalSession, "ask", unknown)
    assert "Renew the jar" in refusal(built, "create table a.x using parquet location '/landing'")
