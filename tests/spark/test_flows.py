"""Flows of several commands: no rejected row reaches main, and no good row is lost."""

import shutil

import pytest

from tests.support.flows import APPEND, NEW, SALES, follow, load, priced, properties
from tests.support.models import APPENDED, TABLE, checks, model, table

HEALTHY = " where assert_true({{ env_var('HEALTHY', 'true') }}) is null"
BROKEN = {"HEALTHY": "false"}
GOOD, BAD, FIXED = [(1, 10, 1)], [(1, 10, 1), (2, None, 2)], [(1, 10, 1), (2, 20, 2)]


def test_what_a_hook_used_up_is_held_back_and_rolled_back_with_its_model(shop):
    orders = model(SALES, **APPEND, post_hook="delete from {{ source('raw', 'sales') }}")
    facts = "select * from {{ source('raw', 'events') }} where id > (select max(id) from {{ source('raw', 'mark') }})"
    shop.configure(**{"on-run-end": "update raw.mark set id = (select max(id) from raw.events)"})
    sources = [{"name": each} for each in ("sales", "events", "mark")]
    shop.write({"models/orders.sql": orders, "models/facts.sql": model(facts, **APPEND), "models/other.sql": TABLE})
    shop.write(properties(priced("orders"), priced("facts"), sources=sources))
    for name, rows in (("sales", BAD), ("events", BAD), ("mark", [(0, 0, 0)])):
        load(shop, f"raw.{name}", rows)
    shop.dbt("run")
    shop.dbt("test", ok=False)

    held = shop.wap("publish", "--passing", "--json")["held_back"]
    assert list(held) == ["a.facts", "a.orders", "raw.mark", "raw.sales"]

    load(shop, "raw.events", FIXED)
    shop.write({"models/orders.sql": orders.replace("select *", "select id, coalesce(price, 20) as price, batch")})
    follow(shop, "Mend")
    assert shop.rows("a.orders") == shop.rows("a.facts") == FIXED
    assert (shop.rows("raw.sales"), shop.ids("raw.mark")) == ([], [2])


def test_rows_that_only_a_staged_table_holds_outlive_the_rollback_of_what_was_built_from_it(shop):
    orders = model("select * from {{ ref('stg') }}", **APPEND)
    shop.write({"models/stg.sql": table(SALES, post_hook="delete from raw.sales"), "models/orders.sql": orders})
    shop.write(properties(priced("orders")))
    load(shop, "raw.sales", BAD)
    shop.dbt("run")
    shop.dbt("test", ok=False)
    shop.write({"models/orders.sql": orders.replace("select *", "select id, coalesce(price, 20) as price, batch")})
    follow(shop, "Mend")
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


@pytest.mark.parametrize("fault", ["nope", "nullif(price, 20)"])
def test_a_table_that_emptied_its_source_gets_those_rows_again_until_its_reader_has_them(shop, fault):
    orders = model("select * from {{ ref('stg') }}", **APPEND)
    shop.write({"models/stg.sql": table(SALES, post_hook="delete from raw.sales"), "models/orders.sql": orders})
    shop.write(properties(priced("orders")))
    shop.profile(branch="tasks")
    load(shop, "raw.sales", FIXED)
    for text in (orders.replace("select *", f"select id, {fault} as price, batch"), orders):
        shop.write({"models/orders.sql": text})
        shop.dbt("build", "-s", "stg")
        shop.dbt("build", "-s", "orders", ok=text == orders)
    shop.wap("publish")
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


def test_a_model_is_not_built_from_mains_version_of_a_table_that_goes_back_with_it(shop):
    orders = model(
        "select id, coalesce(price, {{ var('usual', 'null') }}) price, batch from {{ ref('stg') }}", **APPEND
    )
    shop.write({"models/stg.sql": table(SALES, post_hook="delete from raw.sales"), "models/orders.sql": orders})
    shop.write(properties(priced("orders")))
    load(shop, "raw.sales", GOOD)
    shop.dbt("build")
    shop.profile(branch="tasks")
    load(shop, "raw.sales", BAD[1:])
    shop.dbt("run")
    shop.dbt("run", "-s", "stg")
    shop.dbt("test", ok=False)
    assert "load its older rows again. Select stg too." in shop.dbt("run", "-s", "orders", usual=20, ok=False)
    shop.dbt("build", usual=20)
    shop.wap("publish")
    assert shop.rows("a.orders") == FIXED


