"""Write metrics, advice, profiles, alerts and the report."""

import csv
import io
import json
import statistics
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
import pytest
import yaml

from dbt.wap.monitor import alerts
from tests.support.browser import browsing
from tests.support.models import APPENDED, TABLE, append_outside, checks, model, table, when_finished

MERGED = model(
    "select /*+ coalesce(1) */ id, {{ var('n', 0) }} as n from range({{ var('low') }}, {{ var('high') }})",
    materialized="incremental",
    unique_key="id",
)


def data_files(shop, name):
    return {task.file.file_path: task.file for task in shop.table(name).scan().plan_files()}


def test_a_merges_figures_match_the_files_that_pyiceberg_sees(shop):
    shop.write({"models/orders.sql": MERGED})
    shop.dbt("build", low=0, high=100)
    before = data_files(shop, "a.orders")

    run = shop.dbt("build", low=97, high=120, n=1)

    after, found = data_files(shop, "a.orders"), run.results["orders"]["adapter_response"]["metrics"]
    added, removed = (
        [one[path] for path in one.keys() - other.keys()] for one, other in ((after, before), (before, after))
    )
    assert [found[f"rows_{fate}"] for fate in ("inserted", "updated", "deleted", "copied")] == [20, 3, 0, 97]
    for name, files in (("added", added), ("removed", removed)):
        sizes = [len(files), sum(each.record_count for each in files), sum(each.file_size_in_bytes for each in files)]
        assert [found[f"{what}_{name}"] for what in ("files", "records", "bytes")] == sizes
    assert (found["rows"], found["share_added"], found["share_removed"]) == (120, 1, 1)
    assert found["bytes_scanned"] == found["files_scanned"] * found["bytes_removed"] > 0
    assert "orders: 20 inserted, 3 updated, 97 copied" in run
    assert "rewrote 100% of the table to change 3 rows" in run and "merge-on-read" in run


@pytest.mark.parametrize(
    ("config", "fates"),
    [
        ({}, [20, 3, 0, 97]),
        (
            {"tblproperties": {"write.merge.mode": "merge-on-read", "write.merge.distribution-mode": "range"}},
            [20, 3, 0, 0],
        ),
        ({"incremental_strategy": "delete+insert"}, [23, 0, 3, 97]),
    ],
)
def test_a_merge_into_a_sorted_table_counts_each_row_once(shop, config, fates):
    shop.configure(models={f"+{key}": value for key, value in {"sort_by": "id", **config}.items()})
    shop.write({"models/orders.sql": MERGED})
    shop.dbt("build", low=0, high=100)

    run = shop.dbt("build", low=97, high=120, n=1)

    response = run.results["orders"]["adapter_response"]
    assert [response["metrics"][f"rows_{fate}"] for fate in ("inserted", "updated", "deleted", "copied")] == fates
    assert response["rows_affected"] == sum(fates[:3]) and "sort_by" not in run


def test_advice_names_its_setting_follows_its_thresholds_and_is_no_warning(shop):
    shop.profile(advice={"small_files": 4})
    shop.write(
        {"models/orders.sql": MERGED, "models/split.sql": table("select id, id as n from range(5)", partition_by="id")}
    )
    first = shop.dbt("build", "--warn-error", low=0, high=100)
    assert "it has 5 files" in first and "partition_by" in first and "Advice for orders" not in first
    assert "replaced 60% of the table's rows" in shop.dbt("build", low=0, high=60)
    shop.profile(advice={"overwrite": 0.7})
    assert "Advice" not in shop.dbt("build", low=0, high=60)


