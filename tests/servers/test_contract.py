"""What every catalog has to do, on the real server."""

import time

import pytest

from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.state.publications import PublicationLog
from tests.servers.support.lakes import slow_except_on
from tests.support.models import APPENDED, TABLE, checks, create_outside, model, table, when_finished
from tests.support.refresh import ways
from tests.support.reuse import decided

TWO_TABLES = {
    "models/log.sql": APPENDED,
    "models/orders.sql": TABLE,
    "models/schema.yml": checks("log", "orders", tests=["not_null"]),
}


def now_ms():
    return time.time_ns() // 1_000_000


def test_a_failed_build_shows_nothing_and_a_passing_one_shows_everything(lake):
    lake.write({**TWO_TABLES, "models/recent.sql": "select id from {{ ref('orders') }}"})
    lake.dbt("build", ok=False, ids=[None])
    assert lake.pointers() == {}

    lake.dbt("build", ids=[1])
    before, first, identity = (
        lake.pointers(),
        lake.table("a.log").current_snapshot(),
        lake.table("a.orders").metadata.table_uuid,
    )
    lake.write(
        {
            "models/orders.sql": TABLE.replace("as id from (", "as id, 'x' as note from (").replace(
                "'table'", "'table', partition_by='bucket(2, id)', sort_by='note', tblproperties={'team': 'sales'}"
            ),
            "models/extra.sql": table("select 1 as id where false", schema="new"),
        }
    )
    lake.dbt("build", ok=False, ids=[2, None])
    assert lake.pointers() == before

    staged = []
    lake.dbt("build", ids=[2], on_event=when_finished("not_null_log_id", lambda: staged.append(now_ms())))
    orders = lake.table("a.orders")
    assert (lake.ids("a.log"), lake.rows("a.orders"), lake.ids("a_new.extra")) == ([1, 2], [(2, "x")], [])
    assert (orders.metadata.table_uuid, orders.properties["team"]) == (identity, "sales")
    assert [str(each.transform) for each in (*orders.spec().fields, *orders.sort_order().fields)] == [
        "bucket[2]",
        "identity",
    ]
    if lake.keeps_history:
        assert lake.table("a.log").snapshot_as_of_timestamp(staged[0]).snapshot_id == first.snapshot_id
    assert lake.sql("select * from a.recent") == [(2,)]


@slow_except_on("nessie", "rest", "hive")
def test_run_then_test_publishes_and_merges_build_on_what_was_published(lake):
    merged = model("select {{ var('id') }} as id, {{ var('n') }} as n", materialized="incremental", unique_key="id")
    lake.write({"models/orders.sql": merged, "models/schema.yml": checks("orders")})
    for key, value, rows in [(1, 1, [(1, 1)]), (2, 1, [(1, 1), (2, 1)]), (1, 5, [(1, 5), (2, 1)])]:
        before = lake.pointers()
        lake.dbt("run", id=key, n=value)
        assert lake.pointers() == before
        lake.dbt("test", id=key, n=value)
        assert lake.rows("a.orders") == rows


def test_an_outside_write_during_the_run_is_a_conflict_and_survives(lake):
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    lake.outside("insert into a.orders values (9)")

    assert "conflict on a.orders" in lake.wap("publish", "b", code=1)
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1], [1, 9])


def test_views_and_tables_trade_places_and_drops_wait_for_the_publish(lake):
    lake.write({"models/one.sql": table("select 1 as id"), "models/two.sql": "select 2 as id", "models/old.sql": TABLE})
    lake.dbt("build")
    lake.write(
        {"models/one.sql": "select 10 as id", "models/two.sql": table("select 20 as id"), "models/old.sql": None}
    )
    lake.dbt("build", branch="b")
    lake.wap("sql", "--branch", "b", "drop table a.old purge")
    everything = "select * from a.one union all select * from a.two union all select * from a.old"
    assert lake.sql(everything) == [(1,), (1,), (2,)]

    lake.wap("publish", "b")
    assert lake.sql("select * from a.one union all select * from a.two") == [(10,), (20,)]
    assert "a.old" not in lake.pointers()
    lake.write({"models/one.sql": "select 11 as id, 'x' as note"})
    lake.dbt("build", "--select", "one")
    assert lake.sql("select * from a.one") == [(11, "x")]


