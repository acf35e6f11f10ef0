"""What the person on call does after a failure: look, overrule, publish a part, reset."""

import pyarrow
import pytest
from pyiceberg.catalog import load_catalog

from tests.support.models import APPENDED, TABLE, checks, create_outside, model, table
from tests.support.tutorial import follow_tutorial

ORDERS = {"models/orders.sql": APPENDED, "models/schema.yml": checks("orders", tests=["not_null"])}
NOTED = table("select id, concat('note ', coalesce(id, '?')) as note from (" + TABLE.split("\n")[1] + ")")


def test_the_tutorial(shop):
    follow_tutorial(shop)


def test_a_source_that_pyiceberg_loads_on_a_branch_is_gated_by_its_tests(shop):
    create_outside(shop, "raw.events", 1)
    tables = [{"name": "events", "columns": [{"name": "id", "data_tests": ["not_null"]}]}]
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": tables}]}})
    shop.wap("branch", "create", "load")
    loader = load_catalog("lake", **shop.wap("branch", "conf", "load", "--engine", "pyiceberg", "--json"))

    def load(value):
        loader.load_table("raw.events").append(pyarrow.table({"id": pyarrow.array([value], pyarrow.int32())}))

    load(None)
    assert "has not passed" in shop.wap("publish", "load", code=1)
    shop.dbt("test", branch="load", ok=False)
    assert "1 test failed" in shop.wap("publish", "load", code=1)
    assert shop.ids("raw.events") == [1]

    shop.wap("branch", "reset", "load", "--back", "1")
    load(2)
    shop.dbt("test", branch="load")
    shop.wap("publish", "load")
    assert shop.ids("raw.events") == [1, 2]


def test_failures_shows_whole_rows_of_the_version_that_failed_even_after_it_is_mended(shop):
    shop.write({**ORDERS, "models/orders.sql": NOTED})
    shop.dbt("run", ids=[1, None])
    shop.dbt("test", ok=False)
    shop.dbt("build", ids=[1])

    found = shop.wap("failures", "not_null_orders_id", "--json")

    assert (found["columns"], found["rows"], found["failures"]) == (["id", "note"], [[None, "note ?"]], 1)
    assert "It has passed since" in shop.wap("failures", "not_null_orders_id")
    assert "Did you mean `not_null_orders_id`?" in shop.wap("failures", "not_null_order_id", code=2)


def test_a_waiver_lets_a_retry_finish_is_recorded_and_covers_no_later_version(shop):
    shop.write({**ORDERS, "models/totals.sql": table("select count(*) as id from {{ ref('orders') }}")})
    shop.dbt("build", ok=False, ids=[None])
    assert "needs a reason" in shop.wap("waive", "not_null_orders_id", "--reason", " ", code=2)

    assert "dbt retry" in shop.wap("waive", "not_null_orders_id", "--reason", "Free samples")
    assert shop.pointers() == {}
    assert "1 waived" in shop.dbt("retry")

    assert (shop.ids("a.orders"), shop.ids("a.totals")) == ([None], [1])
    (test,) = shop.wap("show", "1", "--json")["tests"]
    assert (test["result"], test["failures"], test["waiver"]["reason"]) == ("waived", 1, "Free samples")
    assert test["waiver"]["actor"]
    shop.dbt("build", ok=False, ids=[2])


def test_a_name_means_the_present_test_once_its_arguments_were_edited(shop):
    def allow(*values):
        test = {"accepted_values": {"name": "known", "arguments": {"values": list(values)}}}
        shop.write({"models/schema.yml": checks("orders", tests=[test])})
        shop.dbt("test", ok=False)

    shop.write(ORDERS)
    shop.dbt("run", ids=[1, 2, 3])
    allow(1)
    allow(1, 2)

    assert shop.wap("failures", "known", "--json")["failures"] == 1
    shop.wap("waive", "known", "--reason", "Three is new")
    shop.wap("publish", "staging")
    assert shop.ids("a.orders") == [1, 2, 3]


