from dbt.wap import execution
from tests.support.models import TABLE, table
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
    monkeypatch.setattr(execution, "MOST_ROWS", 10)
    shop.write({"models/orders.sql": "{% do run_query('select * from range(' ~ var('n') ~ ')') %}" + TABLE})
    shop.dbt("build", n=10)
    assert "more than 10 rows" in shop.dbt("build", ok=False, n=10**15)
