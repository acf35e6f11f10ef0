"""A shortcut may only agree with dbt's own query."""

import random
import re

import pyarrow
import pytest

from dbt.adapters.spark_wap.jinja import merges
from dbt.wap.audit.shortcuts.prove import Proof
from dbt.wap.audit.shortcuts.recognise import recognise
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.write.execute import Executor
from tests.support.lake import open_lake
from tests.support.models import APPENDED, TABLE, checks, model
from tests.support.spark import SPARK_SETTINGS

# Longer than the 16 characters that bounds keep, and alike in those.
PREFIX = "customer-number-é-"
COLUMNS = {
    "id": ["unique", "not_null", {"wap_range": {"arguments": {"min": 0}}}],
    "code": ["unique", "not_null"],
    "kind": [{"accepted_values": {"arguments": {"values": ["a", "b"]}}}],
    "parent": [{"relationships": {"arguments": {"to": "source('raw', 'parents')", "field": "id"}}}],
    "score": [{"wap_range": {"arguments": {"min": -1.5, "max": 100}}}],
}
SOURCE = {"name": "rows", "columns": [{"name": name, "data_tests": tests} for name, tests in COLUMNS.items()]}


def ways(run):
    return {name: result["adapter_response"].get("audit") for name, result in run.results.items() if name != "orders"}


def test_each_result_says_how_it_was_reached_and_the_switch_turns_shortcuts_off(shop):
    shop.write({"models/orders.sql": APPENDED, "models/schema.yml": checks("orders")})
    assert ways(shop.dbt("build", ids=[1, 2])) == {"not_null_orders_id": "statistics", "unique_orders_id": "files"}
    assert ways(shop.dbt("build", ids=[3])) == {"not_null_orders_id": "statistics", "unique_orders_id": "new files"}

    failed = shop.dbt("build", ok=False, ids=[1, 2, None])
    assert set(ways(failed).values()) == {"query"}
    assert [failed.results[name]["failures"] for name in ("not_null_orders_id", "unique_orders_id")] == [1, 2]

    shop.profile(shortcuts=False)
    assert set(ways(shop.dbt("build", ids=[4])).values()) == {"query"}


@pytest.mark.parametrize(
    ("config", "macro"),
    [
        ({"error_if": "= 0"}, ""),
        ({"fail_calc": "count(*) + 1"}, ""),
        ({}, "{% test unique(model, column_name) %} select * from {{ model }} {% endtest %}"),
        ({}, "{% macro get_where_subquery(relation) %}(select id div 10 as id from {{ relation }}){% endmacro %}"),
    ],
)
def test_a_changed_or_overridden_test_runs_as_it_is_written(shop, config, macro):
    shop.write(
        {
            "models/orders.sql": TABLE,
            "macros/own.sql": macro,
            "models/schema.yml": checks("orders", tests=[{"unique": {"config": config}}]),
        }
    )
    assert ways(shop.dbt("build", ok=False, ids=[1, 2])) == {"unique_orders_id": "query"}


@pytest.mark.parametrize(
    ("view", "way", "failures"),
    [
        ("select id, n from {}", "files", 0),
        ("select n as other, id from {}", "files", 0),
        ("select id as n, n as id from {}", "query", 1),
        ("select id, explode(array(1, 2)) as n from {}", "query", 2),
        ("select id from {}, range(1) as other(n)", "query", 0),
    ],
)
def test_only_a_view_that_picks_and_renames_columns_is_seen_through(shop, view, way, failures):
    rows = model("select id, 7L as n from range(2)", materialized="table")
    shop.write(
        {
            "models/orders.sql": rows,
            "models/over.sql": view.format("{{ ref('orders') }}"),
            "models/schema.yml": checks("over", tests=["unique"]),
        }
    )
    result = shop.dbt("build", ok=not failures).results["unique_over_id"]
    assert (result["adapter_response"]["audit"], result["failures"]) == (way, failures)


