"""Random events through microbatches and insert_overwrite, in several time zones, against plain Python."""

import itertools
import random
from collections import Counter
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow
import pytest

from tests.support.models import model
from tests.values.typed import UTC, seeds

ZONES = [ZoneInfo(each) for each in ("UTC", "America/Los_Angeles", "Asia/Kolkata", "Europe/Berlin", "Pacific/Auckland")]
# Clocks change in Los Angeles on the day after the first two, and in Berlin after the third, as a month ends.
FIRST_DAYS = [datetime(2024, *each, tzinfo=UTC) for each in [(3, 9), (11, 2), (3, 30)]]
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def some_instant(draw, start, length):
    minutes = int(length.total_seconds()) // 60
    inside = timedelta(minutes=draw.randrange(0, minutes, 15))
    return start + draw.choice([timedelta(0), length - timedelta(microseconds=1), inside, inside, inside])


def in_zone(zone):
    return f"set time zone '{zone.key}'"


def load(shop, name, kind, events):
    catalog, data = shop.catalog(), pyarrow.table({"id": list(events), "at": pyarrow.array(events.values(), kind)})
    catalog.create_namespace_if_not_exists("raw")
    table = catalog.create_table_if_not_exists(f"raw.{name}", data.schema)
    (table.overwrite if table.current_snapshot() else table.append)(data)


def as_text(draw, instant):
    elsewhere = instant.astimezone(timezone(timedelta(hours=draw.choice([-8, 5.5, 13]))))
    clock = instant.replace(tzinfo=None)
    return draw.choice([elsewhere.isoformat(), f"{clock.isoformat()}Z", clock.isoformat(), str(clock)])


FORMS = {
    "instant": (pyarrow.timestamp("us", "UTC"), lambda _, instant: instant),
    "clock": (pyarrow.timestamp("us"), lambda _, instant: instant.replace(tzinfo=None)),
    "day": (pyarrow.date32(), lambda _, instant: instant.date()),
    "day_text": (pyarrow.string(), lambda _, instant: str(instant.date())),
    "time_text": (pyarrow.string(), as_text),
}


@pytest.mark.parametrize("seed", seeds(quick=[1]))
def test_a_microbatch_holds_each_event_once_whatever_its_type_and_the_zone(shop, seed):
    draw, ids = random.Random(seed), itertools.count()
    size, step = ("day", DAY) if seed % 3 else ("hour", HOUR)
    first = draw.choice(FIRST_DAYS) + (timedelta(0) if size == "day" else DAY + draw.choice([0, 1, 8, 9]) * HOUR)
    forms = {name: form for name, form in FORMS.items() if size == "day" or "day" not in name}
    sources = [{"name": name, "config": {"event_time": "at"}} for name in forms]
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": sources}]}})
    config = {"materialized": "incremental", "incremental_strategy": "microbatch", "event_time": "at"}
    for name in forms:
        relation = f"source('raw', '{name}'){draw.choice(['', '', '.render()'])}"
        layout = draw.choice([None, "at" if "text" in name else "days(at)"])
        sql = model(
            f"select * from {{{{ {relation} }}}}", **config, batch_size=size, begin="2024-01-01", partition_by=layout
        )
        shop.write({f"models/{name}.sql": sql})

    held = {}
    for start, batches in [(first, 2), (first + draw.randint(0, 1) * step, 1)]:
        end = start + batches * step
        events = {next(ids): some_instant(draw, first + index * step, step) for index in [-1, 0, 1, 2] * 8}
        for name, (kind, convert) in forms.items():
            load(shop, name, kind, {key: convert(draw, each) for key, each in events.items()} | {-1: None})
        zone = draw.choice(ZONES[1:])
        shop.profile(spark={"spark.sql.session.timeZone": zone.key, "spark.sql.ansi.enabled": seed % 2 == 0}, threads=2)

        shop.dbt(
            "run", "--event-time-start", f"{start:%Y-%m-%d %H:%M:%S}", "--event-time-end", f"{end:%Y-%m-%d %H:%M:%S}"
        )

        held = {key: each for key, each in held.items() if not start <= each < end}
        held |= {key: each for key, each in events.items() if start <= each < end}
        assert {name: shop.ids(f"a.{name}") for name in forms} == {name: sorted(held) for name in forms}, zone


