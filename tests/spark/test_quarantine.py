"""Rows kept and rows quarantined make up the batch."""

import pytest

from tests.support.models import model, table

ROWS = "select * from values {{ var('rows') }} as t(id, day, price)"


def quarantining(test, fraction=0.5, where=None, **arguments):
    return {
        test: {"arguments": arguments, "config": {"where": where, "meta": {"quarantine": {"max_fraction": fraction}}}}
    }


def schema(*tests, name="orders", kind="models"):
    return {kind: [{"name": name, "data_tests": list(tests)}]}


PRICED = schema(quarantining("not_null", column_name="price"))


def rows(*given):
    return ", ".join(
        f"({key}, date'2024-01-0{day}', cast({'null' if price is None else price} as int))" for key, day, price in given
    )


def kept_and_quarantined(shop):
    return shop.rows("a.orders", "id", "price"), shop.rows("a.orders__quarantine", "id", "price")


@pytest.mark.parametrize(
    ("config", "kept", "quarantined"),
    [
        ({"materialized": "table"}, [(2, 20), (5, 50)], [(6, None)]),
        ({"incremental_strategy": "append"}, [(1, 10), (2, 20), (3, 30), (5, 50)], [(2, None), (4, None), (6, None)]),
        ({"unique_key": "id"}, [(1, 10), (2, 20), (3, 30), (5, 50)], [(4, None), (6, None)]),
        (
            {"incremental_strategy": "delete+insert", "unique_key": "day"},
            [(1, 10), (2, 20), (5, 50)],
            [(4, None), (6, None)],
        ),
        (
            {"incremental_strategy": "insert_overwrite", "partition_by": "days(day)"},
            [(1, 10), (2, 20), (5, 50)],
            [(4, None), (6, None)],
        ),
    ],
)
def test_every_strategy_splits_its_batch_before_anything_downstream_reads(shop, config, kept, quarantined):
    downstream = table("select id, price from {{ ref('orders') }}")
    shop.write(
        {
            "models/orders.sql": model(ROWS, **{"materialized": "incremental", **config}),
            "models/next.sql": downstream,
            "models/schema.yml": PRICED,
        }
    )
    shop.dbt("build", rows=rows((1, 1, 10), (4, 1, None), (2, 2, None), (3, 2, 30)))

    run = shop.dbt("build", rows=rows((2, 2, 20), (5, 2, 50), (6, 2, None)))

    assert kept_and_quarantined(shop) == (kept, quarantined)
    assert shop.rows("a.next") == kept
    assert run.results["orders"]["adapter_response"]["metrics"]["rows_quarantined"] == 1
    latest = shop.wap("log", "--json")[0]["invocation_id"]
    assert (6, ["not_null_orders_price"], latest) in shop.rows(
        "a.orders__quarantine", "id", "dbt_failed_tests", "dbt_invocation_id"
    )


def test_a_microbatch_that_runs_again_replaces_its_quarantined_rows(shop):
    batches = {"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day", "begin": "2024-01-01"}
    shop.write({"models/orders.sql": model(ROWS, materialized="incremental", **batches), "models/schema.yml": PRICED})
    window = ["--event-time-end", "2024-01-03", "--event-time-start"]
    shop.dbt("build", *window, "2024-01-01", rows=rows((1, 1, 10), (4, 1, None), (2, 2, None), (3, 2, 30)))
    assert kept_and_quarantined(shop) == ([(1, 10), (3, 30)], [(2, None), (4, None)])
    shop.dbt("build", *window, "2024-01-02", rows=rows((2, 2, 20), (3, 2, None)))
    assert kept_and_quarantined(shop) == ([(1, 10), (2, 20)], [(3, None), (4, None)])


