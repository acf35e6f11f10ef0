"""Each generic test, with its failures counted by hand or by `statistics`."""

import statistics

import pytest

from tests.support.models import append_outside, create_outside, model, table

PEOPLE = """
select *, current_timestamp() - interval 3 hours as seen from values
  (1, 'a', 'AB-1', 5.0, timestamp'2024-01-01 10:00', timestamp'2024-01-01 10:30', date'2024-01-01'),
  (2, ' ', 'AB-22', 10.0, timestamp'2024-01-01 10:00', timestamp'2024-01-01 11:00', date'2024-01-02'),
  (2, null, 'xAB-3', 10.5, timestamp'2024-01-01 10:00', timestamp'2024-01-01 11:01', date'2023-12-31'),
  (4, 'a', null, null, timestamp'2024-01-01 10:00', null, null),
  (5, '\\t', 'AB-5\\n', -1.0, null, null, null)
as t(id, name, code, amount, ordered, shipped, day)
"""
TOTALS = "select * from values (1, 1, 5.0), (2, 2, 20.4), (4, 1, null), (6, 1, 1.0) as t(person, n, total)"
OTHER = {"to": "ref('totals')", "group_by": {"id": "person"}}
CASES = [
    ("wap_complete", {"column_name": "name"}, 3),
    ("wap_complete", {"columns": ["id", "amount"]}, 1),
    ("wap_complete", {"column_name": "amount", "mostly": 0.8}, 0),
    ("wap_complete", {"column_name": "amount", "mostly": 0.81}, 1),
    ("wap_unique", {"columns": ["id", "ordered"]}, 2),
    ("wap_unique", {"columns": ["id", "code"]}, 0),
    ("wap_unique", {"column_name": "id", "mostly": 0.6}, 0),
    ("wap_range", {"column_name": "amount", "min": 0, "max": 10}, 2),
    ("wap_range", {"column_name": "amount", "min": -1}, 0),
    ("wap_range", {"column_name": "day", "min": "2024-01-01"}, 1),
    ("wap_pattern", {"column_name": "code", "pattern": r"[A-Z]{2}-\d+"}, 2),
    ("wap_expression", {"expression": "amount > id"}, 1),
    ("wap_expression", {"expression": "exists (select 1 from range(3) as other(n) where n = id)"}, 2),
    ("wap_expression", {"expression": "id not in (select n from range(2) as other(n))"}, 1),
    ("wap_timely", {"column_name": "seen", "max_age": "4h"}, 0),
    ("wap_timely", {"column_name": "seen", "max_age": "2 hours"}, 1),
    ("wap_timely", {"column_name": "shipped", "since": "ordered", "max_lag": "1h"}, 1),
    ("wap_reconciles", {"to": "ref('totals')"}, 1),
    ("wap_reconciles", {"to": "ref('totals')", "tolerance": 0.25}, 0),
    ("wap_reconciles", {**OTHER, "count": False, "sums": {"amount": "total"}}, 3),
    ("wap_reconciles", {**OTHER, "count": False, "sums": {"amount": "total"}, "tolerance": 0.01}, 2),
]
MISTAKES = [
    ("wap_range", {"column_name": "id"}, "needs a column, and `min` or `max`"),
    ("wap_complete", {"column_name": "id", "mostly": 95}, "`mostly` must be a number from 0 to 1"),
    ("wap_timely", {"column_name": "seen", "max_age": "soon"}, "such as 7d"),
    ("wap_anomaly", {"metric": "row_cont"}, "Did you mean `row_count`?"),
    ("wap_anomaly", {"metric": "mean"}, "needs a column"),
]


def on(name, *tests, kind="models", **config):
    listed = [
        {test: {"name": f"case_{number}", "arguments": arguments, "config": config}}
        for number, (test, arguments, *_) in enumerate(tests)
    ]
    return {kind: [{"name": name, "data_tests": listed}]}


def test_each_finds_the_rows_that_fail_it_and_may_only_warn(shop):
    shop.write(
        {
            "models/people.sql": table(PEOPLE),
            "models/totals.sql": table(TOTALS),
            "models/schema.yml": on("people", *CASES, severity="warn"),
        }
    )
    results = shop.dbt("build").results
    assert [(*case[:2], results[f"case_{number}"]["failures"]) for number, case in enumerate(CASES)] == CASES


def test_a_nan_fails_though_its_files_bounds_are_within_the_range(shop):
    cases = [
        ("wap_range", {"column_name": "k", "min": 0, "max": 5}, 1),
        ("wap_range", {"column_name": "k", "min": 0}, 0),
        ("wap_expression", {"expression": "k <= 5"}, 1),
        ("wap_expression", {"expression": "k in (select 2)"}, 1),
    ]
    rows = table("select /*+ coalesce(1) */ * from values (2d), (double('NaN')), (null) as t(k)")
    shop.write({"models/readings.sql": rows, "models/schema.yml": on("readings", *cases, severity="warn")})
    results = shop.dbt("build").results
    assert [(*case[:2], results[f"case_{number}"]["failures"]) for number, case in enumerate(cases)] == cases


