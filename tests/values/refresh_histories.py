"""Random queries over random changes. After each build, every refreshed table has the rows of a full build.

A case is one model in one build after one of its inputs changed. `make refreshes` runs 2,000.
"""

import argparse
import datetime
import itertools
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import pyarrow

from tests.support.project import Project
from tests.support.refresh import differences, spark_on_main, statement_of, ways
from tests.values.random_queries import COLUMNS, SOURCES, Queries

MODELS = 10
ROUNDS = 6
MOST_FAILURES = 10  # Once Spark has died, every seed fails.
DEFINITION = "id bigint, k int, g string, v int, d date, f double, tags array<int>"
VALUES = {
    "id": range(12),
    "k": [None, 0, 1, 2, 3, 4],
    "g": [None, "a", "b", "c", "é", "it's"],
    "v": [None, 0, 1, 2, 3, 7],
    "d": [None, *(datetime.date(2024, 1, day) for day in (1, 2, 3, 9))],
    "f": [None, 0.5, 1.5, 2.0],
    "tags": [None, [], [1], [1, 1], [2, 3]],
}


def literal(value):
    if isinstance(value, list):
        return f"cast(array({', '.join(map(str, value))}) as array<int>)"
    text = '"' + str(value) + '"'
    return "null" if value is None else {str: text, datetime.date: f"date {text}"}.get(type(value), str(value))


