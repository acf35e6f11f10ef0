"""Production adopts what a pull request has built and tested."""

import os
from unittest import mock

import pytest

from dbt.wap.spark.runtime.jvm import JVM
from tests.support.reuse import TABLE, S, decided, load, planned, schema

FROM = {"DBT_WAP_REUSE_FROM": "pr-*"}


def model(factor):
    return {"models/t.sql": TABLE + f"select id * {factor} as id from {S}"}


def data_files(shop):
    return {each for each in shop.files() if each.suffix == ".parquet"}


@pytest.fixture
def changed(shop):
    """Main has t, and the checkout has a change of it."""
    load(shop, "raw.s", 1, 2)
    shop.write(model(1) | schema(t=["not_null"]))
    shop.dbt("build")
    shop.write(model(10))
    return shop


def test_its_tables_and_passes_are_adopted_and_outlive_the_branch(changed):
    shop = changed
    shop.write(
        {
            "models/v.sql": "select id from {{ ref('t') }}",
            "models/new.sql": TABLE + "select id from {{ ref('v') }}",
            "tests/small.sql": "select * from {{ ref('new') }} where id > 100",
        }
    )
    shop.dbt("build", branch="pr-7")
    assert set(decided(shop.dbt("build", branch="pr-7")).values()) == {"reused"}
    files, first = data_files(shop), shop.table("a.t").current_snapshot().snapshot_id
    with mock.patch.object(JVM, "root", side_effect=AssertionError("Spark was asked for")):
        with mock.patch.dict(os.environ, FROM):
            assert set(planned(shop).values()) == {"promoted"}
        run = shop.dbt("build", env=FROM)
    assert set(decided(run).values()) == {"promoted"} and run.results["t"]["message"] == "REUSED from pr-7"
    assert "Published 3 relations" in run and "2 required tests passed" in run and "5 of them from pr-7" in run
    assert data_files(shop) == files and shop.rows("a.t", snapshot=first) == [(1,), (2,)]
    assert "Nothing to do" in shop.dbt("build")

    shop.wap("undo", "--yes")
    shop.wap("branch", "drop", "pr-7", "--yes")
    shop.wap("gc", "--older-than", "0s", "--yes")
    shop.wap("undo", "--yes")
    assert shop.ids("a.t") == shop.ids("a.new") == [10, 20]


def test_its_files_go_on_top_of_what_main_has_done_since(changed):
    shop = changed
    shop.write({"models/t.sql": TABLE + f"select id * 10 as id, 'x' as more from {S}"})
    shop.dbt("build", branch="pr-7")
    wanted = (shop.root / "models" / "t.sql").read_text()
    shop.write(model(2))
    shop.dbt("build")
    shop.write({"models/t.sql": wanted})
    files, between = data_files(shop), shop.table("a.t").current_snapshot().snapshot_id
    assert set(decided(shop.dbt("build", env=FROM)).values()) == {"promoted"}
    shop.wap("branch", "drop", "pr-7", "--yes")
    shop.wap("gc", "--older-than", "0s", "--yes")
    assert data_files(shop) == files and len(shop.table("a.t").history()) == 3
    assert shop.rows("a.t", snapshot=between) == [(2,), (4,)]
    assert shop.rows("a.t") == shop.sql("select * from a.t") == [(10, "x"), (20, "x")]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("source", "raw.s changed"),
        ("hand", "has been changed or rolled back there"),
        ("rejected", "rejected by small"),
        ("lost", "files are gone"),
        ("columns", "its files do not fit"),
    ],
)
def test_what_may_not_be_adopted_is_built(changed, fault, said):
    shop, files = changed, data_files(changed)
    shop.write({"tests/small.sql": "select * from {{ ref('t') }} where id > {{ var('most', 100) }}"})
    shop.dbt("build", branch="pr-7", most=5 if fault == "rejected" else 100, ok=fault != "rejected")
    if fault == "source":
        load(shop, "raw.s", 3)
    elif fault == "hand":
        shop.sql("delete from a.t where id = 10", branch="pr-7")
    elif fault == "lost":
        for each in data_files(shop) - files:
            each.unlink()
    elif fault == "columns":
        shop.write({"models/t.sql": TABLE + f"select id, 1 as more from {S}"})
        shop.dbt("build")
        shop.write(model(10))
    message = shop.dbt("build", env=FROM).results["t"]["message"]
    assert "not taken from pr-7" in message and said in message
    assert shop.ids("a.t") == [10, 20, 30][: 3 if fault == "source" else 2]


def test_neither_a_waiver_nor_a_sample_travels(changed):
    shop = changed
    shop.dbt("build", "--empty", branch="pr-empty")
    shop.write({"tests/small.sql": "select * from {{ ref('t') }} where id > 10"})
    shop.dbt("build", branch="pr-7", ok=False)
    shop.wap("waive", "small", "--reason", "This once", "--branch", "pr-7")
    shop.dbt("retry", branch="pr-7")
    run = shop.dbt("build", env=FROM, ok=False)
    assert run.results["t"]["message"] == "REUSED from pr-7" and run.results["small"]["status"] == "fail"
    assert shop.ids("a.t") == [1, 2]
    assert "(pr-8) matches no open branch" in shop.dbt("build", env={"DBT_WAP_REUSE_FROM": "pr-8"}, ok=False)


def test_rows_that_a_branch_added_are_adopted_only_onto_those_that_it_added_them_to(shop):
    load(shop, "raw.s", 1)
    append = "{{ config(materialized='incremental', incremental_strategy='append') }} "
    shop.write({"models/t.sql": append + f"select id from {S}", **schema()})
    shop.dbt("build")
    shop.dbt("build", branch="pr-7")
    assert decided(shop.dbt("build", env=FROM)) == {"t": "promoted"}
    assert decided(shop.dbt("build", env=FROM)) == {"t": "rerun"}
    assert shop.ids("a.t") == [1, 1, 1]
