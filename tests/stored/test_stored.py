"""What each released format stored still opens, whole."""

from pathlib import Path

import pytest

from tests.support.stored import unpacked


@pytest.fixture(params=sorted(each.name.partition(".")[0] for each in Path(__file__).parent.glob("*.tar.xz")))
def stored(request):
    with unpacked(request.param) as project:
        yield project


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