@pytest.mark.parametrize("route", ["advice", "take up"])
def test_a_hook_may_not_delete_rows_that_arrived_after_the_model_loaded_its_source(shop, route):
    total = table("select count(*) n from {{ ref('orders') }}" + HEALTHY, post_hook=f"delete {SALES[9:]}")
    shop.write({"models/orders.sql": model(SALES, **APPEND), "models/total.sql": total, **properties(priced("orders"))})
    load(shop, "raw.sales", GOOD)
    shop.dbt("run", *["-s", "orders"] * (route == "take up"), env=BROKEN, ok=route == "take up")
    load(shop, "raw.sales", FIXED)
    last = follow(shop, "Mend", ok=None) if route == "advice" else shop.dbt("build", "-s", "total", ok=False)
    assert "a.orders: its source got new rows after it was built" in last and shop.rows("raw.sales") == FIXED
    follow(shop, "Mend")
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


def test_a_build_does_not_take_up_an_emptied_source_without_the_rows_that_it_held(shop):
    orders = model("select * from {{ ref('stg') }}", **APPEND)
    shop.write({"models/stg.sql": table(SALES, post_hook="delete from raw.sales"), "models/orders.sql": orders})
    shop.write(properties(priced("orders")))
    load(shop, "raw.sales", FIXED)
    shop.dbt("run")
    assert "Started from main's" in shop.dbt("build")
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


CLEAR = {"macros/clear.sql": "{% macro clear() %}{% do run_query('delete from raw.sales') %}{% endmacro %}"}


def test_a_build_is_refused_when_the_emptying_of_its_source_was_never_published(shop):
    shop.write({"models/orders.sql": model(SALES, **APPEND), **CLEAR, **properties(priced("orders"))})
    load(shop, "raw.sales", GOOD)
    shop.dbt("build")
    shop.dbt("run-operation", "clear")
    load(shop, "raw.sales", FIXED)
    assert "deleted rows of raw.sales on branch staging_" in shop.dbt("build", ok=False)

    load(shop, "raw.sales", FIXED[1:])
    shop.wap("branch", "drop", "staging", "--yes")
    for command in (["build"], ["run-operation", "clear"], ["test"]):
        shop.dbt(*command)
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


def test_a_rolled_back_model_gets_its_input_back_though_that_was_emptied_again(shop):
    loaders = {f"models/{name}.sql": model(SALES, **APPEND) for name in ("orders", "copy")}
    shop.write({**loaders, **CLEAR, **properties(priced("orders"))})
    load(shop, "raw.sales", BAD)
    shop.dbt("run", branch="task")
    shop.dbt("run-operation", "clear", branch="task")
    shop.dbt("test", branch="task", ok=False)
    load(shop, "raw.sales", FIXED)
    for command in (["run", "-s", "orders"], ["run-operation", "clear"], ["run", "-s", "copy"]):
        shop.dbt(*command, branch="task")
    assert "a.orders: rolled back along with another step" in shop.wap("publish", "task", code=1)

    shop.dbt("build", "-s", "orders", branch="task")
    shop.wap("publish", "task")
    assert shop.rows("a.orders") == shop.rows("a.copy") == FIXED


@pytest.mark.parametrize("mover", ["hook", "macro"])
def test_rows_that_were_moved_to_a_work_table_outlive_the_rollback_of_their_model(shop, mover):
    move = "insert overwrite raw.sales select * from raw.landing; delete from raw.landing"
    if mover == "hook":
        shop.configure(**{"on-run-start": move})
    orders = model(SALES, **APPEND)
    shop.write({"macros/move.sql": f"{{% macro move() %}}{{% do run_query('{move}') %}}{{% endmacro %}}"})
    shop.write(properties(priced("orders")))
    load(shop, "raw.landing", BAD)
    load(shop, "raw.sales", [])
    for text in (orders, orders.replace("select *", "select id, coalesce(price, 20) as price, batch")):
        shop.write({"models/orders.sql": text})
        if mover == "macro":
            shop.dbt("run-operation", "move")
        shop.dbt("run")
        shop.dbt("test", ok=text != orders)
    assert (shop.rows("a.orders"), shop.rows("raw.landing")) == (FIXED, [])


