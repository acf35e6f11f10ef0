"""Until the publish, main shows nothing of a run."""

import time

from tests.support.models import APPENDED, ROWS, TABLE, append_outside, checks, model, table, when_finished


def test_duplicate_keys_leave_main_unchanged_and_can_be_queried_on_the_branch(shop):
    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    assert "Published 1 relation to main" in shop.dbt("build", ids=[1, 2])
    before = shop.main_state()

    run = shop.dbt("build", ids=[1, 3, 3], ok=False)

    before.assert_unchanged()
    assert shop.ids("a.orders") == [1, 2]
    branch = run.results["orders"]["adapter_response"]["branch"]
    assert "Not published: 1 test failed. Main is unchanged.\n  unique_orders_id: 1 row" in run
    assert f"dbt-wap failures unique_orders_id --branch {branch}" in run
    assert shop.sql("select * from a.orders", branch) == [(1,), (3,), (3,)]


def test_columns_comments_properties_and_partitioning_stay_off_main_when_a_test_fails(shop):
    shop.write(
        {"models/orders.sql": table("select 1 as id, named_struct('x', 1) as s"), "models/schema.yml": checks("orders")}
    )
    shop.dbt("build")
    before, metadata = shop.main_state(), shop.table("a.orders").metadata
    schema = checks("orders")
    schema["models"][0]["description"] = "new"
    changed = table(
        "select cast(null as int) as id, named_struct('x', 1, 'y', 2) as s, 'p' as part",
        partition_by="part",
        tblproperties={"team": "x"},
        persist_docs={"relation": True},
    )
    shop.write({"models/orders.sql": changed, "models/schema.yml": schema})

    shop.dbt("build", ok=False)

    before.assert_unchanged()
    assert shop.table("a.orders").metadata == metadata
    ((staged,),) = shop.sql("show create table a.orders", shop.last_branch())
    assert all(part in staged for part in ("y: INT", "PARTITIONED BY (part)", "'team' = 'x'", "COMMENT 'new'"))


def test_hooks_macros_and_python_models_write_on_the_branch_and_are_published_with_it(shop):
    shop.configure(**{"on-run-start": "create table if not exists a.started using iceberg as select 1 as id"})
    python = """
        def model(dbt, spark):
            dbt.config(materialized="table")
            spark.range(2).writeTo("a.by_python").createOrReplace()
            return spark.range(1)
    """
    by_macro = "{% if execute %}{% do run_query('create or replace table a.by_macro as select 1 id') %}{% endif %}"
    hooked = table(by_macro + ROWS, post_hook="create or replace table A.By_Hook as select 1 id")
    shop.write({"models/orders.sql": hooked, "models/py.py": python, "models/schema.yml": checks("orders")})

    shop.dbt("build", ids=[None], ok=False)
    assert shop.pointers() == {}

    shop.dbt("build")
    tables = {name for _, name in shop.catalog().list_tables("a")}
    assert tables == {"started", "by_python", "by_macro", "by_hook", "orders", "py"}


def test_an_empty_table_and_a_new_schema_appear_with_the_publish_and_not_before(shop):
    shop.write(
        {"models/orders.sql": table("select 1 as id where false", schema="new"), "models/schema.yml": checks("orders")}
    )
    shop.dbt("run")
    assert shop.catalog().list_namespaces() == []
    shop.dbt("test")
    assert shop.catalog().list_namespaces() == [("a_new",)]
    assert shop.ids("a_new.orders") == []


def test_mains_relations_still_answer_after_a_failed_build_that_switched_and_dropped_them(shop):
    view = model(ROWS, materialized="view")
    shop.write({"models/was_view.sql": view, "models/was_table.sql": TABLE, "models/dropped.sql": view})
    shop.write({"models/schema.yml": checks("was_view", "was_table")})
    shop.dbt("build")
    before = shop.main_state()
    shop.write({"models/was_view.sql": table(ROWS, post_hook="drop view if exists a.dropped")})
    shop.write({"models/was_table.sql": view, "models/dropped.sql": None})

    shop.dbt("build", ids=[None], ok=False)
    before.assert_unchanged()
    assert shop.sql("select * from a.was_view union all from a.was_table union all from a.dropped") == [(1,)] * 3

    shop.dbt("build", ids=[2])
    assert shop.sql("select table_name, table_type from information_schema.tables") == [
        ("was_table", "VIEW"),
        ("was_view", "BASE TABLE"),
    ]
    assert shop.ids("a.was_view") == [2]


def test_an_append_during_the_run_is_a_conflict_and_survives(shop):
    shop.write({"models/orders.sql": TABLE, "models/other.sql": TABLE})
    shop.dbt("build")

    run = shop.dbt(
        "build", ids=[2], ok=False, on_event=when_finished("orders", lambda: append_outside(shop, "a.orders", 7))
    )

    assert "Not published: conflict on a.orders. Main is unchanged." in run
    assert (shop.ids("a.orders"), shop.ids("a.other")) == ([1, 7], [1])
    assert run.results["wap_publish"]["status"] == "error"
    assert "a.orders: another run or program changed it on main" in shop.dbt("retry", ok=False)
    assert shop.ids("a.orders") == [1, 7]


