"""Random batches, mends and replays through every strategy, on Spark, against plain Python."""

import itertools
import random
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

import pytest

from tests.support.models import model
from tests.values.typed import literal, seeds

FIRST_DAY = date(2024, 3, 9)
ZONES = ("UTC", "America/Los_Angeles", "Asia/Kolkata")
CONFIGS = {
    "append": {},
    "merge": {"unique_key": "k"},
    "delete+insert": {"unique_key": "k"},
    "insert_overwrite": {"partition_by": "k"},
    "microbatch": {"event_time": "day", "batch_size": "day", "begin": str(FIRST_DAY)},
}
MEND_AND_REPLAY = """
{% macro mend(mended) %}
  {% for name, ids in mended.items() %}
    {% do run_query('update a.' ~ name ~ '__quarantine set price = 7 where id in (' ~ ids | join(', ') ~ ')') %}
    {% do wap_replay(name) %}
  {% endfor %}
{% endmacro %}
"""


class Row(NamedTuple):
    id: int
    k: int | None
    day: date
    price: int | None


class History:
    def __init__(self, draw, strategy, null_keys_match):
        self.draw, self.strategy, self.ids = draw, strategy, itertools.count()
        self.null_is_a_key = null_keys_match or strategy == "insert_overwrite"
        self.table, self.quarantine = [], []
        self.outdated = set()  # The keys whose last batch had no row that passed.

    def _keys(self, rows):
        is_keyed = self.strategy not in ("append", "microbatch")
        return {row.k for row in rows if is_keyed and (row.k is not None or self.null_is_a_key)}

    def advance(self, day):
        draw = self.draw
        # As behind a watermark, rows in quarantine are read again.
        batch = [
            row._replace(day=day) if self.strategy == "microbatch" else row
            for row in self.quarantine
            if draw.random() < 0.5
        ]
        fresh = [Row(next(self.ids), draw.choice([None, 1, 2, 3]), day, draw.choice([None, 5])) for _ in range(4)]
        batch += [*fresh, *fresh[: draw.randint(0, 1)]]
        if self.strategy == "merge":
            batch = [row for index, row in enumerate(batch) if row.k not in self._keys(batch[:index])]

        passing, failing = [row for row in batch if row.price], [row for row in batch if not row.price]
        if self.strategy == "microbatch":
            self.table, self.quarantine = (
                [row for row in rows if row.day != day] for rows in (self.table, self.quarantine)
            )
        self.table = [row for row in self.table if row.k not in self._keys(passing)] + passing
        waiting = [row for row in self.quarantine if row.k not in self._keys(batch)]
        self.quarantine = [*(Counter(waiting) - Counter(batch)).elements(), *failing]
        self.outdated = (self.outdated | self._keys(failing)) - self._keys(passing)

        key_type, price_type = (draw.choice(["int", "bigint"]) for _ in range(2))
        types = {"id": "int", "k": key_type, "day": "date", "price": price_type, "tags": ("map", "string", "int")}
        cells = [{**row._asdict(), "tags": draw.sample([("x", 1), ("y", row.id)], 2)} for row in batch]
        stamps = "" if self.strategy == "microbatch" else ", current_timestamp() as seen, '{{ invocation_id }}' as run"
        stamps += ", uuid() as row_id" * (self.strategy == "append")
        watermark = "{% if is_incremental() %} where (select count(*) from {{ this }}) >= 0{% endif %}"
        return model(
            f"select *{stamps} from (select inline({literal(cells, ('array', ('struct', types)))})){watermark}",
            materialized="incremental",
            incremental_strategy=self.strategy,
            on_schema_change="append_new_columns",
            **CONFIGS[self.strategy],
        )

    def mend(self):
        ids = sorted({row.id for row in self.quarantine if self.draw.random() < 0.6})
        mended = [row._replace(price=7) for row in self.quarantine if row.id in ids]
        replaced = self._keys(mended) & self.outdated
        self.table = [row for row in self.table if row.k not in replaced] + mended
        self.quarantine = [row for row in self.quarantine if row.id not in ids]
        self.outdated -= replaced
        return [-1, *ids]


@pytest.mark.parametrize("seed", seeds(quick=[2]))
def test_each_row_is_held_once_in_the_model_or_in_its_quarantine(shop, seed):
    draw, null_keys_match = random.Random(seed), seed % 2 == 1
    histories = {name.replace("+", "_"): History(draw, name, null_keys_match) for name in CONFIGS}
    priced = {
        "not_null": {"arguments": {"column_name": "price"}, "config": {"meta": {"quarantine": {"max_fraction": 1}}}}
    }
    shop.configure(flags={"enable_truthy_nulls_equals_macro": null_keys_match})
    checks = {"models": [{"name": name, "data_tests": [priced]} for name in histories]}
    shop.write({"macros/mend.sql": MEND_AND_REPLAY, "models/schema.yml": checks})

    for step in ["run", "run", "mend", *draw.choices(["run", "mend"], k=3 * (seed >= 100))]:
        spark = {"spark.sql.session.timeZone": draw.choice(ZONES), "spark.sql.ansi.enabled": draw.choice([True, False])}
        shop.profile(spark=spark, threads=2)
        if step == "run":
            day = FIRST_DAY + timedelta(draw.randint(0, 1))
            shop.write({f"models/{name}.sql": each.advance(day) for name, each in histories.items()})
            shop.dbt("run", "-t", "direct", "--event-time-start", str(day), "--event-time-end", str(day + timedelta(1)))
        else:
            mended = {name: each.mend() for name, each in histories.items()}
            shop.dbt("run-operation", "mend", "-t", "direct", "--args", str({"mended": mended}))

        for name, history in histories.items():
            found = (Counter(shop.rows(f"a.{name}{suffix}", *Row._fields)) for suffix in ("", "__quarantine"))
            assert tuple(found) == (Counter(history.table), Counter(history.quarantine)), (name, step)