def test_a_backfill_keeps_its_earlier_days_when_one_fails_and_says_which_run_a_rejection_discards(shop):
    shop.profile(branch="backfill")
    shop.write({"models/daily.sql": APPENDED + HEALTHY, "models/schema.yml": checks("daily", tests=["unique"])})
    shop.dbt("build", ids=[1])
    shop.dbt("build", ids=[1], ok=False)
    assert "back to what run r1 left, which discards the work of run r2" in shop.dbt("run", ids=[2])
    shop.dbt("run", ids=[3], env=BROKEN, ok=False)
    assert "Rolling back" not in shop.dbt("build", ids=[3])
    shop.wap("publish")
    assert shop.ids("a.daily") == [1, 2, 3]


def test_rejected_rows_leave_by_every_path_that_they_took(shop):
    def declare(*allowed):
        edited = priced("edited", {"accepted_values": {"arguments": {"values": list(allowed), "quote": False}}})
        shop.write(properties(*map(priced, ("inlined", "unselected", "copied", "exported", "typed")), edited))

    def copy(source, target):
        return f"insert into {target} select * from {source} where id not in (select id from {target})"

    create = "create table if not exists a.export (id bigint, price bigint, batch bigint)"
    kinds = {"inlined": "ephemeral", "unselected": "view", "edited": "table", "exported": "table", "typed": "table"}
    shop.write({f"models/{name}.sql": model(SALES, materialized=kind) for name, kind in kinds.items()})
    for name in ("inlined", "unselected", "edited"):
        shop.write({f"models/{name}_facts.sql": model(f"select * from {{{{ ref('{name}') }}}}{NEW}", **APPEND)})
    shop.write(
        {
            "models/archive.sql": model(f"{SALES} where false", **APPEND),
            "models/copied.sql": table(
                f"-- {{{{ ref('archive') }}}}\n{SALES}", post_hook=copy("{{ this }}", "a.archive")
            ),
            "models/shown.sql": model(
                "select * from {{ ref('exported') }}", post_hook=[create, copy("{{ this }}", "a.export")]
            ),
            # Neither dbt's graph nor the text of the statement names what this reads.
            "models/late.sql": table("select 1 as id -- {{ ref('typed') }}\n"),
            "models/typed_facts.sql": model(
                "-- {{ ref('late') }}\nselect * from identifier('a.ty' || 'ped')" + NEW, **APPEND
            ),
        }
    )
    declare(10)
    load(shop, "raw.sales", GOOD)
    shop.dbt("run")
    shop.dbt("test")
    load(shop, "raw.sales", [*BAD, (3, -1, 2)])
    shop.dbt("run", "--exclude", "unselected")
    shop.dbt("test", ok=False)

    load(shop, "raw.sales", FIXED)
    declare(10, 20)
    shop.dbt("run", "--exclude", "unselected")
    shop.dbt("test")

    for name in ("inlined_facts", "unselected_facts", "edited_facts", "typed_facts", "archive", "export"):
        assert shop.rows(f"a.{name}") == FIXED, name


@pytest.fixture
def staged_view(shop):
    shop.write({"models/stg.sql": SALES, "models/mart.sql": table("select * from {{ ref('stg') }}" + HEALTHY)})
    shop.write(properties(priced("stg")))
    load(shop, "raw.sales", GOOD)
    return shop


