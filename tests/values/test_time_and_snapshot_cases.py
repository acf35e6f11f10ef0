"""Cases with known answers, beside the random ones. Each command serves many nodes, so most run without the gate."""

from datetime import datetime

import pytest

from tests.support.models import model, table
from tests.values.typed import UTC

LOS_ANGELES = "America/Los_Angeles"
WINDOW = ("--event-time-start", "2024-03-01", "--event-time-end", "2024-03-03")
BATCHES = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "batch_size": "day",
    "begin": "2024-03-01",
}
OVERWRITE = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
EVENTS = """(select * from values (1, '2024-03-01 00:30:00'), (2, '2024-03-01 23:30:00'), (3, '2024-03-02 00:30:00'),
  (4, '2024-03-02 12:00:00') as t(id, text))"""


def run_in(shop, zone, *arguments, **variables):
    """Each node's messages."""
    said = {}

    def listen(event):
        if event.info.level != "debug" and (node := getattr(event.data, "node_info", None)):
            said[node.node_name] = said.get(node.node_name, "") + event.info.msg

    shop.profile(spark={"spark.sql.session.timeZone": zone}, threads=2)
    run = shop.dbt(*arguments, "-t", "direct", ok=None, on_event=listen, **variables)
    return {
        name: said.get(name, "") + each["message"] for name, each in run.results.items() if each["status"] != "success"
    }


def by_day(*queries):
    return "".join(f"{{% if var('day') == {day} %}}{query}{{% endif %}}" for day, query in enumerate(queries, 1))


@pytest.mark.slow
def test_a_microbatch_keeps_every_row_or_says_why_it_cannot(shop):
    inputs = {
        "days": ("left(text, 10)", "select * from {{ ref('days') }} -- last line"),
        "numbers": ("int(replace(left(text, 10), '-', ''))", "select * from {{ ref('numbers') }}"),
        "local": (
            "cast(text as timestamp)",
            "select to_date(at) as at, count(*) as n from {{ ref('local') }} group by 1",
        ),
    }
    for name, (column, query) in inputs.items():
        source = model(f"select id, {column} as at from {EVENTS}", materialized="ephemeral", event_time="at")
        shop.write({f"models/{name}.sql": source, f"models/by_{name}.sql": model(query, event_time="at", **BATCHES)})
    own_filter = "where to_date(at) = '{{ model.batch.event_time_start.date() if model.batch }}'"
    shop.write(
        {
            "models/by_hand.sql": model(
                "select * from {{ ref('local').render() }} " + own_filter, event_time="at", **BATCHES
            )
        }
    )

    joined = "select id, whole.at from {{ ref('days').render() }} as whole join {{ ref('days') }} using (id)"
    shop.write({"models/by_join.sql": model(joined, event_time="at", **BATCHES)})

    errors = run_in(shop, LOS_ANGELES, "run", *WINDOW)

    assert shop.ids("a.by_days") == shop.ids("a.by_join") == [1, 2, 3, 4]
    assert errors.keys() == {"by_numbers", "by_local", "by_hand"}
    assert "The event_time at is 20240301, which is no date or time" in errors["by_numbers"]
    assert all(f"this session is in the time zone {LOS_ANGELES}" in errors[name] for name in ("by_local", "by_hand"))


def test_a_microbatch_still_skips_files_and_deletes_whole_ones_unread(shop):
    events = table(f"select id, timestamp(text) as at from {EVENTS}", event_time="at", partition_by="days(at)")
    copy = model("select * from {{ ref('events') }}", event_time="at", partition_by="days(at)", **BATCHES)
    shop.write({"models/events.sql": events, "models/copy.sql": copy})
    results = shop.dbt("run", *WINDOW).results
    assert results["copy"]["adapter_response"]["metrics"]["files_scanned"] == 2