class History:
    """Random changes to two tables. Most keep every test passing, and a bad one is soon taken back."""

    def __init__(self, shop, run, seed):
        self.shop, self.run, self.random, self.last_id = shop, run, random.Random(seed), 0

    def row(self, bad):
        self.last_id += 1
        good = [
            self.last_id,
            f"{PREFIX}{self.last_id}",
            self.random.choice(["a", "b", None]),
            self.random.choice([1, 2, None]),
            self.random.choice([-1.5, 100.0, None]),
        ]
        earlier = self.random.randint(1, self.last_id)
        faults = [
            [None, -1, earlier],
            [None, f"{PREFIX}{earlier}"],
            ["c", "A", "a "],
            [0, 99],
            [float("nan"), 100.00001, float("-inf")],
        ]
        if bad:
            position = self.random.randrange(len(good))
            good[position] = self.random.choice(faults[position])
        return good

    def values(self, bad):
        def literal(value):
            return "null" if value is None else f"double('{value}')" if isinstance(value, float) else repr(value)

        return ", ".join(f"({', '.join(map(literal, self.row(bad and not number)))})" for number in range(3))

    def append(self, bad):
        self.run(f"insert into raw.rows (id, code, kind, parent, score) values {self.values(bad)}")

    def append_outside(self, bad):
        table = self.shop.table("raw.rows")
        rows = [dict(zip(COLUMNS, self.row(bad), strict=True))]
        table.append(pyarrow.Table.from_pylist(rows, table.schema().as_arrow()))

    def merge(self, bad):
        source = f"select * from values {self.values(bad)} as t(id, code, kind, parent, score) limit 1"
        update = ", ".join(f"{name} = s.{name}" for name in COLUMNS)
        self.run(
            f"merge into raw.rows t using ({source}) s on t.id = {self.random.randint(1, self.last_id)} "
            f"when matched then update set {update}"
        )

    def delete(self, bad):
        self.run(
            f"delete from raw.parents where id = {self.random.choice([1, 2]) if bad else self.random.randint(3, 9)}"
        )
        self.run(f"delete from raw.rows where id % 7 = {self.random.randrange(7)}")

    def hide_by_delete_files(self, bad):
        self.run("alter table raw.rows set tblproperties ('write.delete.mode' = 'merge-on-read')")
        self.append(True)
        self.run(f"delete from raw.rows where id = {self.last_id - 2} or id is null")
        self.run("alter table raw.rows unset tblproperties ('write.delete.mode')")

    def change_columns(self, bad):
        if bad:  # The same name, and another column.
            self.run("alter table raw.rows rename column code to swap; alter table raw.rows rename column kind to code")
            self.run("alter table raw.rows rename column swap to kind")
        else:
            self.run("alter table raw.rows alter column id type bigint")

    def lose_statistics(self, bad):
        self.run("alter table raw.rows set tblproperties ('write.metadata.metrics.default' = 'none')")
        self.append(bad)
        self.run("alter table raw.rows unset tblproperties ('write.metadata.metrics.default')")

    def compact(self, bad):
        self.run("call lake.system.rewrite_data_files('raw.rows', options => map('rewrite-all', 'true'))")


STEPS = (
    ["append"] * 4
    + ["append_outside"] * 2
    + ["merge", "merge", "delete", "delete", "compact", "hide_by_delete_files", "change_columns", "lose_statistics"]
)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_over_random_histories_no_shortcut_passes_what_the_query_fails(shop, seed):
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": [SOURCE, {"name": "parents"}]}]}})
    lake = open_lake(shop.root, server_side_parameters=SPARK_SETTINGS)
    workspace = SparkWorkspace(lake, None, print)
    run = Executor(workspace, workspace.sessions.shared).run
    run("create schema raw; create table raw.parents using iceberg as select cast(id as int) as id from range(1, 10)")
    run("create table raw.rows (id int, code string, kind string, parent bigint, score double) using iceberg")
    shop.dbt("test")
    statements = [path.read_text() for path in sorted((shop.root / "target" / "run").rglob("*.sql"))]
    assert len(statements) == 8 and all(map(recognise, statements))
    history, seen = History(shop, run, seed), set()
    for number in range(24):
        good, step = shop.pointers(), history.random.choice(STEPS) if number else "append"
        getattr(history, step)(number > 0 and history.random.random() < 0.5)
        counts = run(
            " union all ".join(f"select {index} as n, failures from ({sql})" for index, sql in enumerate(statements))
        )
        failures = dict(counts[-1].result.rows)
        for index, sql in enumerate(statements):
            proof = Proof.of(workspace, recognise(sql), {})
            way = proof.attempt()
            assert not (way and failures[index]), f"step {number}, {step}: {way} passed {sql}"
            seen.add(way or ("failed" if failures[index] else "query"))
            if not failures[index]:
                proof.remember()
        if any(failures.values()):
            with lake.database.transaction() as connection:
                for name in ("rows", "parents"):
                    connection.exec_driver_sql(
                        "update iceberg_tables set metadata_location = ? where table_name = ?",
                        (good[f"raw.{name}"], name),
                    )
    workspace.sessions.close()
    assert seen >= {"statistics", "new files", "files", "failed"}