def test_the_tasks_of_a_branch_read_one_version_of_a_source_until_a_model_runs_again(staged_view):
    shop = staged_view
    shop.profile(branch="airflow/1")
    shop.dbt("build", "-s", "stg")
    load(shop, "raw.sales", BAD)
    assert "Kept reading raw.sales as this run first did" in shop.dbt("run", "-s", "mart")
    assert shop.sql("select * from a.mart", "airflow/1") == GOOD

    assert "Moved on to main's newer raw.sales" in shop.dbt("run", "-s", "mart")
    assert "not_null_stg_price: fail" in shop.wap("publish", code=1)
    assert shop.wap("failures", "not_null_stg_price", "--json")["rows"] == [[2, None, 2]]
    assert not shop.catalog().table_exists("a.mart")


def test_a_retry_reads_the_source_that_was_tested(staged_view):
    staged_view.dbt("build", env=BROKEN, ok=False)
    load(staged_view, "raw.sales", BAD)
    staged_view.dbt("retry")
    assert staged_view.rows("a.mart") == GOOD


def test_a_test_on_a_view_guards_the_table_behind_it_and_all_give_one_answer(shop):
    shop.write({"models/base.sql": TABLE, "models/orders.sql": "select * from {{ ref('base') }}"})
    shop.write({"models/schema.yml": checks("orders", tests=["not_null"])})
    shop.dbt("build")
    assert "not_null_orders_id: pass" in shop.dbt("build", "-s", "base", ids=[2])
    assert "not_null_orders_id: 1 row" in shop.dbt("build", "-s", "base", ids=[None], ok=False)

    assert "1 test awaited" in shop.dbt("run", "-s", "base", ids=[None])
    assert shop.wap("status", "--json")["state"] == "awaiting"
    assert "1 test failed" in shop.wap("publish", code=1)
    assert shop.ids("a.base") == [2]


@pytest.mark.parametrize("first", [10, None])
def test_a_replaced_version_is_tested_if_its_rows_live_on(shop, first):
    shop.configure(**{"on-run-start": "set my.least = 1"})
    shop.write(
        {
            "models/orders.sql": table(SALES),
            "models/facts.sql": model("select * from {{ ref('orders') }}" + NEW, **APPEND),
        }
    )
    shop.write(
        {"tests/priced.sql": "select * from {{ ref('orders') }} where coalesce(price, 0) < ${my.least}", **properties()}
    )
    for rows in ([(1, first, 1)], [(2, 20, 2)]):
        load(shop, "raw.sales", rows)
        shop.dbt("run")

    run = shop.dbt("test", ok=bool(first))

    assert f"priced on the earlier a.orders: {'pass' if first else 'fail'}" in run
    if not first:
        assert not shop.catalog().table_exists("a.facts")
        follow(shop, "Mend")
    assert shop.rows("a.facts") == (FIXED if first else [(2, 20, 2)])


def test_a_pass_under_one_variable_does_not_count_under_another(shop):
    limit = {"wap_range": {"name": "cheap", "arguments": {"max": "{{ var('most') }}"}}}
    shop.write(
        {"models/orders.sql": table("select 500 as price"), "models/schema.yml": {"models": [priced("orders", limit)]}}
    )
    shop.configure(vars={"most": 1000})
    shop.dbt("build", branch="b")
    assert "also ran" not in shop.wap("publish", "b", "--dry-run")

    shop.configure(vars={"most": 100})
    assert "cheap: 1 row" in shop.wap("publish", "b", code=1)
    assert shop.pointers() == {}
    shop.wap("publish", "b", "--vars", "{most: 600}")
    assert shop.rows("a.orders") == [(500,)]


def test_a_pass_stands_where_the_variable_that_it_ran_with_is_not_given(shop):
    shop.write(
        {"models/orders.sql": TABLE, "tests/one.sql": "select * from {{ ref('orders') }} where id != {{ var('day') }}"}
    )
    shop.dbt("build", branch="b", day=1)
    assert "1 required test passed" in shop.wap("publish", "b")


def test_stored_failures_do_not_freeze_what_tests_see(shop):
    shop.configure(data_tests={"+store_failures": True})
    shop.write(properties(sources=[priced("one"), priced("two")]))
    for one, two in ((BAD, GOOD), (GOOD, BAD)):
        load(shop, "raw.one", one)
        load(shop, "raw.two", two)
        results = shop.dbt("test", ok=False).results
        assert [results[f"source_not_null_raw_{each}_price"]["failures"] for each in ("one", "two")] == [
            one == BAD,
            two == BAD,
        ]