@pytest.mark.slow
def test_insert_overwrite_loses_and_repeats_no_row_of_another_day_or_zone(shop):
    def events(*rows):
        return (
            "select *, to_date(at) as day from values "
            + ", ".join(f"({key}, timestamp'2024-03-{at}')" for key, at in rows)
            + " t(id, at)"
        )

    first = events((1, "01 09:00:00"), (2, "01 20:00:00"))
    next_day = by_day(first, *[events((3, "02 09:00:00"))] * 2)
    utc_days = by_day(
        events((1, "01 12:00:00Z"), (2, "02 01:00:00Z")), *[events((2, "02 02:00:00Z"), (3, "02 23:00:00Z"))] * 2
    )
    models = {
        "next_day": (next_day, {"partition_by": "days(at)"}),
        "corrected": (
            by_day(first, *[events((1, "01 09:00:00"), (2, "01 10:00:00"))] * 2),
            {"partition_by": "days(at)"},
        ),
        "utc_days": (utc_days, {"partition_by": "days(at)"}),
        "local_days": (next_day, {"partition_by": "day"}),
        "declared": (next_day, {"partition_by": "day", "tblproperties": "DECLARED"}),
        "plain_days": ("select 1 as id, date'2024-03-01' as day", {"partition_by": "day"}),
    }
    declared = "{'dbt.time-zone': 'UTC'} if var('day') == 3 else {}"
    shop.write(
        {
            f"models/{name}.sql": model(sql, **OVERWRITE, **config).replace("'DECLARED'", declared)
            for name, (sql, config) in models.items()
        }
    )
    assert run_in(shop, LOS_ANGELES, "run", day=1) == {}

    errors = run_in(shop, "US/Pacific", "run", "--exclude", "declared", "plain_days", day=2)
    assert errors.keys() == {"next_day", "corrected"}
    assert "would delete the row of 2024-03-01 20:00:00-08:00" in errors["next_day"]
    assert "would keep the row of 2024-03-01 20:00:00-08:00" in errors["corrected"]

    errors = run_in(shop, "UTC", "run", "--exclude", "corrected", day=3)
    assert errors.keys() == {"next_day", "local_days"}
    assert all("and this session is in UTC" in each for each in errors.values())
    assert {name: shop.ids(f"a.{name}") for name in models} == {
        **{key: [1, 2] for key in ("next_day", "corrected")},
        **{key: [1, 2, 3] for key in ("utc_days", "local_days", "declared")},
        "plain_days": [1],
    }


