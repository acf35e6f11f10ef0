"""OpenLineage events of real builds."""

from tests.support.lineage import results_of, snapshots_of, tags_of
from tests.support.models import APPENDED, checks, create_outside, table

WARNS = {
    "accepted_values": {"name": "small", "arguments": {"values": [1], "quote": False}, "config": {"severity": "warn"}}
}


def snapshot(shop, name):
    return str(shop.table(name).current_snapshot().snapshot_id)


def test_lineage_follows_main_through_a_build_a_rejection_and_a_publish_by_hand(shop, receiver):
    create_outside(shop, "raw.events", 7, 8)
    shop.write(
        {
            "models/orders.sql": APPENDED,
            "models/shown.sql": "select id from {{ source('raw', 'events') }}",
            "models/copy.sql": table("select id, struct(id) as pair from {{ ref('shown') }}"),
            "models/checks.yml": checks("orders", tests=["not_null", WARNS]),
            "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": "events"}]}]},
        }
    )

    shop.dbt("build", ids=[1, 2])
    runs = receiver.endings()
    assert {name: each["eventType"] for name, each in runs.items()} == dict.fromkeys(
        ["", "a.orders", "a.shown", "a.copy"], "COMPLETE"
    )
    assert snapshots_of(runs["a.copy"]["inputs"]) == {"a.shown": None, "raw.events": snapshot(shop, "raw.events")}
    assert snapshots_of(runs["a.shown"]["inputs"]) == {"raw.events": None}
    assert snapshots_of(runs["a.copy"]["outputs"]) == {"a.copy": snapshot(shop, "a.copy")}
    assert runs["a.copy"]["outputs"][0]["facets"]["schema"]["fields"] == [
        {"name": "id", "type": "int"},
        {"name": "pair", "type": "struct", "fields": [{"name": "id", "type": "int"}]},
    ]
    assert results_of(runs["a.orders"]) == {"not_null_orders_id": ("pass", "error"), "small": ("fail", "warn")}
    (tested,) = runs[""]["inputs"]
    assertions = tested["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert snapshots_of([tested]) == {"a.orders": snapshot(shop, "a.orders")}
    assert {each["name"]: each["success"] for each in assertions} == {"not_null_orders_id": True, "small": False}
    place = runs["a.copy"]["outputs"][0]["name"]

    shop.profile(reuse=False)
    shop.dbt("build", "--select", "orders", "copy", ids=[None], branch="b", ok=False)
    (failure,) = receiver.endings().values()
    assert (failure["eventType"], failure["inputs"], failure["outputs"]) == ("FAIL", [], [])
    assert results_of(failure)["not_null_orders_id"] == ("fail", "error")
    assert "Main is unchanged" in failure["run"]["facets"]["errorMessage"]["message"]

    shop.wap("publish", "b", "--dry-run", code=1)
    assert receiver.endings() == {}
    shop.wap("publish", "b", code=1)
    assert [(each["eventType"], each["outputs"]) for each in receiver.endings().values()] == [("FAIL", [])]

    shop.wap("publish", "b", "--passing")
    runs = receiver.endings()
    assert (runs["a.orders"]["eventType"], runs["a.orders"]["outputs"]) == ("FAIL", [])
    assert snapshots_of(runs["a.copy"]["outputs"]) == {"a.copy": snapshot(shop, "a.copy")}
    assert runs["a.copy"]["outputs"][0]["name"] == place

    shop.dbt("build", "--select", "orders", ids=[1], branch="b")
    assert receiver.endings() == {}
    shop.wap("publish", "b")
    runs = receiver.endings()
    (output,) = runs["a.orders"]["outputs"]
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 1
    assert output["facets"]["dataQualityMetrics"]["rowCount"] == len(shop.ids("a.orders")) == 3
    assert results_of(runs["a.orders"]) == {"not_null_orders_id": ("pass", "error"), "small": ("fail", "warn")}
    assert (tags_of(runs[""])["publication"], tags_of(runs[""])["branch"]) == ("3", "b")

    receiver.status = 401
    run = shop.dbt("build", "--select", "copy", "--warn-error", ids=[1])
    assert "may not have been delivered (the receiver answered 401)" in run and "Published 1 relation" in run