def test_a_result_selector_goes_on_with_the_failed_build_and_another_build_says_what_it_leaves(shop):
    shop.write({"models/up.sql": TABLE, "models/down.sql": table("select * from {{ ref('up') }}" + HEALTHY)})
    shop.write({"models/side.sql": table("select * from {{ ref('up') }}")})
    shop.dbt("build", ids=[1])
    shop.dbt("build", "--exclude", "side", ids=[2], env=BROKEN, ok=False)
    state = shutil.copytree(shop.root / "target", shop.root / "state")
    (state / "manifest.json").write_bytes(shop.manifest())

    assert (
        "Started from main's a.up, and not from what is staged on build_"
        in shop.dbt("build", "-s", "side").output.splitlines()[-1]
    )
    shop.dbt("build", "-s", "result:error+", "--state", str(state))
    assert shop.ids("a.up") == shop.ids("a.down") == [2]


def test_a_build_takes_up_a_staged_seed_unless_that_is_rejected(shop):
    shop.write({"models/mart.sql": table("select * from {{ ref('rates') }}"), "seeds/rates.csv": "id,price\n1,99\n"})
    shop.write({"models/schema.yml": {**checks("mart", tests=["unique"]), "seeds": [priced("rates")]}})
    build = ("build", "--exclude", "resource_type:seed")
    shop.dbt("seed")
    shop.dbt(*build)
    assert shop.rows("a.rates") == shop.rows("a.mart") == [(1, 99)]
    assert shop.wap("status", "staging", "--json")["state"] == "empty"

    shop.write({"seeds/rates.csv": "id,price\n1,5\n2,\n"})
    shop.dbt("seed")
    shop.dbt(*build, ok=False)
    assert "Started from main's a.rates" in shop.dbt(*build)
    assert shop.rows("a.rates") == shop.rows("a.mart") == [(1, 99)]


def test_a_test_on_a_source_that_a_seed_rewrites_is_run_on_the_new_rows(shop):
    source = {"name": "own", "schema": "a", "tables": [priced("rates")]}
    shop.write({"seeds/rates.csv": "id,price\n1,10\n", "models/schema.yml": {"sources": [source]}})
    shop.dbt("build", "-s", "rates")
    shop.write({"seeds/rates.csv": "id,price\n1,20\n"})
    shop.dbt("build", "--threads", "2")
    shop.write({"seeds/rates.csv": "id,price\n1,30\n2,\n"})
    shop.dbt("build", "-s", "rates", ok=False)
    assert shop.rows("a.rates") == [(1, 20)]


def test_a_schedule_fails_in_its_second_round_if_someone_left_the_staging_branch_manual(shop):
    shop.write(
        {"models/orders.sql": TABLE, "models/other.sql": TABLE, "models/schema.yml": checks("orders", tests=["unique"])}
    )
    shop.dbt("run", "-s", "other", env={"DBT_WAP_PUBLISH": "manual"})
    for is_first in (True, False):
        shop.dbt("run", "-s", "orders")
        run = shop.dbt("test", ok=is_first)
    assert "Someone opened the staging branch for publishing by hand" in run


def test_the_advice_works_when_a_source_has_expired_or_staged_files_are_gone(shop):
    shop.write(
        {"models/facts.sql": model(SALES + NEW, **APPEND), **properties(priced("facts"), sources=[priced("sales")])}
    )
    load(shop, "raw.sales", GOOD)
    shop.dbt("run")
    load(shop, "raw.sales", FIXED)
    shop.wap("sql", "-t", "direct", "call lake.system.expire_snapshots('raw.sales', timestamp '2999-01-01')")
    assert "That version of raw.sales can no longer be read" in shop.dbt("test", ok=False)
    follow(shop, "Mend")
    assert shop.rows("a.facts") == FIXED

    before = shop.files()
    load(shop, "raw.sales", [(3, 30, 3)])
    shop.dbt("run")
    for path in shop.files().keys() - before.keys():
        if "facts" in path.parts:
            path.unlink()
    assert "its staged files are gone" in shop.wap("status")
    follow(shop, "Mend")
    assert shop.ids("a.facts") == [1, 2, 3]