def test_a_table_that_the_project_does_not_declare_can_be_read_through_a_view(lake):
    if lake.stages:
        lake.outside("create schema raw; create table raw.events using iceberg as select 7 as id")
    else:
        create_outside(lake, "raw.events", 7)
    if lake.has_views:
        lake.outside("create view raw.recent as select * from raw.events")
    lake.write({"models/orders.sql": table(f"select * from raw.{'recent' if lake.has_views else 'events'}")})
    lake.dbt("build")
    assert lake.ids("a.orders") == [7]


def test_a_publication_is_undone_and_redone_whole(lake):
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.write({"models/orders.sql": table("select 2 as id, 'x' as note"), "models/extra.sql": TABLE})
    lake.dbt("build", ids=[2])

    lake.wap("undo", "--yes")
    assert (lake.ids("a.log"), lake.rows("a.orders"), "a.extra" in lake.pointers()) == ([1], [(1,)], False)
    if not lake.renames:  # Such a server takes a table's files with it.
        assert "a.extra: its earlier version has expired" in lake.wap("undo", "--yes", code=1)
        return
    lake.wap("undo", "--yes")
    assert (lake.ids("a.log"), lake.rows("a.orders"), lake.ids("a.extra")) == ([1, 2], [(2, "x")], [2])
    lake.dbt("build", ids=[3])
    assert lake.ids("a.log") == [1, 2, 3]


@slow_except_on("nessie", "rest", "vended")
def test_work_is_reused_and_promoted_and_what_main_adopted_outlives_the_branch(lake):
    def build(factor, **keys):
        lake.write({"models/orders.sql": table(f"select id * {factor} as id from raw.s")})
        return decided(lake.dbt("build", env={"DBT_WAP_REUSE_FROM": "pr-7"}, **keys))

    if lake.stages:
        lake.outside("create schema raw; create table raw.s using iceberg as select 1 as id")
    else:
        create_outside(lake, "raw.s", 1)
    lake.write({"models/schema.yml": checks("orders", tests=["not_null"])})
    build(1)
    assert set(build(1).values()) == {"reused"}
    lake.write({"models/extra.sql": table("select id from {{ ref('orders') }}")})
    build(10, branch="pr-7")
    assert set(build(10).values()) == {"promoted"}

    build(100, branch="pr-7")
    build(2)
    assert set(build(100).values()) == {"promoted"}
    lake.wap("branch", "drop", "pr-7", "--yes")
    lake.wap("gc", "--older-than", "0s", "--yes")
    assert lake.ids("a.orders") == lake.ids("a.extra") == [100]
    assert set(build(100).values()) == {"reused"}
    lake.outside("insert into raw.s values (2)")
    assert set(build(100).values()) == {"input"} and lake.ids("a.extra") == [100, 200]


@slow_except_on("postgres", "nessie", "glue")
def test_gc_and_reset_leave_main_readable(lake):
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    lake.wap("sql", "--branch", "b", "delete from a.log")
    lake.wap("branch", "reset", "b", "--back", "1")
    assert lake.sql("select * from a.log", "b") == [(1,), (2,)]

    removed = lake.wap("gc", "--older-than", "0s", "--yes", "--json")

    assert removed["branches"] == ["b"]
    assert (removed["data_bytes"] > 0) == (lake.keys["catalog"].get("type") != "nessie" and lake.keeps_history)
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1], [1])


def test_an_unbranched_schema_outlives_a_failed_build(lake):
    lake.profile(unbranched=["a_logs"])
    if not lake.stages:  # There Spark can replace a table from a query, and cannot create one.
        create_outside(lake, "a_logs.audit", 0)
    lake.write({**TWO_TABLES, "models/audit.sql": table("select 1 as id", schema="logs")})
    lake.dbt("build", ok=False, ids=[None])
    assert lake.ids("a_logs.audit") == [1]
    assert "a.orders" not in lake.pointers()


class Crash(BaseException):
    """Nothing catches it, and open transactions roll back, as when the process dies."""