TEXT_KEY, DATE_KEY = "concat('007-', lpad(id, 3, '0'))", "date_add(date'2024-01-01', int(id))"


@pytest.mark.parametrize(
    ("strategy", "key"),
    [
        ("merge", "id"),
        ("merge", DATE_KEY),
        ("delete+insert", TEXT_KEY),
        pytest.param("merge", TEXT_KEY, marks=pytest.mark.slow),
        pytest.param("delete+insert", "id", marks=pytest.mark.slow),
        pytest.param("delete+insert", DATE_KEY, marks=pytest.mark.slow),
    ],
)
def test_a_bounded_merge_scans_less_and_gives_the_same_rows(shop, monkeypatch, strategy, key):
    monkeypatch.setattr(merges, "LARGE_TABLE", 1)
    rows = f"select if(id = 105, null, {key}) as k, {{{{ var('n') }}}} as n from range({{{{ var('ids') }}}})"
    shop.write(
        {"models/orders.sql": model(rows, materialized="incremental", incremental_strategy=strategy, unique_key="k")}
    )
    shop.dbt("build", n=0, ids="0, 100, 1, 1")
    shop.dbt("build", n=0, ids="100, 200, 1, 1")
    found = {}
    for shortcuts in (True, False):
        shop.profile(shortcuts=shortcuts)
        run = shop.dbt("build", branch=f"b{shortcuts}", n=1, ids="100, 210, 5")
        found[shortcuts] = (
            shop.sql("select * from a.orders", f"b{shortcuts}"),
            run.results["orders"]["adapter_response"]["metrics"],
        )
    assert found[True][0] == found[False][0] and len(found[True][0]) == 203
    assert found[True][1]["files_scanned"] < found[False][1]["files_scanned"]


@pytest.mark.parametrize("strategy", ["merge", pytest.param("delete+insert", marks=pytest.mark.slow)])
def test_a_merge_seeks_its_files_unless_each_is_sure_to_match_and_rewrites_no_other(shop, monkeypatch, strategy):
    monkeypatch.setattr(merges, "LARGE_TABLE", 1)
    search = "spark.sql.optimizer.runtime.rowLevelOperationGroupFilter.enabled"
    rows = "select id, {{ var('n') }} as n from range({{ var('ids') }})"
    shop.write(
        {"models/orders.sql": model(rows, materialized="incremental", incremental_strategy=strategy, unique_key="id")}
    )
    for start in (0, 100, 200):
        shop.dbt("build", n=0, ids=f"{start}, {start + 100}, 2, 1")
    for name, ids, rewritten, seeks in (
        ("looks_back", range(190, 320, 2), 2, False),
        ("only_new", range(300, 320), 0, False),
        ("skips_a_file", range(98, 320, 200), 2, True),
        ("between_keys", range(251, 320, 2), 0, True),
    ):
        said = []
        batch = f"{ids.start}, {ids.stop}, {ids.step}"
        shop.dbt("build", branch=name, n=1, ids=batch, on_event=lambda event, said=said: said.append(event.info.msg))
        expected = dict.fromkeys(range(0, 300, 2), 0) | dict.fromkeys(ids, 1)
        assert sorted(shop.sql("select id, n from a.orders", name)) == sorted(expected.items())
        removed = "select max_by(int(coalesce(summary['deleted-data-files'], 0)), committed_at) from a.orders.snapshots"
        assert shop.sql(removed, name) == [(rewritten,)]
        assert re.findall(rf"{search} = (\w+)", "\n".join(said)) == ([] if seeks else ["false", "true"])