def test_a_source_without_versions_holds_its_rejected_rows_until_its_test_passes(shop):
    shop.profile(unbranched=["raw"], branch="b")
    shop.write({"models/facts.sql": model(SALES + NEW, **APPEND), **properties(sources=[priced("sales")])})
    load(shop, "raw.sales", BAD)
    shop.dbt("test", ok=False)
    shop.dbt("run")
    load(shop, "raw.sales", FIXED)
    assert "a.facts: built from rows of raw.sales" in shop.dbt("test", ok=False)
    follow(shop, "Mend")
    shop.wap("publish")
    assert shop.rows("a.facts") == FIXED


def test_the_advice_for_a_source_without_versions_tests_it_before_it_rebuilds(shop):
    shop.profile(unbranched=["raw"])
    shop.write({"models/fct.sql": model(SALES + NEW, **APPEND)})
    shop.write(properties(priced("fct", "unique"), sources=[priced("sales")]))
    load(shop, "raw.sales", BAD)
    shop.dbt("run")
    shop.dbt("test", ok=False)
    load(shop, "raw.sales", FIXED)

    follow(shop, "Mend")

    assert shop.rows("a.fct") == FIXED


def test_an_empty_build_leaves_an_unbranched_schema_alone(shop):
    shop.profile(unbranched=["a_logs"])
    shop.write({"models/runs.sql": table(SALES, schema="logs"), **properties()})
    load(shop, "raw.sales", GOOD)
    shop.dbt("build")
    for branch in (None, "ci"):
        shop.dbt("build", "--empty", branch=branch)
        assert shop.rows("a_logs.runs") == GOOD


def test_a_failure_under_warn_error_can_be_waived_and_so_can_that_of_a_removed_test(shop):
    soft = {"not_null": {"config": {"severity": "warn"}}}
    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders", tests=[soft, "unique"])})
    shop.dbt("build", "--warn-error", ids=[None, 1, 1], ok=False)
    shop.wap("waive", "not_null_orders_id", "--reason", "Known")
    assert shop.dbt("retry", "--warn-error", ok=False).results["not_null_orders_id"]["status"] == "pass"
    shop.write({"models/schema.yml": checks("orders", tests=[soft])})
    assert "rejected by unique_orders_id" in shop.wap("publish", shop.last_branch(), code=1)

    shop.wap("waive", "unique_orders_id", "--reason", "It was wrong")
    shop.wap("publish", shop.last_branch())
    assert shop.ids("a.orders") == [1, 1, None]


@pytest.mark.parametrize("how", ["var", "env_var"])
def test_an_ephemeral_model_is_tested_under_the_variables_that_it_was_read_with(shop, how):
    shop.write(
        {
            "macros/last.sql": f"{{% macro last_id() %}}{{{{ {how}('UPTO', '1') }}}}{{% endmacro %}}",
            "models/recent.sql": model(
                "select * from {{ ref('base') }} where id <= {{ last_id() }} -- {{ source('raw', 'sales') }}\n",
                materialized="ephemeral",
            ),
            "models/base.sql": table(SALES),
            "models/shown.sql": model("select * from {{ ref('recent') }}", materialized="view"),
            "models/mart.sql": table("select * from {{ ref('shown') }}"),
            "models/direct.sql": table("select * from {{ ref('recent') }}"),
            **properties(priced("recent")),
        }
    )
    given = {"UPTO": "2"} if how == "var" else {"env": {"UPTO": "2"}}
    load(shop, "raw.sales", BAD)
    shop.dbt("run", **given)
    run = shop.dbt("test", ok=False)
    assert (
        "not_null_recent_price on the earlier" in run and "a.mart: built from" in run and "a.direct: built from" in run
    )
    assert not shop.relations() & {"a.mart", "a.direct"}

    load(shop, "raw.sales", FIXED)
    shop.dbt("run", **given)
    shop.dbt("test")
    assert shop.rows("a.mart") == shop.rows("a.direct") == FIXED


