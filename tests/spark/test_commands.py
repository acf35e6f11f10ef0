"""What each dbt command works on, and what it does at its end."""

import pytest

from tests.support.models import APPENDED, ROWS, TABLE, append_outside, checks, create_outside, model, table

SOURCE = {
    "sources": [
        {"name": "raw", "tables": [{"name": "events", "columns": [{"name": "id", "data_tests": ["not_null"]}]}]}
    ]
}


@pytest.fixture
def orders(shop):
    shop.write({"models/orders.sql": APPENDED, "models/schema.yml": checks("orders")})
    return shop


def test_seed_run_test_is_one_transaction(shop):
    shop.write(
        {
            "seeds/s.csv": "id\n1\n",
            "models/m.sql": table("select * from {{ ref('s') }}"),
            "models/schema.yml": checks("m"),
        }
    )
    assert "Staged, not published yet: 2 tests awaited" in shop.dbt("seed")
    shop.dbt("run")
    assert "Test:   dbt test --select not_null_m_id" in shop.dbt("test", "-s", "unique_m_id")
    assert shop.pointers() == {}
    assert "Published 2 relations" in shop.dbt("test", "-s", "not_null_m_id")
    assert shop.ids("a.m") == shop.ids("a.s") == [1]


def test_run_publishes_at_once_when_no_test_is_downstream(shop):
    shop.write({"models/orders.sql": TABLE})
    assert "no test was required" in shop.dbt("run")
    assert shop.ids("a.orders") == [1]


def test_rejected_rows_do_not_linger_in_an_incremental_table(orders):
    orders.dbt("build", ids=[1])
    orders.dbt("run", ids=[2, None])
    assert "Fix:     dbt run --select orders && dbt test" in orders.dbt("test", ok=False)

    assert "back to main's version, which discards the work of run r2" in orders.dbt("run", ids=[2])
    orders.dbt("run", ids=[3])
    orders.dbt("test")

    assert orders.ids("a.orders") == [1, 2, 3]


def test_rejected_rows_do_not_linger_in_a_table_that_a_hook_filled(shop):
    hooks = ["create table if not exists a.archive (id int)", "insert into a.archive select * from {{ this }}"]
    shop.write({"models/orders.sql": table(ROWS, post_hook=hooks), "models/schema.yml": checks("orders")})
    shop.dbt("build", branch="b", ids=[None], ok=False)
    shop.dbt("build", branch="b", ids=[1])
    shop.wap("publish", "b")
    assert shop.ids("a.archive") == [1]


def test_a_passing_part_of_the_tests_fails_while_blocked_work_holds_the_gate(orders):
    orders.dbt("run", ids=[None])
    orders.dbt("test", ok=False)
    assert "a.orders: rejected by not_null_orders_id" in orders.dbt("test", "-s", "unique_orders_id", ok=False)


def test_blocked_work_outside_the_selection_is_set_aside_and_a_test_of_it_says_so(orders):
    orders.write({"models/other.sql": TABLE})
    orders.dbt("build", ids=[1])
    orders.dbt("run", "-s", "orders", ids=[None])
    orders.dbt("test", ok=False)

    assert "set aside as branch aside_" in orders.dbt("run", "-s", "other", ids=[5])

    assert (orders.ids("a.orders"), orders.ids("a.other")) == ([1], [5])
    assert "a.orders was set aside" in orders.dbt("test", ok=False)
    (aside,) = (each["branch"] for each in orders.wap("branches", "--json") if each["kind"] == "aside")
    assert orders.sql("select * from a.orders", aside) == [(1,), (None,)]


def test_a_schedule_that_never_runs_all_its_tests_fails_in_its_second_round(orders):
    orders.dbt("run", ids=[1])
    orders.dbt("test", "-s", "unique_orders_id")
    orders.dbt("run", ids=[2])
    assert "its schedule never publishes" in orders.dbt("test", "-s", "unique_orders_id", ok=False)
    orders.dbt("test")
    assert orders.ids("a.orders") == [1, 2]