def test_a_write_after_a_waiver_has_to_pass_the_test(shop):
    shop.write(ORDERS)
    shop.dbt("build", branch="b", ok=False, ids=[None])
    shop.wap("waive", "not_null_orders_id", "--reason", "Known")
    assert "Would publish 1 relation" in shop.wap("publish", "b", "--dry-run")
    shop.wap("sql", "-b", "b", "insert into a.orders values (null)")

    shop.wap("publish", "b", code=1)
    shop.dbt("test", branch="b", ok=False)
    assert shop.pointers() == {}


def test_passing_publishes_what_stands_alone_and_keeps_the_rest_staged(shop):
    shop.write(
        {
            "models/bad.sql": TABLE,
            "models/from_bad.sql": table("select 1 as id from {{ ref('bad') }}"),
            "models/over_bad.sql": "select * from {{ ref('bad') }}",
            "models/good.sql": table("select 1 as id"),
            "models/tied.sql": table("select 1 as id"),
            "tests/tied_is_in_bad.sql": "select id from {{ ref('tied') }} except select id from {{ ref('bad') }}",
            "models/schema.yml": checks("bad", "good", tests=["not_null"]),
        }
    )
    shop.dbt("run", ids=[1, None])
    shop.dbt("test", ok=False)
    rehearsed = shop.wap("publish", "--passing", "--dry-run", "--json")
    assert shop.pointers() == {}

    done = shop.wap("publish", "--passing", "--json")

    assert list(done["held_back"]) == list(rehearsed["held_back"]) == ["a.bad", "a.from_bad", "a.over_bad", "a.tied"]
    assert [name for name in shop.pointers() if ":" not in name] == ["a.good"]
    assert shop.wap("status", "--json")["state"] == "rejected"
    shop.dbt("run", "--exclude", "good", ids=[1])
    shop.dbt("test")
    assert (shop.ids("a.bad"), shop.ids("a.tied")) == ([1], [1])


def test_a_reset_brings_back_the_passes_and_the_failures_of_its_checkpoint(shop):
    shop.write(ORDERS)
    shop.dbt("run", branch="b", ids=[1])
    shop.dbt("test", branch="b")
    shop.dbt("build", branch="b", ok=False, ids=[None])

    shop.wap("branch", "reset", "b", "--back", "1")
    assert shop.wap("status", "b", "--json")["state"] == "ready"
    assert "has been reset" in shop.dbt("retry", branch="b", ok=False)
    shop.wap("branch", "reset", "b", "--to", "2")
    assert shop.wap("status", "b", "--json")["state"] == "rejected"
    assert "no checkpoint 9 back" in shop.wap("branch", "reset", "b", "--back", "9", code=2)

    shop.wap("branch", "reset", "b", "--to", "1")
    shop.wap("publish", "b")
    assert shop.ids("a.orders") == [1]


@pytest.fixture
def changed(shop):
    def rows(values):
        return model(f"select * from values {values} as t(id, name, tags)", materialized="table", unique_key="id")

    shop.write({"models/people.sql": rows("(1, 'Ann', map('a', 1)), (2, 'Bo', map('a', 1)), (3, null, map('b', 2))")})
    shop.dbt("build")
    shop.write(
        {
            "models/people.sql": rows("(1, 'Ann', map('a', 1)), (3, 'a|<b>', map('b', 2)), (4, 'Di', null)").replace(
                "select *", "select *, 0 as age"
            )
        }
    )
    shop.dbt("build", branch="b")
    return shop