@pytest.mark.parametrize(("was", "now"), [("ephemeral", "view"), ("view", "ephemeral")])
def test_a_model_that_changes_its_materialization_still_answers_for_the_rows_that_it_passed_on(shop, was, now):
    staged = "select * from {{ ref('base') }}"
    shop.write({"models/base.sql": table(SALES), "models/stg.sql": model(staged, materialized=was)})
    shop.write({"models/log.sql": model("select * from {{ ref('stg') }}" + NEW, **APPEND), **properties(priced("stg"))})
    load(shop, "raw.sales", GOOD)
    shop.dbt("build")
    load(shop, "raw.sales", BAD)
    shop.dbt("run", "--select", "base", "log")
    shop.write({"models/stg.sql": model(staged + " where price is not null", materialized=now)})
    assert "(a.log is blocked), so it was set aside" in shop.dbt("run", "--select", "stg")
    shop.dbt("test")
    assert shop.rows("a.log") == GOOD


def test_a_publish_needs_no_variable_that_an_ephemeral_model_was_given_on_the_branch(shop):
    recent = model("select * from {{ ref('base') }} where id <= {{ var('upto') }}", materialized="ephemeral")
    shop.write({"models/base.sql": table(SALES), "models/recent.sql": recent, **properties(priced("recent"))})
    shop.write({"models/mart.sql": table("select * from {{ ref('recent') }}")})
    load(shop, "raw.sales", BAD)
    shop.dbt("build", branch="b", upto=1)
    shop.wap("publish", "b")
    assert shop.rows("a.mart") == GOOD


@pytest.mark.parametrize("has_hook_run", [True, False])
def test_no_hook_may_use_up_the_input_of_work_that_was_set_aside(shop, has_hook_run):
    first = model(SALES, **APPEND)
    second = (
        model(SALES, **APPEND, post_hook="delete from {{ source('raw', 'sales') }}")
        + "\n-- depends_on: {{ ref('first') }}"
    )
    broken = second.replace("select *", "select id, nullif(price, 20) as price, batch")
    tests = properties(priced("second" if has_hook_run else "first"))
    shop.write({"models/first.sql": first, "models/second.sql": broken, **tests})
    if not has_hook_run:
        load(shop, "raw.sales", [])
        shop.dbt("build")
    load(shop, "raw.sales", FIXED if has_hook_run else BAD)
    shop.dbt("run", *([] if has_hook_run else ["-s", "first"]))
    shop.dbt("test", ok=False)

    load(shop, "raw.sales", FIXED)
    shop.write({"models/second.sql": second})
    for _ in range(2):
        assert "could now be lost for good. Build first before this" in shop.dbt("run", "-s", "second", ok=False)
        shop.dbt("test", ok=False)
    follow(shop, "Mend")
    assert (shop.rows("a.first"), shop.rows("a.second"), shop.rows("raw.sales")) == (FIXED, FIXED, [])


def test_the_advice_and_the_rollback_say_that_a_macro_has_to_be_run_again(shop):
    empty = "{% macro empty() %}{% do run_query('delete from raw.sales') %}{% endmacro %}"
    shop.write({"macros/empty.sql": empty, "models/orders.sql": model(SALES, **APPEND), **properties(priced("orders"))})
    load(shop, "raw.sales", BAD)
    shop.dbt("run")
    shop.dbt("run-operation", "empty")
    assert "this rolls back a `dbt run-operation`" in shop.dbt("test", ok=False)

    load(shop, "raw.sales", FIXED)
    assert "That took back what `dbt run-operation` did to raw.sales" in shop.dbt("run")
    shop.dbt("run-operation", "empty")
    shop.dbt("test")
    assert (shop.rows("a.orders"), shop.rows("raw.sales")) == (FIXED, [])


