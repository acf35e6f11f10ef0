"""No write changes a value, and SQL that other databases take either works or is told what to change."""

from decimal import Decimal

from dbt.adapters.spark_wap.jinja import merges
from tests.support.models import TABLE, checks, model, table


def later(first, second, **config):
    sql = f"{{% if is_incremental() %}}{second}{{% else %}}{first}{{% endif %}}"
    return model(sql, materialized="incremental", **config)


def value(first, second, **config):
    return later(f"select 1 as id, {first} as v", f"select 2 as id, {second} as v", **config)


def twice(shop, models, ok=True):
    shop.profile(threads=2)
    shop.write({f"models/{name}.sql": sql for name, sql in models.items()})
    shop.dbt("build")
    return shop.dbt("build", ok=ok)


def test_what_cannot_be_written_is_named_with_the_way_out(shop):
    growing = {"on_schema_change": "append_new_columns"}
    subquery = ["DBT_INTERNAL_DEST.id >= (select min(id) from range(1))"]
    cases = {
        "cut": (
            value("5", "5.75", unique_key="id", **growing),
            "Column v of lake.a.cut is int, and cannot hold the decimal(3,2) 5.75 unchanged. "
            "Round or cast it in the model, or run with --full-refresh",
        ),
        "day": (
            value("date'2024-01-01'", "timestamp'2024-01-02 13:45:00'"),
            "the timestamp 2024-01-02 13:45:00 (time zone UTC)",
        ),
        "one_key": (value("1.25", "1.251", unique_key="v"), "the decimal(4,3) 1.251"),
        "deep": (
            value("map('k', array(struct(1 as n)))", "map('k', array(struct(5000000000 as N)))"),
            "Column v.value.element.n of lake.a.deep is int, and cannot hold the bigint 5000000000",
        ),
        "map_key": (value("map(struct(1 as a), 1)", "map(struct(1 as a, 2 as b), 1)", **growing), "v.key of"),
        "struct_key": (value("struct(1 as a)", "struct(1 as a, 2 as b)", unique_key="v"), "has a new field, v.b"),
        "constant_key": (value("1", "2", unique_key="'id'"), "`unique_key` is 'id', and constant_key has no such"),
        "subquery": (value("1", "2", unique_key="id", incremental_predicates=subquery), "compare with a constant"),
        "untyped": (later("select 1 as id", "select 2 as id, null as more", **growing), "cast(null as string)"),
    }
    run = twice(shop, {name: sql for name, (sql, _) in cases.items()}, ok=False)
    messages = {name: run.results[name]["message"] for name in cases}
    assert {name: text for name, text in messages.items() if cases[name][1] not in text} == {}
    assert "append_new_columns` the column is widened" in messages["deep"] and "widened" not in messages["cut"]
    assert shop.rows("a.cut") == [(1, 5)]


def test_what_fits_is_written(shop):
    # The join leaves out the row whose key would not fit.
    joined = "select k as id from (select id / 2 as k, id from range(2, 4)) join range(3) using (id)"
    models = {
        "noise": value("cast(1 as decimal(10,2))", "0.1d + 0.2d"),
        "widened": value("1.25", "1000", on_schema_change="sync_all_columns"),
        "unwritten": value("struct(1 as a)", "struct(2 as b, 3 as A)"),
        "empty": value("struct(map('k', 1) as m, array(date'2024-01-01') as l)", "struct(map() as m, array() as l)"),
        "filtered": later("select 1 as id", joined, unique_key="id"),
        "filtered_too": later("select 1 as id", joined, unique_key="id", incremental_strategy="delete+insert"),
    }
    run = twice(shop, models)
    assert {name: shop.rows(f"a.{name}")[-1] for name in models} == {
        "noise": (2, Decimal("0.30")),
        "widened": (2, Decimal("1000.00")),
        "unwritten": (2, {"a": 3}),
        "empty": (2, {"m": [], "l": []}),
        "filtered": (1,),
        "filtered_too": (1,),
    }
    assert "lake.a.unwritten has no field v.b, so its values are not written" in run


