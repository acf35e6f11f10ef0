"""Random batches through every strategy and `on_schema_change` mode, on Spark, against `incremental_model`.

A long run: VALUES_SEEDS=100-119 pytest tests/values
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow
import pytest

from dbt.adapters.spark_wap.jinja import merges
from tests.support.models import model
from tests.values.incremental_model import DUPLICATE, OTHER_COLUMNS, Rows, created, written
from tests.values.typed import POOLS, TIMES, UTC, RefusedError, comparable, is_number, literal, seeds

STRATEGIES = ("append", "merge", "delete+insert", "insert_overwrite", "microbatch")
# The modes in which a batch may have any type, so that each value is checked, and the others.
LENIENT, STRICT = ("ignore", "append_new_columns"), ("sync_all_columns", "fail")
ZONES = ("UTC", "America/Los_Angeles", "Asia/Kolkata")
DAYS = 5
FIRST_DAY = date(2025, 3, 3)
NUMBERS = [kind for kind in POOLS if is_number(kind)]
KEYS = ["int", "bigint", "decimal(5,2)", "decimal(12,4)", "double", "string", "date", "timestamp"]


@dataclass(frozen=True)
class Day:
    """What all models of one dbt command share."""

    date: date
    zone: ZoneInfo
    null_keys_match: bool


class Draw(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def kind(self, depth=0):
        shape = self.choice(["scalar"] * (2 + 3 * depth) + ["struct", "array", "map"] * (depth < 2))
        if shape == "scalar":
            return self.choice(list(POOLS))
        if shape == "struct":
            return ("struct", {name: self.kind(depth + 1) for name in self.sample("xyz", self.randint(1, 2))})
        keys = [self.choice(["int", "decimal(12,4)", "string", "date"])] if shape == "map" else []
        return (shape, *keys, self.kind(depth + 1))

    def changed(self, kind, depth=0):
        if isinstance(kind, str):
            related = NUMBERS if is_number(kind) else TIMES if kind in TIMES else list(POOLS)
            return kind if self.chance(0.6) else self.choice(related) if self.chance(0.9) else self.kind(1)
        if kind[0] == "array":
            return ("array", self.changed(kind[1], depth + 1))
        if kind[0] == "map":
            is_exact = kind[1] in ("int", "decimal(12,4)")
            key = self.choice(["int", "bigint", "decimal(12,4)"]) if is_exact else kind[1]
            return ("map", key, self.changed(kind[2], depth + 1))
        fields = {name.lower(): each for name, each in kind[1].items()}
        free = "xyz" if depth else "abc"
        if self.chance(0.3):
            fields.setdefault(self.choice(free), self.kind(depth))
        if self.chance(0.2) and len(fields) > 1:
            fields.pop(self.choice(free), None)
        return (
            "struct",
            {
                name.upper() if self.chance(0.2) else name: each if name in ("part", "at") else self.changed(each, 1)
                for name, each in self.sample(list(fields.items()), len(fields))
            },
        )

    def value(self, kind, among=None):
        if self.chance(0.15):
            return None
        if isinstance(kind, str):
            return self.choice(POOLS[kind][:among])
        if kind[0] == "struct":
            return {name: self.value(each) for name, each in kind[1].items()}
        if kind[0] == "array":
            return [self.value(kind[1]) for _ in range(self.randint(0, 2))]
        return [(key, self.value(kind[2])) for key in self.sample(POOLS[kind[1]], self.randint(0, 2))]

    def batch(self, kind, day, least):
        def cell(name, each):
            if name == "at":
                return datetime.combine(day.date, time(12), UTC)
            return self.value(each, among={"k": 5, "part": 2}.get(name))

        count = self.randint(least, 4) if self.chance(0.9) else least
        return Rows(kind, [{name: cell(name.lower(), each) for name, each in kind[1].items()} for _ in range(count)])


class History:
    """One model: its configuration, its last batch's type, and what its table has to hold."""

    def __init__(self, draw, strategy, mode):
        self.draw, self.strategy, self.mode = draw, strategy, mode
        self.table = None
        self.kind = ("struct", {"k": draw.choice(KEYS), "part": "int", "at": "timestamp"})
        self.kind[1].update(a=draw.kind(), b=draw.kind())
        # Left to chance, most batches would be refused, and most of those for their columns alone.
        self.aims = ["cannot hold" if mode in LENIENT else OTHER_COLUMNS[mode], None, None]
        self.aims.append(DUPLICATE if strategy == "merge" else draw.choice([None, OTHER_COLUMNS.get(mode)]))
        draw.shuffle(self.aims)

    def advance(self, day):
        """The model's next SQL, and why it has to fail, if it does."""
        if self.table is None:
            batch = self.draw.batch(self.kind, day, least=3)
            self.table = created(batch)
            return self._sql(batch), None
        wanted = self.aims.pop()
        for tries in itertools.count():
            batch = self.draw.batch(self.draw.changed(self.kind), day, least=int(tries < 3000))
            try:
                table, refusal = written(self.table, batch, self.strategy, self.mode, day), None
            except RefusedError as error:
                table, refusal = self.table, str(error)
            keeps_key = all(isinstance(each, str) for name, each in batch.type[1].items() if name.lower() == "k")
            if keeps_key and refusal == (wanted if tries < 1500 else None):
                break
        if refusal is None:
            self.table, self.kind = table, batch.type
        return self._sql(batch), refusal

    def _sql(self, batch):
        rows = literal(batch.rows, ("array", batch.type))
        sql = f"select * from (select inline({rows})){' where rand() < 2' if self.draw.chance(0.2) else ''}"
        options = {
            "insert_overwrite": {"partition_by": "part"},
            "microbatch": {"event_time": "at", "batch_size": "day", "begin": str(FIRST_DAY)},
        }.get(self.strategy, {"unique_key": "k"})
        config = {"materialized": "incremental", "incremental_strategy": self.strategy, "on_schema_change": self.mode}
        return model(sql, **config, **options)