def test_a_test_that_compares_a_table_with_its_input_is_not_run_on_the_rows_that_the_table_built_on(shop):
    totals = "select batch, sum(price) as price from {{ ref('base') }}" + NEW + " group by batch"
    agree = "select 1 where (select sum(price) from {{ ref('base') }}) <> (select sum(price) from {{ ref('totals') }})"
    shop.write({"models/base.sql": table(SALES), "models/totals.sql": model(totals, **APPEND), **properties()})
    shop.write({"tests/agree.sql": agree})
    for rows in (GOOD, FIXED):
        load(shop, "raw.sales", rows)
        shop.dbt("build")
    load(shop, "raw.sales", [*FIXED, (3, 30, 1)])  # Too late for the watermark.
    assert "agree: 1 row" in shop.dbt("build", ok=False)
    assert shop.rows("a.totals") == [(1, 10), (2, 20)]


def test_no_test_is_owed_on_an_input_that_had_yet_to_be_built(shop):
    sources = [{"name": "a", "schema": "a", "tables": [{"name": "later", **priced("later")}]}]
    first = "-- depends_on: {{ source('a', 'later') }}\nselect 1 as id, 10 as price, 1 as batch"
    shop.write({"models/first.sql": table(first), "models/later.sql": table("select * from {{ ref('first') }}")})
    shop.write({"models/sources.yml": {"sources": sources}})
    shop.dbt("run")
    shop.dbt("test")
    assert shop.rows("a.first") == shop.rows("a.later") == GOOD


def test_a_hooks_delete_waits_for_the_table_that_keeps_rows_which_its_model_has_overwritten(shop):
    overwriting = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    shop.write({"models/stg.sql": model(SALES, **overwriting, post_hook="delete from raw.sales")})
    shop.write({"models/orders.sql": model("select * from {{ ref('stg') }}", **APPEND), **properties(priced("orders"))})
    load(shop, "raw.sales", GOOD)
    for _ in range(2):
        shop.dbt("run", branch="task")
    shop.wap("publish", "task", "--passing", code=1)
    assert shop.rows("raw.sales") == GOOD

    shop.dbt("test", branch="task")
    shop.wap("publish", "task")
    assert (shop.rows("a.orders"), shop.rows("a.stg"), shop.rows("raw.sales")) == (GOOD, [], [])


ONE_BATCH = "delete from {{ this }} where batch in (select batch from raw.sales)"


@pytest.mark.parametrize(
    ("config", "waits"),
    [
        ({"incremental_strategy": "delete+insert", "unique_key": "batch"}, True),
        ({"incremental_strategy": "append", "pre_hook": f"{{% if is_incremental() %}}{ONE_BATCH}{{% endif %}}"}, True),
        ({"incremental_strategy": "append"}, False),
        pytest.param({"unique_key": "id"}, False, marks=pytest.mark.slow),
    ],
)
def test_a_hooks_delete_waits_for_a_skipped_table_unless_its_model_keeps_the_rows(shop, config, waits):
    stg = model(SALES, materialized="incremental", post_hook="delete from raw.sales", **config)
    orders = (
        "select s.* from {{ ref('stg') }} s cross join {{ ref('dim') }}"
        "{% if is_incremental() %} where s.id not in (select id from {{ this }}) {% endif %}"
    )
    dim = table("select int({{ env_var('PRICE', '1') }}) as price")
    shop.write({"models/stg.sql": stg, "models/dim.sql": dim, "models/orders.sql": model(orders, **APPEND)})
    shop.write(properties(priced("dim")))
    load(shop, "raw.sales", [(1, 10, 1)])
    shop.dbt("build")
    load(shop, "raw.sales", [(2, 20, 1)])
    shop.dbt("build", ok=False, env={"PRICE": "null"})

    shop.wap("publish", shop.wap("status", "--json")["branch"], "--passing", code=int(waits))
    assert shop.ids("raw.sales") == [2] * waits

    load(shop, "raw.sales", [*shop.rows("raw.sales"), (3, 30, 1)])
    shop.dbt("build")
    assert shop.ids("a.orders") == [1, 2, 3]