@pytest.mark.slow
def test_a_snapshot_gains_a_version_only_for_a_change_and_refuses_what_it_cannot_keep(shop):
    checked, timed = {"strategy": "check", "check_cols": "all"}, {"strategy": "timestamp", "updated_at": "at"}
    both = "select id, 'red' as Colour, timestamp'2024-01-01 00:00:00Z' as at from range(2)"
    one = both.replace("Colour", "colour").replace("range(2)", "range(1)")
    snapshots = {
        "revived": ({**timed, "hard_deletes": "new_record"}, both, one, both),
        "nested": (
            {"strategy": "check", "check_cols": ["s.m"]},
            "select 1 as id, named_struct('m', array(map('a', 1, 'b', 2)), 'n', 1) as s",
            "select 1 as id, named_struct('m', array(map('b', 2, 'a', 1)), 'n', 2) as s",
            "select 1 as id, named_struct('m', array(map('b', 2, 'a', 3)), 'n', 2, 'o', 3) as s",
        ),
        "grown": (
            checked,
            "select 1 as id, 'a' as Colour, named_struct('city', 'Oslo') as s",
            "select 1 as id, 'a' as colour, named_struct('city', 'Oslo', 'zip', string(null)) as s",
            "select 1 as id, 'a' as colour, named_struct('city', 'Oslo', 'zip', '0150') as s",
        ),
        "fraction": (
            checked,
            "select 1 as id, 5 as price",
            "select 1 as id, 5.0 as price",
            "select 1 as id, 5.75 as price",
        ),
        "shifted": (timed, *["select 1 as id, timestamp'2024-01-01' as at"] * 3),
        "clock": (checked, *["select 1 as id, string(timestamp'2024-01-01 12:00:00Z') as at"] * 3),
        "counted": ({**timed, "hard_deletes": "invalidate"}, *["select 1 as id, 20240101 as at"] * 3),
        "day_first": (timed, *(f"select 1 as id, '{at}' as at" for at in ("31/01/2024", "31/01/2024", "01/02/2024"))),
        "healed": (
            timed,
            "select 1 as id, explode(array(20240101, 20240102)) as at",
            "select 1 as id, explode(array(20240102, 20240103)) as at",
            "select 1 as id, explode(array(20240104, 20240105)) as at",
        ),
    }
    for name, (config, *days) in snapshots.items():
        query = model(by_day(*days), unique_key="id", **config)
        shop.write({f"snapshots/{name}.sql": f"{{% snapshot {name} %}}{query}{{% endsnapshot %}}"})

    assert run_in(shop, "UTC", "snapshot", day=1) == {}
    assert run_in(shop, "UTC", "snapshot", "--exclude", "shifted", "clock", "counted", "day_first", day=2) == {}
    errors = run_in(shop, LOS_ANGELES, "snapshot", day=3)

    def versions(name, *columns):
        rows = shop.rows(f"a.{name}", "dbt_valid_to", *columns)
        return sorted((row[0] is None, *row[1:]) for row in rows)

    assert errors.keys() == {"fraction", "shifted", "clock", "counted", "day_first", "healed"}
    assert "Column price of lake.a.fraction is int, and cannot hold the decimal(3,2) 5.75" in errors["fraction"]
    assert all(f"this session is in {LOS_ANGELES}. That shifts `at`" in errors[name] for name in ("shifted", "clock"))
    assert "cannot hold the time of a deletion" in errors["counted"]
    assert "`updated_at` is the text 01/02/2024" in errors["day_first"]
    assert "Duplicate unique_key in this snapshot: id = 1 has 2 rows" in errors["healed"]
    assert [(is_current, s["zip"]) for is_current, s in versions("grown", "s")] == [(False, None), (True, "0150")]
    assert versions("fraction", "price") == [(True, 5)]
    assert versions("healed", "at") == [(False, 20240101), (False, 20240102), (True, 20240103)]
    assert [(is_current, s["n"]) for is_current, s in versions("nested", "s")] == [(False, 1), (True, 2)]
    assert versions("revived", "id", "Colour", "dbt_is_deleted") == [
        (False, 1, "red", "False"),
        (False, 1, "red", "True"),
        (True, 0, "red", "False"),
        (True, 1, "red", "False"),
    ]
    spans = sorted(
        (start, end) for key, start, end in shop.rows("a.revived", "id", "dbt_valid_from", "dbt_valid_to") if key == 1
    )
    assert [start for start, _ in spans] == [datetime(2024, 1, 1, tzinfo=UTC), spans[0][1], spans[1][1]]


def test_a_changed_end_of_current_versions_is_refused_and_a_time_may_lack_its_seconds(shop):
    def write(far, at):
        config = {"strategy": "timestamp", "updated_at": "at", "dbt_valid_to_current": far}
        query = model(f"select 1 as id, '{at}' as at", unique_key="id", **config)
        shop.write({"snapshots/s.sql": f"{{% snapshot s %}}{query}{{% endsnapshot %}}"})

    write("'9999-12-31'", "2024-03-01T10:00+02:00")
    shop.dbt("snapshot")
    write("'2999-12-31'", "2024-03-01T09:00Z")
    assert "end at 9999-12-31, which is no longer its `dbt_valid_to_current`" in shop.dbt("snapshot", ok=False)
    write("'9999-12-31'", "2024-03-01T09:00Z")
    shop.dbt("snapshot")

    assert shop.rows("a.s", "at", "dbt_valid_to") == [
        ("2024-03-01T09:00Z", "9999-12-31"),
        ("2024-03-01T10:00+02:00", "2024-03-01T09:00Z"),
    ]
