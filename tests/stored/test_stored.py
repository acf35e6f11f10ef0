"""What each released format stored still opens, whole."""

from pathlib import Path

import pytest

from dbt.wap.state.migrations import FORMAT
from tests.support.stored import unpacked


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request):
    with unpacked(f"format-{request.param}") as project:
        yield project


@pytest.fixture(params=range(1, FORMAT + 1))
def unfinished(request):
    with unpacked(f"unfinished-{request.param}") as project:
        yield project, request.param


def test_its_history_and_branches_are_there_and_work_goes_on(stored):
    assert len(stored.rows("analytics.sales")) == 1000
    assert [each["state"] for each in stored.wap("log", "--json")] == [
        "ready",
        "rejected",
        "published",
        "rejected",
        "published",
    ]
    assert [each["rows"] for each in stored.wap("history", "sales", "--json")] == [1000, 500]
    assert [each["rows_inserted"] for each in stored.wap("metrics", "sales", "--json")] == [500, 500, 500, 250]
    assert "not_null_sales_price: 54 rows" in stored.wap("status", "rejected")
    assert len(stored.wap("branch", "checkpoints", "waived", "--json")) == 3
    assert "rows_added is 250" in Path(stored.wap("report", "r4", "--no-profiles").strip()).read_text()

    assert "1 waived" in stored.wap("publish", "waived")
    assert len(stored.rows("analytics.sales")) == 1250
    stored.wap("gc", "--older-than", "0s", "--yes")
    for number in ("3", "2"):
        stored.wap("undo", number, "--yes")
    assert len(stored.rows("analytics.sales")) == 500


def test_work_that_was_under_way_can_be_finished(unfinished):
    shop, stored_format = unfinished
    assert "is finished" in shop.wap("publish", "journal")
    assert shop.ids("a.late") == [2]

    # Format 1 did not record what SQL a test ran, so its passes vouch for nothing.
    assert shop.wap("status", "tested", "--json")["state"] == ("awaiting" if stored_format == 1 else "ready")
    assert ("The gate also ran 1 test" in shop.wap("publish", "tested")) == (stored_format == 1)
    assert shop.ids("a.facts") == [1, 2]

    assert "1 test awaited" in shop.wap("publish", "staging", code=1)
    shop.dbt("test", "-s", "free")
    assert shop.ids("a.free") == [2]

    assert "a.bad" in shop.wap("publish", "half", "--passing", "--json", code=1)["held_back"]
    shop.dbt("build", "-s", "bad", branch="half", bad=3)
    shop.wap("publish", "half")
    assert (shop.ids("a.good"), shop.ids("a.bad")) == ([2], [3])

    # What the hook deleted comes back when its model is rolled back, also after a reset.
    shop.wap("branch", "reset", "rejected", "--back", "1")
    shop.wap("branch", "reset", "rejected", "--to", "1")
    assert list(shop.wap("publish", "rejected", "--passing", "--json", code=1)["held_back"]) == [
        "a.orders",
        "raw.landing",
    ]
    shop.dbt("build", "-s", "orders", branch="rejected", missing=3)
    shop.wap("publish", "rejected")
    assert (shop.ids("a.orders"), shop.ids("raw.landing")) == ([1, 2, 3], [])