def test_rejected_writes_are_kept_apart_from_published_ones_and_export(shop):
    shop.write({"models/orders.sql": APPENDED, "models/copy.sql": TABLE, "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1])
    shop.dbt("run", ids=[2, 2])
    shop.dbt("test", ok=False)
    shop.dbt("run", ids=[2, 3, 4])
    shop.dbt("test")

    found = shop.wap("metrics", "orders", "--json")

    assert [(each["rows_inserted"], each["rows"], each["publication"]) for each in found] == [
        (1, 1, 1),
        (2, 3, None),
        (3, 4, 2),
    ]
    exported = [row for row in csv.DictReader(io.StringIO(shop.wap("metrics", "--csv"))) if row["relation"] == "a.copy"]
    assert [(row["rows_inserted"], row["rows_deleted"]) for row in exported] == [("1", "0"), ("2", "1"), ("3", "2")]
    assert "▃▆█" in shop.wap("metrics") and "none" in shop.wap("metrics", "orders")


VALUES = [
    (number, number * number % 17 + 0.5, None if number % 5 == 0 else " " if number == 1 else "ab"[number % 2])
    for number in range(40)
]


def test_a_profile_matches_numpy_and_its_suggested_tests_pass(shop):
    listed = ", ".join(f"({key}, {score}d, {'null' if kind is None else repr(kind)})" for key, score, kind in VALUES)
    shop.write(
        {
            "models/orders.sql": table(
                f"select *, array(1) as list, 1 as `odd name` from values {listed} as t(id, score, kind)"
            )
        }
    )
    shop.dbt("build")
    ids, scores, kinds = zip(*VALUES, strict=True)

    found = shop.wap("profile", "orders", "--json")

    _, score, kind, *_ = found["columns"]
    assert (score["min"], score["max"], score["distinct"]) == (min(scores), max(scores), len(set(scores)))
    assert score["mean"] == pytest.approx(statistics.mean(scores))
    assert list(score["quantiles"].values()) == pytest.approx(
        list(numpy.quantile(scores, [0.05, 0.25, 0.5, 0.75, 0.95]))
    )
    assert (kind["nulls"], kind["completeness"]) == (8, 31 / 40)
    assert kind["frequent"] == [{"value": each, "count": kinds.count(each)} for each in ("a", "b", " ")]
    assert found["correlations"] == [
        {"columns": ["id", "score"], "pearson": pytest.approx(statistics.correlation(ids, scores))}
    ]
    assert "median" in shop.wap("profile", "a.orders")

    suggested = shop.wap("profile", "orders", "--suggest")
    assert yaml.safe_load(suggested)["models"][0]["columns"][0] == {"name": "id", "data_tests": ["not_null", "unique"]}
    shop.write({"models/schema.yml": suggested})
    assert [each["status"] for each in shop.dbt("test").results.values()] == ["pass"] * 8


@pytest.fixture
def webhook(shop):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.answers.wait(30)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.answers = [], 200, threading.Event()
        server.answers.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shop.profile(alerts={"webhook": f"http://127.0.0.1:{server.server_port}/s3cr3t-path"})
        shop.write(
            {
                "models/orders.sql": APPENDED,
                "models/other.sql": TABLE,
                "models/schema.yml": checks("orders", tests=["not_null"]),
            }
        )
        yield server
        server.answers.set()
        server.shutdown()


def test_alerts_tell_of_a_rejection_once_of_its_recovery_and_of_a_conflict(shop, webhook, monkeypatch):
    shop.dbt("build", ids=[1])
    for ids in ([None], [None, None]):
        shop.dbt("build", ok=False, ids=ids)
    shop.dbt("build", "--select", "other")
    assert [each["event"] for each in webhook.received] == ["rejected"]
    assert "not_null_orders_id: 1 row" in webhook.received[0]["text"]

    tomorrow = alerts.now_ms() + 86_400_000
    monkeypatch.setattr(alerts, "now_ms", lambda: tomorrow)
    shop.dbt("build", ok=False, ids=[None])
    for value in (2, 3):
        shop.dbt("build", ids=[value])
    shop.dbt("build", ok=False, ids=[4], on_event=when_finished("orders", lambda: append_outside(shop, "a.orders", 9)))
    assert [each["event"] for each in webhook.received] == ["rejected", "rejected", "recovered", "conflict"]


@pytest.mark.parametrize("trouble", ["fails", "hangs"])
def test_a_webhook_in_trouble_changes_no_result(shop, webhook, trouble, monkeypatch):
    monkeypatch.setattr(alerts, "_WAIT_SECONDS", 1)
    shop.dbt("build", ok=False, ids=[None])
    webhook.status = 500
    if trouble == "hangs":
        webhook.answers.clear()

    run = shop.dbt("build", "--warn-error", ids=[1])

    assert "The alert was not delivered" in run and "s3cr3t-path" not in run
    assert shop.ids("a.orders") == [1]


MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def test_the_report_shows_the_verdict_first_works_offline_and_keeps_data_as_text(shop):
    rows = model(
        f"select id, if(id < 2, null, 1) as price, '{MARKUP}' as note from range({{{{ var('n') }}}})",
        materialized="incremental",
        incremental_strategy="append",
    )
    tests = [
        {"wap_anomaly": {"name": "volume", "arguments": {"metric": "rows_added", "min_history": 2}}},
        {
            "wap_pattern": {
                "name": "plain",
                "arguments": {"column_name": "note", "pattern": "[a-z]*"},
                "config": {"severity": "warn"},
            }
        },
        {
            "not_null": {
                "arguments": {"column_name": "price"},
                "config": {"meta": {"quarantine": {"max_fraction": 0.5}}},
            }
        },
    ]
    shop.profile(advice={"small_files": 1})
    shop.write({"models/orders.sql": rows, "models/schema.yml": {"models": [{"name": "orders", "data_tests": tests}]}})
    for size in (102, 102, 12):
        shop.dbt("build", ok=size > 100, n=size)
    assert "onerror" not in (shop.root / shop.wap("report").strip()).read_text()
    path = shop.root / shop.wap("report", "--samples", "2").strip()

    with browsing(path) as page:
        assert page.inner_text("body").startswith("Not published: 1 test failed")
        assert "rows_added is 10, and 95 to 105 is expected" in page.inner_text("header")
        assert page.locator("h2").all_inner_texts() == [
            "Failing rows",
            "Lineage",
            "Tests",
            "Changes against main",
            "Recent runs",
            "Quarantine",
            "Advice",
            "Metrics",
            "Profiles",
        ]
        assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 2
        assert page.eval_on_selector_all("img", "images => images.map(each => each.naturalWidth > 0)") == [True, True]
        assert "dbt build" in page.locator("header code").all_inner_texts()
        assert page.locator("#lineage g[data-state=rejected] title").text_content() == "orders"
        assert page.locator("#runs td:nth-child(2)").all_inner_texts() == [
            "rejected: 1 test failed",
            *["published"] * 2,
        ]
