"""Random sources through every kind of snapshot, on Spark and in changing time zones, against `snapshot_model`."""

import itertools
import random
from collections import Counter
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest

from tests.support.models import model
from tests.values.snapshot_model import Rules, Version, clock, snapshot
from tests.values.typed import UTC, RefusedError, literal, seeds

ZONES = ("UTC", "America/Los_Angeles", "Asia/Kolkata")
# As a clock, Los Angeles skips the second. As instants, the next two read the same there.
TIMES = [datetime(2024, *each) for each in [(1, 1), (3, 10, 2, 30), (11, 3, 8, 30), (11, 3, 9, 30), (12, 1), (12, 9)]]
KEYS = [("a|", "b"), ("a", "|b"), ("c", ""), ("c", None), (None, "d")]
TIME_TYPES = ("timestamp", "timestamp_ntz", "date", "string")


class History:
    """One snapshot: its configuration, its source, and what it has to hold."""

    def __init__(self, draw, strategy, hard_deletes, null_keys_match, time_type):
        self.draw, self.null_keys_match, self.time_type = draw, null_keys_match, time_type
        self.config = {"unique_key": ["k1", "k2"], "strategy": strategy, "hard_deletes": hard_deletes}
        if strategy == "check":
            self.config["check_cols"] = draw.choice(["all", ["Amount", "tags", "address"], ["tags"]])
        if strategy == "timestamp" or draw.random() < 0.4:
            self.config["updated_at"] = "at"
        else:
            self.time_type = "timestamp"
        if draw.random() < 0.4:
            self.config["dbt_valid_to_current"] = f"cast('9999-12-30' as {self.time_type})"
        self.times = sorted({datetime.combine(each, time()) for each in TIMES}) if time_type == "date" else TIMES
        self.source, self.versions, self.grown = {}, None, set()

    def advance(self, run):
        """The next query, and why it has to fail, if it does."""
        draw = self.draw
        for key in KEYS:
            if key not in self.source or draw.random() < 0.4:
                self.source[key] = self._changed(self.source.get(key))
        rows = [(key, row) for key, row in self.source.items() if draw.random() < 0.7]
        mishap = draw.choice([None] * 10 + ["twice", "fraction"]) if rows and self.versions is not None else None
        if mishap == "twice":
            rows.append((rows[0][0], self._changed(rows[0][1])))
        if mishap == "fraction":  # Of a new key, as only what is written has to fit.
            rows.append((("new", "key"), {**rows[0][1], "amount": Decimal("5.75")}))
            return self._sql(rows, "decimal(12,2)"), "cannot hold the decimal(12,2) 5.75"
        growth = set() if mishap else {each for each in ("zip", "note") if draw.random() < 0.25} - self.grown
        self.grown |= growth

        given = [self._version(key, row, run) for key, row in rows]
        checked = self.config.get("check_cols")
        names = ("amount", "tags", "address", "note", "at") if checked == "all" else checked
        rules = Rules(names and tuple(map(str.lower, names)), self.config["hard_deletes"], self.null_keys_match)
        sql = self._sql(rows, draw.choice(["int", "bigint", "decimal(12,2)"][: 3 if run else 2]))
        try:
            self.versions = snapshot(
                self.versions or [], given, rules, clock(run), checked == "all" and "note" in growth
            )
        except RefusedError as error:
            return sql, str(error)
        return sql, None

    def _changed(self, row):
        draw = self.draw
        fresh = {
            "amount": draw.choice([None, 1, 2]),
            "tags": draw.choice([None, {}, {"x": 1, "y": 2}, {"x": 1, "y": None}]),
            "address": draw.choice([None, {"city": None, "zip": None}, {"city": "Oslo", "zip": "0150"}]),
            "note": draw.choice([None, "n"]),
        }
        step = self.times.index(row["at"]) + draw.choice([-1, 0, 1, 1, 1]) if row else draw.randint(0, 2)
        at = self.times[max(0, min(step, len(self.times) - 1))]
        offset = row["offset"] if row and row["at"] == at else draw.choice([None, -8, 0, 9])
        return {**(row or fresh), **dict(draw.sample(sorted(fresh.items()), 2)), "at": at, "offset": offset}

    def _version(self, key, row, run):
        values = {name: row[name] for name in ("amount", "tags", "address", "at", *self.grown & {"note"})}
        if values["address"] and "zip" not in self.grown:
            values["address"] = {**values["address"], "zip": None}
        if self.time_type == "string":
            values["at"] = self._spelt(row)
        updated = row["at"] if "updated_at" in self.config else clock(run)
        return Version(key, {name: each for name, each in values.items() if each is not None}, updated, updated)

    def _spelt(self, row):
        instant = row["at"].replace(tzinfo=UTC)
        if self.time_type == "string" and row["offset"] is not None:
            return instant.astimezone(timezone(timedelta(hours=row["offset"]))).isoformat()
        return str({"timestamp": instant, "date": instant.date()}.get(self.time_type, row["at"]))

    def _sql(self, rows, amount_type):
        draw = self.draw
        fields = draw.sample(["city", "zip"], 2) if "zip" in self.grown else ["city"]
        types = {"k1": "string", "k2": "string", "amount": amount_type, "at": self.time_type}
        types |= {"tags": ("map", "string", "int"), "address": ("struct", dict.fromkeys(fields, "string"))}
        types |= dict.fromkeys(self.grown & {"note"}, "string")
        cells = [
            {**row, "k1": k1, "k2": k2, "at": self._spelt(row)}
            | {"tags": row["tags"] and draw.sample(list(row["tags"].items()), len(row["tags"]))}
            for (k1, k2), row in rows
        ]
        columns = [f"{name} as {draw.choice([name, name.upper()])}" for name in draw.sample(list(types), len(types))]
        columns += [] if self.config.get("check_cols") == "all" else ["uuid() as row_id"]
        query = f"select {', '.join(columns)} from (select inline({literal(cells, ('array', ('struct', types)))}))"
        return model(query, **self.config)

    def as_stored(self, row, runs):
        row = {name.lower(): value for name, value in row.items()}
        values = {name: row.get(name) for name in ("amount", "note")}
        values["tags"] = None if row["tags"] is None else dict(row["tags"])
        values["address"] = row["address"] and {"zip": None, **row["address"]}
        values["at"] = row["at"] if self.time_type == "string" else self._time(row["at"], runs)
        times = (self._time(row[f"dbt_{each}"], runs) for each in ("updated_at", "valid_from", "valid_to"))
        values = {name: each for name, each in values.items() if each is not None}
        return Version((row["k1"], row["k2"]), values, *times, row.get("dbt_is_deleted") == "True")

    def _time(self, value, runs):
        if isinstance(value, str):  # Python 3.10 reads no fraction of five digits.
            value = datetime.fromisoformat(value.partition(".")[0])
        if type(value) is date:
            value = datetime.combine(value, time())
        if value is None or value.year == 9999:
            return None
        if value.year <= 2024:
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return clock(sum(start <= value for start in runs) - 1 if self.time_type == "timestamp" else 0)

    def shown(self, versions):
        """Only a timestamp tells which run wrote it."""

        def moment(value):
            return value and str(value if self.time_type == "timestamp" else min(value, clock(0)))

        def values(version):
            return {
                name: sorted(each.items()) if isinstance(each, dict) else each for name, each in version.values.items()
            }

        return sorted(
            repr(
                (
                    each.key,
                    *map(moment, (each.start, each.end, each.updated)),
                    each.is_deletion,
                    sorted(values(each).items()),
                )
            )
            for each in versions
        )