def test_what_is_no_number_or_time_agrees_with_nothing(shop):
    sums = [
        ({"five": "nan"}, 1),
        ({"nan": "five"}, 1),
        ({"five": "endless", "nan": "nan", "huge": "huge", "text": "five"}, 4),
        ({"five": "five", "nothing": "nothing"}, 0),
    ]
    cases = [("wap_reconciles", {"to": "ref('odd')", "sums": each, "tolerance": 0.1}, count) for each, count in sums]
    cases.append(("wap_timely", {"column_name": "text", "since": "current_date()", "max_lag": "1h"}, 2))
    rows = table(
        "select 2.5d as five, double('NaN') as nan, double('Infinity') as endless, double(null) as nothing, "
        f"{'9' * 38}BD as huge, explode(array('5', 'n/a')) as text"
    )
    shop.write({"models/odd.sql": rows, "models/schema.yml": on("odd", *cases, severity="warn")})
    results = shop.dbt("build").results
    assert [(*case[:2], results[f"case_{number}"]["failures"]) for number, case in enumerate(cases)] == cases


@pytest.mark.parametrize(("test", "arguments", "message"), MISTAKES)
def test_a_wrong_argument_is_named(shop, test, arguments, message):
    shop.write({"models/people.sql": table(PEOPLE), "models/schema.yml": on("people", (test, arguments))})
    run = shop.dbt("build", ok=False)
    assert message in run and "case_0" in run


def test_wap_change_limits_growth_shrinkage_and_lost_columns(shop):
    rows = table("select id {{ var('more', ', 1 as note') }} from range({{ var('n') }})")
    shop.write(
        {
            "models/orders.sql": rows,
            "models/schema.yml": on("orders", ("wap_change", {"max_growth": 0.5, "max_shrink": 0.1})),
        }
    )
    shop.dbt("build", n=100)
    for variables, problem in [
        ({"n": 151}, "grew too much"),
        ({"n": 89}, "shrank too much"),
        ({"n": 100, "more": ""}, "lost the column note"),
    ]:
        shop.dbt("build", ok=False, **variables)
        assert [row[0] for row in shop.wap("failures", "case_0", "--json")["rows"]] == [problem]
    shop.dbt("build", n=90)
    shop.dbt("build", n=135)


DAYS = [[3, 5, None, 8], [1, 1, 9, 2, None, None], [4, 6, 7, 10]]
METRICS = {
    "row_count": len,
    "null_fraction": lambda day: day.count(None) / len(day),
    "distinct_count": lambda day: len(set(day) - {None}),
    "mean": lambda day: statistics.mean(filter(None, day)),
    "sum": lambda day: sum(filter(None, day)),
    "min": lambda day: min(filter(None, day)),
    "max": lambda day: max(filter(None, day)),
}


def test_each_metric_and_its_band_match_an_independent_computation(shop):
    tests = [("wap_anomaly", {"metric": metric, "column": "id", "min_history": 3, "sigmas": 1.5}) for metric in METRICS]
    rows = table("select explode(array({{ var('ids') | tojson | trim('[]') }})) as id")
    shop.write({"models/orders.sql": rows, "models/schema.yml": on("orders", *tests)})
    for day in DAYS:
        assert "is not judged yet" in shop.dbt("build", ids=day).results["case_0"]["adapter_response"]["note"]
    odd = [*range(100, 120), *[None] * 100]

    shop.dbt("build", ok=False, ids=odd)

    for number, compute in enumerate(METRICS.values()):
        history = [compute(day) for day in DAYS]
        mean, margin = statistics.mean(history), 1.5 * statistics.stdev(history)
        ((_, *found),) = shop.wap("failures", f"case_{number}", "--json")["rows"]
        assert found == pytest.approx([compute(odd), mean - margin, mean + margin])


def test_anomalies_learn_from_published_and_waived_runs_and_not_from_rejected_or_undone_ones(shop):
    rows = model("select id from range({{ var('n') }})", materialized="incremental", incremental_strategy="append")
    shop.write(
        {
            "models/orders.sql": rows,
            "models/schema.yml": on("orders", ("wap_anomaly", {"metric": "rows_added", "min_history": 2})),
        }
    )
    for size in (100, 100):
        shop.dbt("build", n=size)
    for _ in range(2):
        assert "rows_added is 50, and 95 to 105 is expected from 2 published runs" in shop.dbt("build", ok=False, n=50)

    shop.wap("waive", "case_0", "--reason", "A shop has closed")
    shop.wap("publish", shop.last_branch())
    assert "is as it was last published" in shop.dbt("test", n=50)
    assert "from 3 published runs" in shop.dbt("build", branch="b", n=50).results["case_0"]["adapter_response"]["note"]

    shop.wap("undo", "--yes")
    assert "from 2 published runs" in shop.dbt("build", ok=False, n=50)


def test_a_source_that_others_load_is_measured_against_its_last_published_size(shop):
    create_outside(shop, "raw.events", *range(10))
    source = on("events", ("wap_anomaly", {"metric": "rows_added", "min_history": 2}), kind="tables")
    shop.write(
        {
            "models/sources.yml": {"sources": [{"name": "raw", **source}]},
            "models/copy.sql": table("select * from {{ source('raw', 'events') }}"),
        }
    )
    shop.dbt("build")
    append_outside(shop, "raw.events", *range(10))
    shop.dbt("build")
    append_outside(shop, "raw.events", 1)
    assert "rows_added is 1, and 9.5 to 10.5" in shop.dbt("build", ok=False)