def test_keys_may_be_expressions_null_or_random(shop):
    def pairs(key, strategy):
        rows = "select a, b, {} as n from values (1, 2), ({}) as t(a, b)"
        return later(rows.format(1, "1, 3"), rows.format(2, "2, 3"), unique_key=key, incremental_strategy=strategy)

    def uuids(strategy):
        rows = "select concat('k', id) as k, uuid() as u, {0} as n from range({0}, {0} + 2)"
        return later(rows.format(1), rows.format(2), unique_key="k", incremental_strategy=strategy)

    def nulls(strategy):
        rows = "select 1 as a, int(null) as b, {} as n"
        return later(rows.format(1), rows.format(2), unique_key=["a", "b"], incremental_strategy=strategy)

    shop.configure(flags={"enable_truthy_nulls_equals_macro": True})
    # Were it computed for each reading, Spark would look for some keys and write others.
    coin = "select id, 2 as n from range(200) where rand() < 0.5"
    models = {"coin": later("select id, 1 as n from range(200)", coin, unique_key="id", partition_by="bucket(8, id)")}
    for name, strategy in (("merge", "merge"), ("delete", "delete+insert")):
        models |= {
            f"{name}_expression": pairs("concat(a, '-', b)" if name == "delete" else '"A", string(b)', strategy),
            f"{name}_uuid": uuids(strategy),
            f"{name}_null": nulls(strategy),
        }
    twice(shop, models)

    assert shop.ids("a.coin") == list(range(200)) and set(shop.rows("a.coin", "n")) == {(1,), (2,)}
    for name in ("merge", "delete"):
        assert shop.rows(f"a.{name}_expression") == [(1, 2, 2), (1, 3, 1), (2, 3, 2)]
        assert shop.rows(f"a.{name}_uuid", "k", "n") == [("k1", 1), ("k2", 2), ("k3", 2)]
        assert len(set(shop.rows(f"a.{name}_uuid", "u"))) == 3
        assert shop.rows(f"a.{name}_null") == [(1, None, 2)]


def test_a_random_batch_is_held_back_with_the_rejected_table_that_it_read(shop):
    # By its bare name, so that only Spark can tell.
    reader = later("select 0 as id, '' as u", "select id, uuid() as u from a.orders", unique_key="id")
    models = {"orders": TABLE, "reader": reader, "other": later("select 0 as id", "select 1 as id", unique_key="id")}
    shop.write({**{f"models/{name}.sql": sql for name, sql in models.items()}, "models/schema.yml": checks("orders")})
    shop.dbt("build")
    published = set(shop.pointers())

    shop.dbt("run", "-s", "orders", branch="day", ids=[2, None])
    shop.dbt("run", "-s", "reader", "other", branch="day")
    shop.dbt("test", branch="day", ok=False)

    assert list(shop.wap("publish", "day", "--passing", "--json")["held_back"]) == ["a.orders", "a.reader"]
    assert (shop.ids("a.reader"), shop.ids("a.other"), set(shop.pointers())) == ([0], [0, 1], published)


def test_a_bounded_merge_finds_any_key(shop, monkeypatch):
    monkeypatch.setattr(merges, "LARGE_TABLE", 1)
    keys = {
        "old_dates": ["date'0000-01-01'", "date'1582-10-10'"],
        "late_dates": ["date'9999-12-31'", "date_add(date'9999-12-31', 1)"],
        "texts": ["concat('!o', chr(39), chr(92), '$', '{x}', chr(0), chr(10))", "'\\uFFFD'", "'\\U0001F600x'"],
        "bytes": ["cast(x'4dfc6c6c6572' as string)", "'M\\U0001F600'"],
        "ends": ["-9223372036854775808L", "9223372036854775807L"],
    }
    rows = "select explode(array({})) as k, {} as n"
    twice(
        shop,
        {
            name: later(*(rows.format(", ".join(each), n) for n in (0, 1)), unique_key="k")
            for name, each in keys.items()
        },
    )
    found = {name: shop.table(f"a.{name}").scan(selected_fields=["n"]).to_arrow()["n"].to_pylist() for name in keys}
    assert found == {name: [1] * len(each) for name, each in keys.items()}


def test_a_final_semicolon_and_a_fixtures_backslash_are_harmless(shop):
    contract = {"contract": {"enforced": True}, "on_schema_change": "fail"}
    contracted = {"whole": "table", "shown": "view", "growing": "incremental"}
    given = {"t": "C:\\temp's ${x}", "m": "map('k', date'2024-01-01')"}
    shop.write(
        {
            **{
                f"models/{name}.sql": model("select 1 as id; -- ;\n", materialized=kind, **contract)
                for name, kind in contracted.items()
            },
            "models/texts.sql": table("select 'x' as t, map('k', date'2020-01-01') as m"),
            "models/lengths.sql": table("select t, length(t) as n, m['k'] as day from {{ ref('texts') }};"),
            "models/schema.yml": {
                "models": [{"name": name, "columns": [{"name": "id", "data_type": "int"}]} for name in contracted],
                "unit_tests": [
                    {
                        "name": "counts",
                        "model": "lengths",
                        "given": [{"input": "ref('texts')", "rows": [given]}],
                        "expect": {"rows": [{"t": given["t"], "n": 14, "day": "2024-01-01"}]},
                    }
                ],
            },
        }
    )
    assert "PASS=6" in shop.dbt("build")
    shop.dbt("build", "-s", "growing")
    assert (shop.ids("a.whole"), shop.ids("a.growing")) == ([1], [1, 1])