def test_each_kind_of_test_names_its_rows(shop):
    tests = [
        quarantining("unique", 1, column_name="id"),
        quarantining("accepted_values", 1, column_name="price", values=[1, 2, 3], quote=False),
        quarantining("relationships", 1, column_name="id", to="ref('known')", field="id"),
        quarantining("wap_range", 1, where="id > 5", column_name="price", max=1),
        quarantining("wap_expression", 1, expression="day < '2024-01-09'"),
    ]
    appended = model(
        "-- depends_on: {{ ref('known') }}\n" + ROWS, materialized="incremental", incremental_strategy="append"
    )
    shop.write(
        {
            "models/orders.sql": appended,
            "models/known.sql": table("select id from range(9)"),
            "models/schema.yml": schema(*tests),
        }
    )
    shop.dbt("build", rows=rows((1, 1, 1)))

    shop.dbt("build", rows=rows((1, 1, 2), (2, 1, 2), (3, 1, 1), (3, 1, 2), (4, 1, 7), (6, 1, 2), (9, 9, 1)))

    found = shop.rows("a.orders__quarantine", "id", "dbt_failed_tests")
    assert [(key, [name.partition("_orders")[0] for name in names]) for key, names in found] == [
        (1, ["unique"]),
        (3, ["unique"]),
        (3, ["unique"]),
        (4, ["accepted_values"]),
        (6, ["wap_range"]),
        (9, ["relationships", "wap_expression"]),
    ]
    assert shop.rows("a.orders", "id", "price") == [(1, 1), (2, 2)]


def test_a_batch_that_differs_each_time_that_it_is_computed_is_still_split_exactly(shop):
    random = table("select id, if(reflect('java.lang.Math', 'random') < 0.3, null, 1) as price from range(300)")
    shop.write({"models/orders.sql": random, "models/schema.yml": PRICED})
    shop.dbt("build")
    assert sorted(shop.ids("a.orders") + shop.ids("a.orders__quarantine")) == list(range(300))


def test_above_max_fraction_the_model_fails_and_a_rejected_run_leaves_nothing_in_quarantine(shop):
    appended = model(ROWS, materialized="incremental", incremental_strategy="append")
    checks = schema(
        quarantining("not_null", column_name="price"), {"wap_range": {"arguments": {"column_name": "id", "max": 9}}}
    )
    shop.write({"models/orders.sql": appended, "models/schema.yml": checks})
    assert "2 of the batch's 3 rows (66.7%) fail not_null_orders_price" in shop.dbt(
        "build", ok=False, rows=rows((1, 1, None), (2, 1, None), (3, 1, 1))
    )

    shop.dbt("run", rows=rows((1, 1, None), (99, 1, 1)))
    shop.dbt("test", ok=False, rows="")
    assert set(shop.wap("publish", "--passing", "--json", code=1)["held_back"]) == {"a.orders", "a.orders__quarantine"}
    shop.dbt("run", rows=rows((2, 1, None), (3, 1, 1)))
    shop.dbt("test", rows="")
    assert kept_and_quarantined(shop) == ([(3, 1)], [(2, None)])


@pytest.mark.parametrize("config", [{"unique_key": "id"}, {"incremental_strategy": "append"}])
def test_mended_rows_are_replayed_and_the_others_stay(shop, config):
    tests = schema(quarantining("not_null", column_name="price"), quarantining("unique", column_name="id"))
    shop.write({"models/orders.sql": model(ROWS, materialized="incremental", **config), "models/schema.yml": tests})
    shop.dbt("build", rows=rows((1, 1, 10), (2, 1, None), (3, 1, None), (4, 1, 40)))
    shop.wap("branch", "create", "mend")
    shop.wap("sql", "-b", "mend", "update a.orders__quarantine set price = 20 where id = 2")

    replay = shop.dbt("run-operation", "wap_replay", "--args", "{model: orders}", branch="mend", rows="")

    assert "Replayed 1 into orders. Still in quarantine: 1." in replay and "the same --vars again" in replay
    assert shop.wap("history", "orders") == shop.wap("history", "a.orders")

    shop.wap("publish", "mend", "--vars", "{rows: ''}", code=1)
    shop.dbt("test", branch="mend", rows="")
    shop.wap("publish", "mend", "--vars", "{rows: ''}")
    assert kept_and_quarantined(shop) == ([(1, 10), (2, 20), (4, 40)], [(3, None)])


def test_a_seed_quarantines_too(shop):
    shop.write(
        {
            "seeds/orders.csv": "id,price\n1,5\n2,\n",
            "seeds/schema.yml": schema(quarantining("not_null", column_name="price"), kind="seeds"),
        }
    )
    shop.dbt("build")
    assert kept_and_quarantined(shop) == ([(1, 5)], [(2, None)])