@pytest.mark.parametrize("seed", seeds(quick=[1]))
def test_each_snapshot_holds_what_the_plain_model_says(shop, seed):
    draw, null_keys_match, runs, outcomes = random.Random(seed), seed % 2 == 1, [], Counter()
    kinds = list(itertools.product(("timestamp", "check"), ("ignore", "invalidate", "new_record")))
    kinds, days = (kinds, 4) if seed >= 100 else (kinds[seed % 2 :: 2], 3)
    histories = {
        "_".join(kind): History(draw, *kind, null_keys_match, time_type)
        for kind, time_type in zip(kinds, itertools.cycle(draw.sample(TIME_TYPES, 4)))
    }
    shop.configure(flags={"enable_truthy_nulls_equals_macro": null_keys_match})
    for run in range(days):
        spark = {
            "spark.sql.session.timeZone": draw.choice(ZONES),
            "spark.sql.ansi.enabled": draw.choice(["true", "false"]),
        }
        shop.profile(spark=spark, threads=2)
        steps = {name: each.advance(run) for name, each in histories.items()}
        shop.write(
            {
                f"snapshots/{name}.sql": f"{{% snapshot {name} %}}{sql}{{% endsnapshot %}}"
                for name, (sql, _) in steps.items()
            }
        )
        refusals = {name: refusal for name, (_, refusal) in steps.items() if refusal}
        runs.append(datetime.now(UTC))

        # Without the gate, so that a refusal holds back no other snapshot.
        results = shop.dbt("snapshot", "-t", "direct", ok=not refusals).results

        for name, history in histories.items():
            assert refusals.get(name, "OK") in results[name]["message"], (name, steps[name])
            stored = shop.table(f"a.{name}").scan().to_arrow()
            found = [history.as_stored(row, runs) for row in stored.to_pylist()]
            assert history.shown(found) == history.shown(history.versions), (name, spark, steps[name])
            ids = [(each.key, id_) for each, id_ in zip(found, stored["dbt_scd_id"].to_pylist(), strict=True)]
            ids = [each for each in ids if null_keys_match or None not in each[0]]
            assert len(set(ids)) == len(ids), name
            assert len({end for each, end in zip(found, stored["dbt_valid_to"], strict=True) if not each.end}) <= 1
            outcomes[refusals.get(name, "written")] += 1
    print(f"seed {seed}: {dict(outcomes)}, {sum(len(each.versions) for each in histories.values())} versions")