def crash_in_mid_publish(lake, monkeypatch, branch="b"):
    """After the first relation where a catalog takes them one by one, and otherwise before the record is complete."""
    if lake.keys["catalog"].get("type") in ("rest", "hive", "glue"):
        whole = LazyMain.commit

        def crash(catalog, changes, message):
            whole(catalog, changes.only(["a.log"]), message)
            raise Crash

        owner, step = LazyMain, "commit"
    else:

        def crash(*_):
            raise Crash

        owner, step = PublicationLog, "conclude"
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(owner, step, crash)
        lake.wap("publish", branch)


def test_dropping_a_branch_that_had_begun_to_publish_says_that_it_is_on_main(lake_on, monkeypatch):
    lake = lake_on("rest")
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.dbt("build", ids=[2], env={"DBT_WAP_PUBLISH": "manual"})
    crash_in_mid_publish(lake, monkeypatch, branch := lake.last_branch())

    assert "so it is now on main, and gone. To take that back: dbt-wap undo 2" in lake.wap(
        "branch", "drop", branch, "--yes", code=2
    )
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1, 2], [2])


def test_a_publish_that_dies_is_whole_or_finished_by_the_next_command(lake, monkeypatch):
    lake.write({**TWO_TABLES, "models/other.sql": "{{ config(materialized='ephemeral') }} select 1"})
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    crash_in_mid_publish(lake, monkeypatch)
    kind = lake.keys["catalog"].get("type", "sql")
    expected = {"sql": ([1], [1]), "nessie": ([1, 2], [2])}.get(kind, ([1, 2], [1]))
    assert (lake.ids("a.log"), lake.ids("a.orders")) == expected
    assert lake.wap("status", "b", "--json")["state"] != "conflict"

    if kind == "sql":
        lake.wap("publish", "b")
    else:
        assert "Finished publication 2" in lake.dbt("run", "--select", "other")

    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1, 2], [2])
    assert lake.wap("status", "b", "--json")["state"] == "empty"
    assert [each["state"] for each in lake.wap("log", "--published", "--json")] == ["published"] * 2


@pytest.mark.parametrize("kind", ["rest", "hive", "glue"])
def test_a_write_between_the_crash_and_the_journal_is_kept_and_the_state_is_named(lake_on, kind, monkeypatch):
    lake = lake_on(kind)
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    crash_in_mid_publish(lake, monkeypatch)
    lake.outside("insert into a.orders values (9)")

    said = lake.wap("publish", code=2)

    assert "Published: a.log" in said and "Not published: a.orders" in said and "dbt-wap undo 2" in said
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1, 2], [1, 9])
    lake.wap("undo", "2", "--yes")
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1], [1, 9])


def test_debug_checks_each_side_and_prints_the_guarantee(lake):
    run = lake.dbt("debug", "--connection")
    assert "Warehouse: Spark writes, and dbt reads" in run and "Catalog from Spark: main answers" in run
    is_atomic = lake.keys["catalog"].get("type", "sql") in ("sql", "nessie")
    assert ("Publishing: All or nothing" if is_atomic else "Publishing: Journalled") in run


@slow_except_on("rest", "glue", "vended")
def test_a_table_is_refreshed_maintained_retired_and_brought_back(lake):
    sums = "select id % 2 as odd, count(*) as n from {{ ref('log') }} group by 1"
    lake.write({"models/log.sql": APPENDED, "models/sums.sql": table(sums, refresh="auto")})
    lake.dbt("build", ids=[1, 2])
    for number in (3, 5):
        assert ways(lake.dbt("build", ids=[number]))["sums"] == "keys"
    time.sleep(1.1)  # An object store tells a file's age in seconds.
    done = lake.wap("maintain", "--keep", "0s", "--grace", "0s", "--yes", "--json")["relations"]
    for each in done:
        is_left = any("left to" in note for note in each["notes"])
        assert is_left or (each["snapshots"], each["bytes"] > 0, len(lake.table(each["name"]).snapshots())) == (
            2,
            True,
            1,
        )
    assert ways(lake.dbt("build", ids=[4]))["sums"] == "keys" and lake.rows("a.sums") == [(0, 2), (1, 3)]

    lake.write({"models/sums.sql": None})
    assert lake.wap("retired", "--drop", "--yes", "--json")["dropped"] == ["a.sums"] and "a.sums" not in lake.pointers()
    if lake.renames:
        lake.wap("undo", "--yes")
        assert lake.rows("a.sums") == [(0, 2), (1, 3)]