def test_diff_counts_rows_by_key_and_by_column_on_a_branch_and_between_publications(changed):
    (staged,) = changed.wap("diff", "b", "--rows", "--json")["relations"]
    changed.wap("publish", "b")

    assert changed.wap("diff", "1..2", "--rows", "--json")["relations"] == [staged]
    assert [(each["name"], each["change"]) for each in staged["columns"]] == [("age", "added")]
    rows = staged["rows"]
    assert (rows["added"], rows["removed"], rows["changed"], rows["changed_by_column"]) == (1, 1, 1, {"name": 1})
    assert rows["changed_sample"] == [{"key": {"id": 3}, "before": {"name": None}, "after": {"name": "a|<b>"}}]
    assert ([each["id"] for each in rows["added_sample"]], [each["id"] for each in rows["removed_sample"]]) == (
        [4],
        [2],
    )


def test_diff_as_markdown_keeps_data_as_text_and_a_key_that_repeats_falls_back(changed):
    assert "| 3 | name | NULL | a\\|&lt;b&gt; |" in changed.wap("diff", "b", "--rows", "--format", "markdown")
    assert "tags is not unique" in changed.wap("diff", "b", "--rows", "--key", "tags")
    assert "Did you mean `name`?" in changed.wap("diff", "b", "--rows", "--key", "nam", code=2)


def test_the_log_has_failed_runs_too_and_history_says_what_a_version_was_built_from(shop):
    shop.write({**ORDERS, "models/totals.sql": table("select count(*) as id from {{ ref('orders') }}")})
    shop.dbt("build", ids=[1])
    shop.dbt("build", ok=False, ids=[None])

    failed, published = shop.wap("log", "--json")

    assert (failed["state"], failed["summary"], published["id"]) == ("rejected", "dbt build: 1 test failed", "1")
    assert published["invocation_id"] and failed["invocation_id"] != published["invocation_id"]
    assert [each["result"] for each in shop.wap("show", failed["id"], "--json")["tests"]] == ["fail"]
    (entry,) = shop.wap("history", "totals", "--json")
    assert entry["snapshot_id"] == str(shop.table("a.totals").current_snapshot().snapshot_id)
    assert list(entry["inputs"]) == ["model.shop.orders"]
    for arguments in (["log"], ["show", "1"], ["show", failed["id"]], ["history", "a.totals"]):
        assert "build_" in shop.wap(*arguments)


def test_undo_is_refused_if_it_would_break_a_view_or_the_snapshot_has_expired(shop):
    shop.write({"models/orders.sql": table("select 1 as id")})
    shop.dbt("build")
    shop.write({"models/orders.sql": table("select 2 as id, 'x' as note")})
    shop.dbt("build")
    shop.write({"models/notes.sql": "select note from {{ ref('orders') }}"})
    shop.dbt("build", "--select", "notes")
    assert "the view a.notes" in shop.wap("undo", "2", "--yes", code=1)

    shop.wap("undo", "3", "--yes")
    shop.wap("sql", "-t", "direct", "call lake.system.expire_snapshots('a.orders', timestamp '2999-01-01')")
    assert "a.orders: its earlier snapshot" in shop.wap("undo", "2", "--yes", code=1)
    assert shop.rows("a.orders") == [(2, "x")]


def test_compaction_on_main_does_not_stand_in_the_way_of_an_undo(shop):
    shop.write(ORDERS)
    for value in (1, 2):
        shop.dbt("build", ids=[value])
    shop.wap(
        "sql", "-t", "direct", "call lake.system.rewrite_data_files('a.orders', options => map('rewrite-all', 'true'))"
    )
    shop.wap("undo", "--yes")
    assert shop.ids("a.orders") == [1]


def test_gc_deletes_every_file_of_a_rejected_build_and_no_other(shop):
    merged = model(TABLE.split("\n")[1], materialized="incremental", unique_key="id")
    shop.write({**ORDERS, "models/merged.sql": merged, "models/replaced.sql": TABLE})
    shop.dbt("build", ids=[1, 2])
    before = shop.files()
    shop.write({"models/new.sql": TABLE, "models/view.sql": "select 1 as id"})
    shop.dbt("build", ok=False, ids=[2, None])

    shop.wap("gc", "--older-than", "0s", "--yes")

    assert shop.files() == before