def test_retry_finishes_a_build_on_its_branch_without_building_anything_twice(orders):
    orders.write({"models/report.sql": table("select nope from {{ ref('orders') }}")})
    failed = orders.dbt("build", ok=False)
    assert "Retry:  dbt retry" in failed and orders.pointers() == {}
    orders.write({"models/report.sql": table("select id from {{ ref('orders') }}")})

    retried = orders.dbt("retry")

    assert (
        retried.results["report"]["adapter_response"]["branch"]
        == failed.results["orders"]["adapter_response"]["branch"]
    )
    assert orders.ids("a.orders") == orders.ids("a.report") == [1]
    assert orders.wap("branches", "--json") == []


def test_a_green_retry_after_a_failed_hook_publishes_nothing(orders):
    orders.configure(**{"on-run-end": "select raise_error('audit says no')"})
    orders.dbt("build", ok=False)
    assert "dbt build: had a hook fail" in orders.dbt("retry", ok=False)
    assert orders.pointers() == {}


def test_retry_of_a_dropped_branch_is_refused(shop):
    shop.write({"models/good.sql": TABLE, "models/bad.sql": table("select nope")})
    shop.dbt("build", ok=False)
    shop.wap("branch", "drop", shop.last_branch(), "--yes")
    shop.write({"models/bad.sql": TABLE})
    assert "which was dropped" in shop.dbt("retry", ok=False)
    assert shop.pointers() == {}


def test_a_test_that_selects_nothing_publishes_nothing(shop):
    shop.write(
        {"seeds/s.csv": "id\n1\n", "models/m.sql": "select * from {{ ref('s') }}", "models/schema.yml": checks("m")}
    )
    shop.dbt("seed")
    shop.dbt("test", "-s", "tag:none")
    assert shop.pointers() == {}


def test_run_operation_is_staged_until_the_tests_of_what_it_changed_pass(orders):
    macros = """
        {% macro add(id) %}{% do run_query('insert into a.orders values (' ~ id ~ ')') %}{% endmacro %}
        {% macro half() %}{% do add(9) %}{% do run_query('select nope') %}{% endmacro %}
    """
    orders.write({"macros/m.sql": macros})
    orders.dbt("build")
    orders.dbt("run-operation", "add", "--args", "id: 2")
    assert orders.ids("a.orders") == [1]
    orders.dbt("test")
    assert orders.ids("a.orders") == [1, 2]

    orders.dbt("run-operation", "half", ok=False)
    assert "failed after it had written" in orders.dbt("test", ok=False)
    assert orders.ids("a.orders") == [1, 2]


def test_manual_publishing_goes_through_the_same_gate_with_tests_as_now_defined(orders):
    assert "Publish: dbt-wap publish build_" in orders.dbt("build", env={"DBT_WAP_PUBLISH": "manual"})
    branch = orders.last_branch()
    assert orders.pointers() == {}
    edited = {"not_null": {"config": {"where": "id > 0"}}}
    orders.write({"models/schema.yml": checks("orders", tests=["unique", edited])})

    assert "The gate also ran 1 test:\n  not_null_orders_id: pass" in orders.wap("publish", branch)
    assert orders.ids("a.orders") == [1]


def test_a_named_branch_with_auto_publishes_and_goes_on_from_what_it_published(orders):
    orders.profile(branch="nightly", publish="auto")
    orders.dbt("build", ids=[1])
    orders.dbt("build", ids=[2])
    assert orders.ids("a.orders") == [1, 2]
    assert orders.wap("status", "--json")["state"] == "empty"


def test_wap_false_writes_straight_to_main(orders):
    orders.profile(wap=False)
    assert "without an audit" in orders.dbt("build", ids=[None], ok=False)
    assert orders.ids("a.orders") == [None]


def test_build_needs_every_test_unless_require_tests_is_selected(orders):
    assert "1 test awaited" in orders.dbt("build", "--exclude", "unique_orders_id", ok=False)
    orders.profile(require_tests="selected")
    orders.dbt("build", "--exclude", "unique_orders_id", ids=[1, 1])
    assert orders.ids("a.orders") == [1, 1]