def test_of_two_runs_that_replace_a_table_one_wins_whole_and_a_third_on_other_tables_also_publishes(shop):
    shop.write({f"models/{name}.sql": TABLE for name in ("orders", "lines", "other")})
    shop.dbt("build", "-s", "orders", "lines", branch="one", ids=[1])
    shop.dbt("build", "-s", "orders", "lines", branch="two", ids=[2])
    shop.dbt("build", "-s", "other", branch="three", ids=[3])

    shop.wap("publish", "two")
    assert "conflict on a.lines, a.orders" in shop.wap("publish", "one", code=1)
    shop.wap("publish", "three")

    assert [shop.ids(f"a.{name}") for name in ("orders", "lines", "other")] == [[2], [2], [3]]


def test_a_write_after_the_tests_passed_must_be_tested_again(shop):
    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    shop.dbt("build", branch="pr")
    shop.sql("insert into a.orders values (2)", "pr")

    assert "2 tests awaited" in shop.wap("publish", "pr", code=1)
    assert shop.pointers() == {}

    shop.dbt("test", branch="pr")
    shop.wap("publish", "pr")
    assert shop.ids("a.orders") == [1, 2]


def test_an_end_hook_that_writes_after_the_tests_holds_the_build_back(shop):
    shop.configure(**{"on-run-end": "insert into a.orders values (null)"})
    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    assert "not_null_orders_id: 1 row" in shop.dbt("build", ok=False)
    assert shop.pointers() == {}


def test_time_travel_on_main_never_finds_a_staged_snapshot(shop):
    shop.write({"models/orders.sql": APPENDED, "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1])
    shop.dbt("run", ids=[2])
    shop.dbt("run", ids=[3])
    while_staged = time.time()
    shop.dbt("test")

    assert shop.ids("a.orders") == [1, 2, 3]
    assert shop.sql(f"select * from a.orders timestamp as of timestamp_millis({int(while_staged * 1000)})") == [(1,)]
    assert len(shop.table("a.orders").history()) == 2


def test_replace_and_full_refresh_keep_identity_and_history(shop):
    shop.write({"models/orders.sql": TABLE, "models/log.sql": APPENDED})
    shop.dbt("build", ids=[1])
    first = {name: shop.table(name) for name in ("a.orders", "a.log")}

    shop.dbt("build", "--full-refresh", ids=[2])

    for name, earlier in first.items():
        now = shop.table(name)
        assert now.metadata.table_uuid == earlier.metadata.table_uuid
        assert [entry.snapshot_id for entry in now.history()] == [
            earlier.current_snapshot().snapshot_id,
            now.current_snapshot().snapshot_id,
        ]
        assert (shop.ids(name), shop.rows(name, snapshot=earlier.current_snapshot().snapshot_id)) == ([2], [(1,)])


def test_a_view_left_alone_holds_back_a_table_that_would_shift_its_columns(shop):
    shop.write({"models/t.sql": table("select 1 as x, 2 as y"), "models/v.sql": "select * from {{ ref('t') }}"})
    shop.dbt("build")
    shop.write({"models/t.sql": table("select 1 as x, 2 as y, 3 as z")})
    shop.dbt("build", "-s", "t")
    before = shop.main_state()
    shop.write({"models/t.sql": table("select 20 as y, 10 as x")})

    run = shop.dbt("build", "-s", "t", ok=False)

    assert "a.v: this view was not rebuilt, and its columns (x,y) would be filled from (y,x)" in run
    before.assert_unchanged()
    shop.dbt("build", "-s", "v", branch=shop.last_branch())
    assert shop.sql("select x, y from a.v") == [(10, 20)]


def test_many_threads_commit_to_the_sqlite_catalog(shop):
    shop.write({f"models/m{number}.sql": table(f"select {number} as id") for number in range(16)})
    shop.dbt("build", "--threads", "8")
    assert [shop.ids(f"a.m{number}") for number in range(16)] == [[number] for number in range(16)]


def test_each_result_carries_its_branch_snapshot_and_rows(shop):
    merged = model(ROWS, materialized="incremental", unique_key="id")
    shop.configure(**{"on-run-end": "select 1"})
    shop.write({"models/orders.sql": merged, "seeds/s.csv": "id\n1\n2\n", "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1, 2, 3, 4])
    shop.write({"seeds/s.csv": "id\n2\n3\n"})

    results = {name: row["adapter_response"] for name, row in shop.dbt("build", ids=[4, 5]).results.items()}

    snapshot = str(shop.table("a.orders").current_snapshot().snapshot_id)
    assert (results["orders"]["snapshot_id"], results["orders"]["rows_affected"]) == (snapshot, 2)
    assert (results["unique_orders_id"]["snapshot_id"], results["s"]["rows_affected"]) == (snapshot, 2)
    assert len(results) == 5 and len({each["branch"] for each in results.values()}) == 1