class Source:
    """A table that others write, with Spark or with pyiceberg."""

    def __init__(self, shop, spark, draw, name):
        self.shop, self.spark, self.draw, self.name = shop, spark, draw, f"raw.{name}"
        self.version, mode = draw.choice("223"), draw.choice(["copy-on-write", "merge-on-read"])
        modes = "".join(f", 'write.{each}.mode' = '{mode}'" for each in ("delete", "update", "merge"))
        self.partition = draw.choice([None, None, "k", "d"])
        self.layout = f"partitioned by ({self.partition})" if self.partition else ""
        self.layout += f" tblproperties ('format-version' = '{self.version}'{modes})"
        spark(f"create table {self.name} ({DEFINITION}) using iceberg {self.layout}")
        for _ in range(draw.choice([0, 1, 2, 2, 2, 2])):
            self.append(6)

    def rows(self, most):
        drawn = [
            {name: self.draw.choice(each) for name, each in VALUES.items()}
            for _ in range(self.draw.randint(most // 2 + 1, most))
        ]
        return drawn + drawn[: self.draw.choice([0, 0, 1])]

    def values(self, most):
        listed = ", ".join(f"({', '.join(map(literal, each.values()))})" for each in self.rows(most))
        casts = ", ".join("cast({} as {}) as {}".format(*it.split(), it.split()[0]) for it in DEFINITION.split(", "))
        return f"select {casts} from values {listed} t({', '.join(COLUMNS)})"

    def condition(self):
        column = self.draw.choice(["id", "k", "g", "v", "d"])
        return f"{column} <=> {literal(self.draw.choice(VALUES[column]))}"

    def append(self, most=3):
        self.spark(f"insert into {self.name} {self.values(most)}")

    def delete(self):
        self.spark(f"delete from {self.name} where {self.condition()} or id = {self.draw.choice(VALUES['id'])}")

    def update(self):
        column = self.draw.choice(list(COLUMNS))
        self.spark(
            f"update {self.name} set {column} = {literal(self.draw.choice(VALUES[column]))} where {self.condition()}"
        )

    def merge(self):
        numbered = f"select *, row_number() over (partition by id order by k) as n from ({self.values(3)})"
        batch = f"select * except (n) from ({numbered}) where n = 1"
        self.spark(
            f"merge into {self.name} t using ({batch}) s on t.id = s.id when matched and s.v = 0 then delete "
            "when matched then update set * when not matched then insert *"
        )

    def overwrite(self):
        self.spark("set spark.sql.sources.partitionOverwriteMode = dynamic")
        self.spark(f"insert overwrite {self.name} {self.values(2 if self.partition else 8)}")

    def rebuild(self):
        self.spark(
            f"create or replace table {self.name} using iceberg {self.layout} as "
            f"select * from {self.name} where not {self.condition()} union all {self.values(2)}"
        )

    def compact(self):
        self.spark(
            f"call lake.system.rewrite_data_files(table => '{self.name}', options => map('rewrite-all', 'true'))"
        )

    def roll_back(self):
        if (parent := (it := self.shop.table(self.name).current_snapshot()) and it.parent_snapshot_id) is not None:
            self.spark(f"call lake.system.rollback_to_snapshot('{self.name}', {parent})")

    def by_pyiceberg(self):
        if self.version == "2":
            table = self.shop.table(self.name)
            new = pyarrow.Table.from_pylist(self.rows(3), table.schema().as_arrow())
            has_deletes = table.current_snapshot() and table.current_snapshot().summary.get("total-delete-files") != "0"
            if self.draw.random() < 0.5 or has_deletes or not table.current_snapshot():
                table.append(new)
            else:
                table.overwrite(new, f"id = {self.draw.choice(VALUES['id'])}")

    def change(self, only_append):
        others = [self.delete, self.update, self.merge, self.by_pyiceberg] * 3 + [self.overwrite, self.compact] * 2
        change = self.draw.choice(
            [self.append] if only_append else [self.append, *others, self.rebuild, self.roll_back]
        )
        change()
        return f"{change.__name__} {self.name}"


def play(shop, seed, tally, *, models=MODELS, rounds=ROUNDS):
    """Counts in `tally` how many cases went each way, and what was in those that were refreshed."""
    draw, story = random.Random(seed), []
    # Without adaptive planning it runs in half the time.
    shop.profile(
        spark={} if seed % 8 == 0 else {"spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "1"}
    )
    queries = Queries(draw)
    for _ in range(models):
        queries.model(draw.choice([1, 1, 1, 2, 2, 2, 2, 3]))
    shop.write(
        {
            **queries.files,
            "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": it} for it in SOURCES]}]},
        }
    )
    with spark_on_main(shop) as spark:
        spark("create schema raw")
        sources = [Source(shop, spark, draw, name) for name in SOURCES]
        if not (first := shop.dbt("run", ok=None)).success:  # Spark's optimizer fails on a few of these queries.
            assert "PLAN_VALIDATION_FAILED" in first, first.output
            tally["projects that Spark cannot build"] += 1
            return
        for _ in range(rounds):
            only_append = draw.random() < 0.25
            changed = draw.sample(sources, draw.choice([1, 1, 2, 2, 3]))
            story.append([each.change(only_append) for each in changed for _ in range(draw.choice([1, 1, 2]))])
            run = shop.dbt("run")
            for name, way in ways(run).items():
                result = run.results[name]
                if name in queries.shapes and way != "reused":
                    assert way in ("append", "keys", "shape"), (story, result["message"], result["compiled_code"])
                    found = differences(spark, result)
                    assert not any(found), ("WRONG ROWS", story, result["message"], result["compiled_code"], found)
                    tally.update([way, *(f"with {each}" for each in queries.shapes[name] if way != "shape")])
                    tally["keys, by overwriting files"] += way == "keys" and "replace where" in statement_of(shop, name)


def main():
    import tests.conftest  # noqa: F401  It keeps dbt quick, and on this machine.

    parser = argparse.ArgumentParser(prog="python -m tests.values.refresh_histories")
    parser.add_argument("--seed", type=int, default=time.time_ns() // 1000, help="The first. Default: a fresh one.")
    parser.add_argument("--cases", type=int, default=2000)
    options, tally, failed, started = parser.parse_args(), Counter(), [], time.monotonic()
    for seed in itertools.count(options.seed):
        with tempfile.TemporaryDirectory() as folder:
            try:
                play(Project(Path(folder)), seed, tally)
            except Exception:
                failed.append(seed)
                traceback.print_exc(limit=-2, file=sys.stdout)
        refreshed, seconds = tally["append"] + tally["keys"], time.monotonic() - started
        print(
            f"To seed {seed}, in {seconds:.0f} s: {refreshed} refreshed, {tally['shape']} built, failed: {failed}",
            flush=True,
        )
        if refreshed + tally["shape"] >= options.cases or len(failed) >= MOST_FAILURES:
            print(dict(sorted(tally.items())))
            return bool(failed) or refreshed < options.cases / 2
    return None


if __name__ == "__main__":
    sys.exit(main())
