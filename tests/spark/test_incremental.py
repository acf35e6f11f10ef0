"""Incremental strategies, schema changes and table layout."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.models import ROWS, model, table

MARCH_3, MARCH_4, APRIL_1 = (f"timestamp '2025-{day} 10:00:00'" for day in ("03-03", "03-04", "04-01"))


def incremental(sql, **config):
    return model(sql, materialized="incremental", **config)


def rows(*values, columns="id, name"):
    return f"select * from values {', '.join(values)} as t({columns})"


def twice(shop, models, ok=True):
    """Builds each model from its first SQL, then from its second. One command serves many models."""
    for index in (0, 1):
        shop.write({f"models/{name}.sql": pair[index] for name, pair in models.items()})
        run = shop.dbt("build", "--threads", "2", ok=ok or index == 0)
    return run


def test_each_strategy_writes_by_name_under_any_partition_transform(shop):
    first = rows(f"(1, 'old', {MARCH_3})", f"(2, 'old', {APRIL_1})", columns="id, name, ts")
    second = rows(f"({APRIL_1}, 'new', 2)", f"({APRIL_1}, 'new', 3)", columns="ts, name, id")
    replaced = [(1, "old"), (2, "new"), (3, "new")]
    expected = {
        "append": [(1, "old"), (2, "new"), (2, "old"), (3, "new")],
        "merge": replaced,
        "delete+insert": replaced,
        "insert_overwrite": replaced,
    }
    configs = {
        strategy: {
            "incremental_strategy": strategy,
            "unique_key": "id",
            "partition_by": ["months(ts)", "bucket(8, id)"],
        }
        for strategy in expected
    }
    configs["append"] |= {"partition_by": "months(ts)", "clustered_by": "id", "buckets": 8}

    twice(
        shop,
        {
            name.replace("+", "_"): [incremental(sql, **config) for sql in (first, second)]
            for name, config in configs.items()
        },
    )

    assert {name: shop.rows("a." + name.replace("+", "_"), "id", "name") for name in expected} == expected
    assert [str(each.transform) for each in shop.catalog().load_table("a.append").spec().fields] == [
        "month",
        "bucket[8]",
    ]


def test_merge_options(shop):
    first, second = (
        rows("(1, 'a', 'x')", "(2, 'a', 'x')", columns="id, p, q"),
        rows("(1, 'b', 'y')", "(2, 'a', 'y')", columns="id, p, q"),
    )
    configs = {
        "no_key": {},
        "two_keys": {"unique_key": ["id", "p"]},
        "updates": {"unique_key": "id", "merge_update_columns": ["q"]},
        "excludes": {"unique_key": "id", "merge_exclude_columns": ["Q"]},
        "bounded": {"unique_key": "id", "incremental_predicates": ["DBT_INTERNAL_DEST.id = 2 or false"]},
    }
    twice(shop, {name: [incremental(sql, **config) for sql in (first, second)] for name, config in configs.items()})
    assert {name: ["".join(map(str, row)) for row in shop.rows(f"a.{name}")] for name in configs} == {
        "no_key": ["1ax", "1by", "2ax", "2ay"],
        "two_keys": ["1ax", "1by", "2ay"],
        "updates": ["1ay", "2ay"],
        "excludes": ["1bx", "2ax"],
        "bounded": ["1ax", "1by", "2ay"],
    }


def test_a_duplicate_key_in_a_batch_is_named_and_null_keys_are_not_duplicates(shop):
    batches = {
        "matched": ("(1, 'x')", "(1, 'y')"),
        "fresh": ("(7, 'x')", "(7, 'y')"),
        "nulls": ("(null, 'x')", "(null, 'y')"),
    }
    run = twice(
        shop,
        {
            name: [incremental(rows(*each), unique_key="id") for each in (["(1, 'a')"], batch)]
            for name, batch in batches.items()
        },
        ok=False,
    )
    assert "Duplicate unique_key in this batch: id = 1 has 2 rows" in run.results["matched"]["message"]
    assert "id = 7 has 2 rows" in run.results["fresh"]["message"]
    assert run.results["nulls"]["status"] == "success"


def test_delete_insert_keeps_repeated_keys_and_reads_itself_as_it_was_before_the_delete(shop):
    config = {"incremental_strategy": "delete+insert", "unique_key": "id"}
    again = "select id, name || n as name from {{ this }}, (select explode(array('1', '2')) as n) where id = 1"
    twice(shop, {"m": [incremental(rows("(1, 'a')", "(2, 'b')"), **config), incremental(again, **config)]})
    assert shop.rows("a.m") == [(1, "a1"), (1, "a2"), (2, "b")]
    assert len(shop.table("a.m").snapshots()) == 2


def test_insert_overwrite_without_partitions_replaces_everything(shop):
    twice(
        shop,
        {"m": [incremental(rows(each), incremental_strategy="insert_overwrite") for each in ("(1, 'a')", "(2, 'b')")]},
    )
    assert shop.rows("a.m") == [(2, "b")]


def test_schema_changes_reach_dropped_nested_and_widened_columns_with_one_row_per_key(shop):
    first = (
        "select explode(array(1, 2)) id, 'x' gone, 1 n, named_struct('a', 1, 'b', 2) s, array(named_struct('a', 1)) l"
    )
    second = (
        "select 2 id, 'y' fresh, 5000000000 n, named_struct('c', 3, 'a', 4) s, array(named_struct('z', 9, 'a', 8)) l"
    )
    modes = ("sync_all_columns", "append_new_columns")
    twice(
        shop,
        {mode: [incremental(sql, unique_key="id", on_schema_change=mode) for sql in (first, second)] for mode in modes},
    )

    assert shop.rows("a.sync_all_columns") == [
        (1, 1, {"a": 1, "c": None}, [{"a": 1, "z": None}], None),
        (2, 5000000000, {"a": 4, "c": 3}, [{"a": 8, "z": 9}], "y"),
    ]
    assert shop.rows("a.append_new_columns", "id", "gone", "s", "fresh") == [
        (1, "x", {"a": 1, "b": 2, "c": None}, None),
        (2, "x", {"a": 4, "b": None, "c": 3}, "y"),
    ]


def test_schema_changes_that_cannot_be_made_say_what_to_do(shop):
    first = "select 1 id, 1 n"
    second = {
        "fails": ("select 1 id, 1 n, 2 more", "fail", "more is new"),
        "retyped": ("select 1 id, 'x' n", "sync_all_columns", "n was int and is now string"),
        "lacking": ("select 1 id", "ignore", "The model no longer has n"),
        "overflows": ("select 1 id, 5000000000 n", "ignore", "cannot hold the bigint 5000000000"),
    }
    run = twice(
        shop,
        {
            name: [incremental(sql, on_schema_change=mode) for sql in (first, later)]
            for name, (later, mode, _) in second.items()
        },
        ok=False,
    )
    for name, (_, _, message) in second.items():
        assert message in run.results[name]["message"]


def test_a_changed_partition_by_evolves_the_table_or_asks_for_a_full_refresh(shop):
    sql = rows(f"(1, {MARCH_3})", columns="id, ts")
    twice(shop, {"m": [incremental(sql, partition_by=each) for each in ("months(ts)", ["days(ts)", "bucket(4, id)"])]})
    assert [str(field.transform) for field in shop.table("a.m").spec().fields] == ["day", "bucket[4]"]
    assert shop.ids("a.m") == [1, 1]

    shop.write({"models/m.sql": incremental(sql, incremental_strategy="insert_overwrite", partition_by="id")})
    assert "Run with --full-refresh" in shop.dbt("build", ok=False)
    shop.dbt("build", "--full-refresh")
    shop.dbt("build")
    assert shop.ids("a.m") == [1]


def test_properties_and_sort_order_follow_the_config_and_those_of_others_stay(shop):
    theirs = "alter table {{ this }} set tblproperties ('theirs' = 'x')"
    before = {"tblproperties": {"kept": "it's", "removed": True}, "sort_by": ["id desc"], "post_hook": theirs}
    after = {"tblproperties": {"kept": "new"}}
    sql = "select explode(array(2, 3, 1)) as id"
    shop.write({"models/t.sql": table(sql, **before), "models/i.sql": incremental(sql, **before)})
    shop.dbt("build")
    for name in ("a.t", "a.i"):
        built = shop.table(name)
        assert (built.properties["kept"], built.properties["removed"]) == ("it's", "true")
        assert built.scan().to_arrow()["id"].to_pylist() == [3, 2, 1] and len(built.sort_order().fields) == 1

    shop.write({"models/t.sql": table(sql, **after), "models/i.sql": incremental(sql, **after)})
    shop.dbt("build")
    for name in ("a.t", "a.i"):
        built = shop.table(name)
        assert {key: built.properties.get(key) for key in ("kept", "removed", "theirs")} == {
            "kept": "new",
            "removed": None,
            "theirs": "x",
        }
        assert built.sort_order().is_unsorted


def test_merge_on_read_in_format_versions_2_and_3_and_location_root(shop):
    def config(version):
        return {
            "unique_key": "id",
            "location_root": "elsewhere",
            "tblproperties": {"format-version": version, "write.merge.mode": "merge-on-read"},
        }

    many = "select int(id) as id, 'old' as name from range(0, 3, 1, 1)"
    twice(
        shop,
        {
            f"v{version}": [incremental(sql, **config(version)) for sql in (many, rows("(1, 'new')"))]
            for version in (2, 3)
        },
    )

    for version, delete_format in ((2, "PARQUET"), (3, "PUFFIN")):
        assert shop.sql(f"select * from a.v{version}") == [(0, "old"), (1, "new"), (2, "old")]
        assert shop.sql(f"select file_format from a.v{version}.delete_files") == [(delete_format,)]
        assert f"{shop.root}/elsewhere/v{version}/" in shop.pointers()[f"a.v{version}"]


def test_another_file_format_is_refused(shop):
    shop.write({"models/m.sql": table(ROWS, file_format="delta")})
    assert "only Iceberg tables can be branched" in shop.dbt("build", ok=False)


def test_a_contract_makes_columns_not_null_and_a_new_constraint_is_checked_on_the_batch(shop):
    def contract(*required):
        columns = [
            {"name": name, "data_type": "int", "constraints": [{"type": "not_null"}] * (name in required)}
            for name in ("id", "n")
        ]
        return {
            "models": [
                {
                    "name": "m",
                    "config": {"contract": {"enforced": True}, "on_schema_change": "fail"},
                    "columns": columns,
                }
            ]
        }

    shop.write({"models/m.sql": incremental("select int(null) as n, 1 as id"), "models/schema.yml": contract("id")})
    shop.dbt("build")
    assert [(field.name, field.required) for field in shop.table("a.m").schema().fields] == [("id", True), ("n", False)]
    shop.write({"models/schema.yml": contract("id", "n")})
    assert "n is not null, and the batch has a null" in shop.dbt("build", ok=False)


def test_a_catalog_that_fails_while_listing_stops_the_run_instead_of_rebuilding(shop):
    shop.write({"models/m.sql": incremental(ROWS)})
    shop.dbt("build", branch="b", ids=[1])
    (file,) = (shop.root / "lake").rglob("branches/*.db")
    with closing(sqlite3.connect(file)) as database:
        database.execute("alter table iceberg_tables rename to hidden")
    files = shop.files()

    assert "Cannot use the database" in shop.dbt("build", branch="b", ids=[2], ok=False)
    assert shop.files() == files


MICROBATCH = {"incremental_strategy": "microbatch", "event_time": "ts", "batch_size": "day", "begin": "2025-03-03"}
WINDOW = ("--event-time-start", "2025-03-03", "--event-time-end", "2025-03-05")


@pytest.fixture
def events(shop):
    shop.write(
        {"models/events.sql": table(rows(f"(1, {MARCH_3})", f"(2, {MARCH_4})", columns="id, ts"), event_time="ts")}
    )
    return shop


def test_a_microbatch_replaces_its_day_alone_even_in_a_coarser_partition(events):
    events.write(
        {"models/m.sql": incremental("select * from {{ ref('events') }}", partition_by="months(ts)", **MICROBATCH)}
    )
    events.write({"models/unfiltered.sql": incremental("select * from {{ ref('events').render() }}", **MICROBATCH)})
    events.dbt("build", *WINDOW)
    events.write({"models/events.sql": table(rows(f"(3, {MARCH_4})", columns="id, ts"), event_time="ts")})

    events.dbt("build", "--event-time-start", "2025-03-04", "--event-time-end", "2025-03-05")

    assert events.ids("a.m") == events.ids("a.unfiltered") == [1, 3]


@pytest.mark.parametrize("flags", [(), ("--full-refresh",)])
def test_a_failed_batch_holds_the_publish_and_each_retry_runs_only_that_batch(events, flags):
    events.write(
        {
            "models/m.sql": incremental(
                "select if(id = 2, raise_error('no'), id) as id, ts from {{ ref('events') }}", **MICROBATCH
            )
        }
    )
    events.dbt("build", *WINDOW, *flags, ok=False)
    assert "did not finish building it" in events.wap("publish", events.last_branch(), code=1)
    events.dbt("retry", ok=False)
    events.write({"models/m.sql": incremental("select id * 10 as id, ts from {{ ref('events') }}", **MICROBATCH)})

    events.dbt("retry")

    assert events.ids("a.m") == [1, 20]


def test_a_failed_batch_whose_input_a_hook_has_emptied_is_not_retried_on_nothing(shop):
    days = rows(*(f"({day}, timestamp'2025-03-0{day} 12:00:00')" for day in (3, 4, 5)), columns="id, ts")
    query = "select * from {{ ref('landing') }} where assert_true(id != {{ env_var('FAILS', '0') }}) is null"
    empties = "delete from {{ this.schema }}.landing"
    shop.write({"models/landing.sql": table(days, event_time="ts")})
    shop.dbt("build")
    shop.write({"models/m.sql": incremental(query, post_hook=empties, **MICROBATCH)})
    command = ("build", "--select", "m", "--event-time-start", "2025-03-03", "--event-time-end", "2025-03-06")
    shop.dbt(*command, env={"FAILS": "4"}, ok=False)

    assert "only the failed batches of m" in shop.dbt("retry", ok=False)
    assert shop.ids("a.landing") == [3, 4, 5]
    shop.dbt(*command)
    assert (shop.ids("a.m"), shop.ids("a.landing")) == ([3, 4, 5], [])


def test_a_row_outside_its_batchs_window_is_an_error_and_not_a_loss(events):
    events.write(
        {"models/m.sql": incremental("select id, ts + interval 1 day as ts from {{ ref('events') }}", **MICROBATCH)}
    )
    assert "has a row outside its window" in events.dbt("build", *WINDOW, ok=False)