def kind_of(arrow):
    if pyarrow.types.is_struct(arrow):
        return ("struct", {each.name: kind_of(each.type) for each in arrow})
    if pyarrow.types.is_map(arrow):
        return ("map", kind_of(arrow.key_type), kind_of(arrow.item_type))
    if hasattr(arrow, "value_type"):
        return ("array", kind_of(arrow.value_type))
    if pyarrow.types.is_decimal(arrow):
        return f"decimal({arrow.precision},{arrow.scale})"
    names = {"int32": "int", "int64": "bigint", "bool": "boolean", "date32[day]": "date"}
    names |= {"timestamp[us]": "timestamp_ntz", "timestamp[us, tz=UTC]": "timestamp"}
    return names.get(str(arrow), str(arrow).removeprefix("large_"))


def as_read(value, kind):
    """pyiceberg may read a null list or map of structs as an empty one."""
    if isinstance(kind, str):
        return value
    if kind[0] == "struct":
        return value and {name: as_read(value[name], each) for name, each in kind[1].items()}
    if value is None:
        return [] if kind[-1][0] == "struct" else None
    if kind[0] == "array":
        return [as_read(each, kind[1]) for each in value]
    return [(key, as_read(each, kind[2])) for key, each in value]


@pytest.mark.parametrize("seed", seeds(quick=[1]))
def test_each_table_holds_what_the_plain_model_says(shop, monkeypatch, seed):
    monkeypatch.setattr(merges, "LARGE_TABLE", 4)  # So that about half of the merges are bounded.
    draw = Draw(seed)
    pairs = [
        *((each, draw.choice(LENIENT)) for each in STRATEGIES),
        *zip(draw.sample(STRATEGIES, 2), STRICT, strict=True),
    ]
    histories = {f"{strategy.replace('+', '_')}_{mode}": History(draw, strategy, mode) for strategy, mode in pairs}
    null_keys_match, outcomes = seed % 2 == 1, Counter()
    shop.configure(flags={"enable_truthy_nulls_equals_macro": null_keys_match})
    for number in range(DAYS):
        day = Day(FIRST_DAY + timedelta(draw.randint(0, 1)), ZoneInfo(draw.choice(ZONES)), null_keys_match)
        spark = {"spark.sql.session.timeZone": day.zone.key, "spark.sql.ansi.enabled": draw.choice(["true", "false"])}
        shop.profile(spark=spark, threads=2)
        steps = {name: each.advance(day) for name, each in histories.items()}
        shop.write({f"models/{name}.sql": sql for name, (sql, _) in steps.items()})
        refusals = {name: refusal for name, (_, refusal) in steps.items() if refusal}
        outcomes.update(refusal for _, refusal in steps.values())
        window = ["--event-time-start", str(day.date), "--event-time-end", str(day.date + timedelta(1))]

        if refusals:  # On a branch of their own, since they would hold back the others.
            errors = {}

            def note(event, errors=errors):
                if event.info.level == "error" and (name := getattr(event.data, "node_info", None)):
                    errors[name.node_name] = errors.get(name.node_name, "") + event.info.msg

            run = shop.dbt("run", *window, "-s", *refusals, branch=f"refused{number}", ok=False, on_event=note)
            for name, refusal in refusals.items():
                assert run.results[name]["status"] == "error", steps[name]
                assert refusal in errors[name], steps[name]
        if written_ones := sorted(steps.keys() - refusals.keys()):
            shop.dbt("run", *window, "-s", *written_ones)

        for name, history in histories.items():
            stored = shop.table(f"a.{name}").scan().to_arrow()
            assert kind_of(pyarrow.struct(stored.schema)) == history.table.type, (name, steps[name])
            found, expected = (
                sorted(comparable(as_read(row, history.table.type)) for row in rows)
                for rows in (stored.to_pylist(), history.table.rows)
            )
            assert found == expected, (name, steps[name])
    print(f"seed {seed}: {dict(outcomes)}")
    assert outcomes["cannot hold"] and outcomes[DUPLICATE] and outcomes[None] >= 3 * len(histories)