PERIODS = {"hour": "%Y-%m-%d %H %z", "day": "%Y-%m-%d", "month": "%Y-%m"}


class Overwritten:
    """A model that reloads one period at a time, cut in its session's zone or in UTC."""

    def __init__(self, draw, unit, partition_by, is_cut_in_utc, zone):
        self.draw, self.unit, self.partition_by, self.is_cut_in_utc = draw, unit, partition_by, is_cut_in_utc
        self.zones, self.held, self.ids = [zone], {}, itertools.count()
        self.span = (draw.choice(FIRST_DAYS) + DAY + 7 * HOUR, 4 * HOUR) if unit == "hour" else (FIRST_DAYS[2], 3 * DAY)
        self.zone = zone

    def advance(self):
        """The next SQL, and what the table has to hold if that is accepted."""
        draw = self.draw
        self.zone = draw.choice(ZONES) if self.held and draw.random() < 0.2 else self.zones[-1]

        def period(instant):
            return instant.astimezone(UTC if self.is_cut_in_utc else self.zone).strftime(PERIODS[self.unit])

        instants = [some_instant(draw, *self.span) for _ in range(draw.choice([2, 6, 30]))]
        loaded = {period(each) for each in (instants[:1] if self.held else instants)}
        batch = {next(self.ids): each for each in instants if period(each) in loaded}
        values = ", ".join(f"({key}, timestamp'{each}')" for key, each in batch.items())
        sql = model(
            f"select *, to_date(at) as day, cast(at as timestamp_ntz) as clock from values {values} as t(id, at)",
            materialized="incremental",
            incremental_strategy="insert_overwrite",
            partition_by=self.partition_by,
            sql_header=in_zone(self.zone),
        )
        return sql, {key: each for key, each in self.held.items() if period(each) not in loaded} | batch

    @property
    def may_be_refused(self):
        is_cut_by_iceberg = self.partition_by.endswith("(at)") and self.zone.key != "UTC"
        return bool(self.held) and (is_cut_by_iceberg or self.zone != self.zones[-1])


@pytest.mark.parametrize("seed", seeds(quick=[1]))
def test_insert_overwrite_replaces_exactly_what_was_reloaded_or_names_the_zone(shop, seed):
    draw, outcomes = random.Random(seed), Counter()
    kinds = [(unit, f"{unit}s(at)", in_utc) for unit in PERIODS for in_utc in (False, True)]
    kinds += [("day", "day", False), ("day", "days(clock)", False)]
    models = {f"m{index}": Overwritten(draw, *kind, draw.choice(ZONES)) for index, kind in enumerate(kinds)}
    shop.profile(spark={"spark.sql.ansi.enabled": seed % 2 == 0}, threads=2)
    for _ in range(4 if seed >= 100 else 2):
        steps = {name: each.advance() for name, each in models.items()}
        shop.write({f"models/{name}.sql": sql for name, (sql, _) in steps.items()})

        results = shop.dbt("run", "-t", "direct", ok=None).results  # A refusal holds back no other model.

        for name, each in models.items():
            outcomes[results[name]["status"]] += 1
            if results[name]["status"] == "success":
                each.held = steps[name][1]
                each.zones.append(each.zone)
            else:
                message = results[name]["message"]
                assert each.may_be_refused and each.zone.key in message and "spark.sql.session.timeZone" in message
            assert dict(shop.rows(f"a.{name}", "id", "at")) == each.held, (each.zones, steps[name][0])
            assert shop.ids(f"a.{name}") == sorted(each.held)
    print(f"seed {seed}: {dict(outcomes)}")