def test_a_warning_publishes_unless_warnings_are_errors(orders):
    orders.write({"models/schema.yml": checks("orders", tests=[{"not_null": {"config": {"severity": "warn"}}}])})
    orders.dbt("build", "--warn-error", ids=[None], ok=False)
    assert orders.pointers() == {}
    orders.dbt("build", ids=[None])
    assert orders.ids("a.orders") == [None]


def test_show_reads_the_staging_branch_and_build_warns_that_it_leaves_it_aside(orders):
    orders.dbt("run", ids=[41])
    shown = orders.dbt("show", "--inline", "select id + 1 as x from {{ ref('orders') }}")
    assert "42" in shown and "Read branch staging_" in shown
    assert "Started from main's a.orders, and not from what is staged on staging_" in orders.dbt("build", ids=[1])
    assert orders.ids("a.orders") == [1]


def test_show_says_so_if_its_statement_wrote(orders):
    orders.dbt("build", ids=[1])
    shown = orders.dbt("show", "--inline", "delete from {{ ref('orders') }}", "--limit", "-1")
    assert "a.orders changed on branch staging_" in shown and "Read branch" not in shown
    assert orders.ids("a.orders") == [1]


def test_with_nothing_staged_a_test_reads_main_as_it_is_now(orders):
    orders.dbt("run")
    orders.dbt("test")
    append_outside(orders, "a.orders", None)
    assert "read main's own data" in orders.dbt("test", ok=False)


def test_tests_see_the_source_that_the_models_saw_and_what_a_failed_source_fed_is_restarted(shop):
    create_outside(shop, "raw.events", 1, None)
    copied = model("select coalesce(id, 0) as id from {{ source('raw', 'events') }}", materialized="incremental")
    shop.write({"models/copy.sql": copied, "models/schema.yml": {**SOURCE, **checks("copy")}})
    shop.dbt("run")
    shop.table("raw.events").delete("id is null")

    shop.dbt("test", ok=False)

    shop.dbt("run")
    assert "not_null_raw_events_id: pass" in shop.dbt("test", "-s", "copy")
    assert shop.ids("a.copy") == [1]


def test_empty_builds_are_thrown_away_and_block_a_named_branch(orders):
    assert "throw-away branch" in orders.dbt("build", "--empty")
    assert orders.pointers() == {} and orders.wap("branches", "--json") == []

    orders.dbt("build", "--empty", branch="ci")
    assert "built with --empty or --sample" in orders.wap("publish", "ci", code=1)

    orders.dbt("build", branch="ci", ids=[2])
    orders.wap("publish", "ci")
    assert orders.ids("a.orders") == [2]


def test_unbranched_schemas_outlive_a_failed_run(orders):
    orders.profile(unbranched=["*_LOGS", "*_dbt_test__audit"])
    orders.write(
        {
            "models/runs.sql": model(
                ROWS, materialized="incremental", schema="logs", post_hook="insert into a_logs.runs values (9)"
            )
        }
    )
    for _ in range(2):
        run = orders.dbt("build", "--store-failures", ids=[None], ok=False)
    assert "Not published" in run
    assert orders.ids("a_logs.runs") == [9, 9, None, None]
    assert orders.ids("a_dbt_test__audit.not_null_orders_id") == [None]
    assert not orders.catalog().table_exists("a.orders")


def test_a_test_deferred_to_another_environment_does_not_count_for_the_staged_version(orders):
    orders.dbt("build", ids=[1])
    orders.write({"state/manifest.json": orders.manifest()})
    orders.dbt("run", "-t", "dev", ids=[None])
    run = orders.dbt("test", "-t", "dev", "--defer", "--favor-state", "--state", str(orders.root / "state"), ok=False)
    assert run.results["not_null_orders_id"]["status"] == "pass" and "not_null_orders_id: fail" in run
    assert not orders.catalog().table_exists("dev.orders")
