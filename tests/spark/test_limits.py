from dbt.wap.write import execute
from tests.support.models import TABLE, checks, model, table
from tests.support.odd_names import build_with_odd_names


def test_odd_characters_stay_text(shop):
    build_with_odd_names(shop)


def test_a_name_that_no_folder_can_have_is_refused_before_anything_runs(shop):
    for alias in ("x" * 256, "../x"):
        shop.write({"models/orders.sql": table("select 1 as id", alias=alias)})
        assert "or be longer than 255 bytes, so nothing was run" in shop.dbt("build", ok=False)


def test_a_seed_past_the_limit_is_refused_without_being_read(shop):
    shop.write({"seeds/big.csv": "id\n"})
    with (shop.root / "seeds" / "big.csv").open("ab") as file:
        file.truncate(200_000_001)
    assert "larger than 200 MB" in shop.dbt("seed", ok=False)


def test_a_result_past_the_limit_is_refused(shop, monkeypatch):
    monkeypatch.setattr(execute, "MOST_ROWS", 10)
    shop.write({"models/orders.sql": "{% do run_query('select * from range(' ~ var('n') ~ ')') %}" + TABLE})
    shop.dbt("build", n=10)
    assert "more than 10 rows" in shop.dbt("build", ok=False, n=10**15)


def test_mistyped_incremental_settings_and_errors_beside_a_failed_test_are_named(shop):
    rows = model("select 1 as id", materialized="incremental", unique_key="idd", on_schema_change="sync_all_colums")
    shop.write({"models/orders.sql": rows})
    first = shop.dbt("build")
    assert "Did you mean `id`? Its next run will fail" in first and "which dbt takes for ignore" in first

    shop.write({"models/other.sql": TABLE, "models/schema.yml": checks("other")})
    second = shop.dbt("build", ok=False, ids=[None])
    assert "`unique_key` is idd" in second
    assert "Not published: 1 test failed, and 1 error" in second and "orders: ended in an error" in second