@pytest.mark.parametrize(
    ("test", "name", "message"),
    [
        (quarantining("wap_anomaly", metric="row_count"), "orders", "it cannot name its rows"),
        (quarantining("wap_timely", column_name="id", max_age="1h"), "orders", "it cannot name its rows"),
        (quarantining("not_null", 10, column_name="id"), "orders", "a fraction from 0 to 1"),
        (quarantining("not_null", column_name="id"), "recent", "only a table"),
        (
            quarantining("relationships", column_name="id", to="ref('recent')", field="id"),
            "orders",
            "-- depends_on: {{ ref('recent') }}",
        ),
    ],
)
def test_a_setting_that_cannot_work_stops_the_command_before_it_runs(shop, test, name, message):
    shop.write(
        {
            "models/orders.sql": table("select 1 as id"),
            "models/recent.sql": "select 1 as id",
            "models/schema.yml": schema(test, name=name),
        }
    )
    run = shop.dbt("build", ok=False)
    assert message in run and "Nothing was run" in run


def priced(shop, models):
    checks = [{"name": name, "data_tests": [quarantining("not_null", 1, column_name="price")]} for name in models]
    files = {
        f"models/{name}.sql": model(sql, materialized="incremental", **config) for name, (sql, config) in models.items()
    }
    replay = "{% macro replay() %}" + "".join(f"{{% do wap_replay('{name}') %}}" for name in models) + "{% endmacro %}"
    shop.write({**files, "models/schema.yml": {"models": checks}, "macros/replay.sql": replay})


WATERMARK = ROWS + "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}"
REPLACING = {
    "by_key": (ROWS, {"incremental_strategy": "delete+insert", "unique_key": "day"}),
    "by_day": (ROWS, {"incremental_strategy": "insert_overwrite", "partition_by": "day"}),
}


@pytest.mark.slow
def test_a_row_is_quarantined_once_and_replayed_in_place_of_the_older_one(shop):
    append = {"incremental_strategy": "append"}
    stamped = ROWS.replace("*", "*, current_timestamp() as seen")
    priced(shop, {**REPLACING, "marked": (WATERMARK, append), "daily": (stamped, append)})
    shop.dbt("build", "-s", "by_key", "by_day", rows=rows((1, 1, 10), (2, 2, 20)))
    shop.dbt("build", "-s", "marked", "daily", rows=rows((1, 1, 11), (2, 2, None)))
    shop.dbt("build", rows=rows((1, 1, 11), (2, 2, None)))
    shop.wap("branch", "create", "mend")
    shop.sql("; ".join(f"update a.{name}__quarantine set price = 21" for name in (*REPLACING, "marked")), "mend")

    shop.dbt("run-operation", "replay", branch="mend", rows="")
    shop.dbt("test", branch="mend", rows="")
    shop.wap("publish", "mend", "--vars", "{rows: ''}")

    for name in (*REPLACING, "marked"):
        assert (shop.rows(f"a.{name}", "id", "price"), shop.ids(f"a.{name}__quarantine")) == ([(1, 11), (2, 21)], [])
    assert (shop.ids("a.daily"), shop.ids("a.daily__quarantine")) == ([1, 1], [2, 2])


@pytest.mark.slow
def test_rows_that_the_first_release_quarantined_are_replayed_unless_older_ones_may_be_in_their_place(shop):
    priced(shop, REPLACING)
    shop.dbt("build", rows=rows((1, 1, 10), (2, 1, None), (3, 2, 30)))
    shop.dbt("build", rows=rows((3, 2, None), (4, 3, None)))
    shop.wap("branch", "create", "mend")
    for table_name in (f"a.{name}__quarantine" for name in REPLACING):
        shop.sql(f"alter table {table_name} drop column dbt_replaces; update {table_name} set price = 7", "mend")

    replay = shop.dbt("run-operation", "replay", branch="mend", rows="")

    for name in REPLACING:
        assert f"Replayed 2 into {name}. Still in quarantine: 1." in replay
        assert f"{name}__quarantine set dbt_replaces = ''" in replay
        assert shop.sql(f"select id, price from a.{name}", "mend") == [(1, 10), (2, 7), (3, 30), (4, 7)]
