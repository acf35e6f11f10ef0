"""What has not changed is not run again, and whatever could change a result is noticed."""

import time
from pathlib import Path
from unittest import mock

import pytest

from dbt.wap.spark.runtime.jvm import JVM
from tests.support.reuse import TABLE, S, built, decided, ids, load, planned, schema

APPEND = "{{ config(materialized='incremental', incremental_strategy='append') }} "
NEWER = "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}"
UNIT = {"name": "doubles", "model": "t", "given": [{"input": "ref('v')", "rows": [{"id": 2}]}]}


def test_a_build_runs_what_changed_and_with_nothing_to_do_needs_no_spark(shop):
    load(shop, "raw.s", 1, 2)
    shop.write(
        {
            "seeds/kinds.csv": "id,kind\n1,a\n",
            "models/v.sql": f"select id from {S}",
            "models/e.sql": "{{ config(materialized='ephemeral') }} select id, kind from {{ ref('kinds') }}",
            "models/t.sql": TABLE + "select id * 2 as id from {{ ref('v') }}",
            "models/k.sql": TABLE + "select id, kind from {{ ref('e') }}",
            "models/unit.yml": {"unit_tests": [{**UNIT, "expect": {"rows": [{"id": 4}]}}]},
            "tests/small.sql": "select * from {{ ref('t') }} where id > {{ var('most', 100) }}",
            **schema(k=["unique"]),
        }
    )
    assert set(decided(shop.dbt("build")).values()) == {"new"}

    before = shop.main_state()
    with mock.patch.object(JVM, "root", side_effect=AssertionError("Spark was asked for")):
        assert set(planned(shop).values()) == {"reused"}
        again = shop.dbt("build")
    assert "Nothing to do" in again and "Reused 4 of 4 relations and 3 of 3 tests." in again
    assert {(each["status"], each["message"]) for each in again.results.values()} == {
        ("success", "REUSED"),
        ("pass", "REUSED"),
    }
    assert (shop.pointers(), shop.files()) == (before.pointers, before.files)
    assert [each["state"] for each in shop.wap("log", "--json")].count("published") == 1

    load(shop, "raw.s", 3)
    shop.write({"models/k.sql": TABLE + "-- Of each kind.\nselect id,  kind\nfrom {{ ref('e') }}"})
    expected = {"v": "input", "t": "input", "small": "input"}
    assert {name: each for name, each in planned(shop).items() if each != "reused"} == expected
    assert "differs from a full build in 1 of 4" in shop.wap("verify", code=1)
    third = shop.dbt("build")
    assert built(third) == expected and "(built, as raw.s changed)" in third.results["t"]["message"]
    assert shop.ids("a.t") == [2, 4, 6]

    shop.write(
        {"seeds/kinds.csv": "id,kind\n1,b\n", "models/unit.yml": {"unit_tests": [{**UNIT, "expect": {"rows": []}}]}}
    )
    assert decided(shop.dbt("test", "-s", "doubles", ok=False)) == {"t": "expected"}  # Its id has its model's name.
    shop.write({"models/unit.yml": None})
    assert built(shop.dbt("build", most=5, ok=False))["small"] == "code"
    assert built(shop.dbt("build")) == {"kinds": "seed", "k": "input", "unique_k_id": "input"}
    files = shop.files()
    assert "Main equals a full build: 4 relations" in shop.wap("verify")
    assert {each for each in shop.files().keys() - files.keys() if each.suffix == ".parquet"} == set()

    assert set(decided(shop.dbt("build", "--full-refresh")).values()) == {"full_refresh"}
    assert set(decided(shop.dbt("build", "-s", "k", env={"DBT_WAP_REUSE": "False"})).values()) == {"off"}


def test_whatever_may_differ_each_time_is_built(shop, tmp_path):
    load(shop, "raw.s", 1)
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "one.json").write_text('{"id": 1}')
    queries = {
        "stamp": ("select current_timestamp() as id", "clock"),
        "folded": ("select * from values (timestamp 'now') t(id)", "clock"),
        "cast_now": ("select cast('NOW' as timestamp) as id", "clock"),
        "spelt_out": ("select cast(concat('n', 'ow') as timestamp) as id", "clock"),
        "fixed_day": ("select cast(concat('2020-', lpad('1', 2, '0'), '-01') as date) as id", "reused"),
        "nested": (
            f"with c as (select id from {S} where exists (select 1 where id < unix_timestamp())) table c",
            "clock",
        ),
        "behind": ("select * from {{ ref('ticking') }}", "input"),
        "chance": ("select uuid() as id", "function"),
        "salted": ("select aes_encrypt('a', '0123456789abcdef') as id", "function"),
        "sampled": (f"select * from {S} tablesample (50 percent)", "function"),
        "by_path": (f"select * from json.`{tmp_path}/files`", "unversioned"),
        "history": ("select snapshot_id from raw.s.snapshots", "unversioned"),
        "placed": (f"select _file as file from {S}", "unversioned"),
        "listed": ("select table_name from information_schema.tables", "unversioned"),
        "temporary": ("select * from passing", "unversioned"),
        "variable": ("select '${env:HOME}' as id", "unversioned"),
        "hooked": ("{{ config(post_hook='insert into raw.other select 1') }} select 1 as id", "hooks"),
        "refused": ("{{ config(reuse=false) }} select 1 as id", "off"),
        "asked": ("{{ config(reuse=true, post_hook='insert into raw.other select 2') }} select now() as id", "reused"),
        "asked_of_files": (f"{{{{ config(reuse=true) }}}} select * from json.`{tmp_path}/files`", "unversioned"),
        "setting": ("{{ config(pre_hook='set spark.sql.ansi.enabled=true') }} select 1 as id", "reused"),
        "dated": ("select current_date as id, date 'today' as other", "reused"),
        "rich": (
            f"select id, nvl(max(id), 0) a, row_number() over (order by id) b, lpad(id, 2, '0') c, x, date_add(date "
            f"'2020-01-01', 1) d from {S} join (select 1L id) using (id) lateral view explode(array(1)) as x "
            f"where id in (select id from {S}) and id between 0 and 9 group by id, x order by 1 limit 5",
            "reused",
        ),
    }
    load(shop, "raw.other", 0)
    shop.configure(**{"on-run-start": "create or replace temporary view passing as select 1 as id"})
    shop.write({f"models/{name}.sql": TABLE + sql for name, (sql, _) in queries.items()})
    python = "def model(dbt, session):\n    dbt.config(materialized='table'{})\n    return dbt.source('raw', 's')"
    shop.write(
        {
            "models/ticking.sql": "select now() as id",
            "models/unseen.sql": TABLE
            + "-- depends_on: {{ ref('behind') }}\nselect * from identifier('a.' || 'ticking')",
            "models/py.py": python.format(""),
            "models/py_asked.py": python.format(", reuse=True"),
            **schema(),
        }
    )
    shop.dbt("run")
    expected = {name: each for name, (_, each) in queries.items()}
    expected |= {"ticking": "clock", "behind": "clock", "unseen": "clock", "py": "python", "py_asked": "reused"}
    assert decided(shop.dbt("run")) == expected
    assert shop.ids("raw.other") == [0, 1, 1, 2]

    load(shop, "raw.s", 2)
    with mock.patch("dbt.wap.reuse.choose.now_ms", return_value=int(time.time() + 86_400) * 1000):
        assert decided(shop.dbt("run", "-s", "dated", "py_asked")) == {"dated": "date", "py_asked": "input"}


def test_inputs_outputs_and_settings_that_dbt_does_not_know_of_are_noticed(shop):
    load(shop, "raw.s", 1)
    load(shop, "raw.other", 1)
    names = ("dropped", "edited", "altered", "robbed", "described", "compacted")
    shop.write({f"models/{name}.sql": TABLE + f"select id from {S}" for name in names} | schema())
    shop.write(
        {
            "models/hidden.sql": TABLE + "select id from identifier('raw.' || 'through')",
            "models/zoned.sql": TABLE + "select unix_seconds(timestamp '2020-01-01') as id",
        }
    )
    shop.sql("select 1")

    def by_hand(*statements):
        for each in statements:
            shop.wap("sql", each, "--branch", "hand")
        shop.wap("publish", "hand")

    shop.wap("branch", "create", "hand")
    by_hand("create view raw.through as select id from raw.other")
    shop.dbt("run")

    shop.catalog().drop_table("a.dropped")
    shop.table("a.edited").append(ids(9))
    with shop.table("a.altered").update_spec() as change:
        change.add_identity("id")
    Path(next(iter(shop.table("a.robbed").scan().plan_files())).file.file_path.removeprefix("file:")).unlink()
    shop.table("raw.s").append(ids())
    load(shop, "raw.other", 2)
    shop.configure(models={"shop": {"described": {"+tblproperties": {"owner.team": "x"}}, "+tags": ["harmless"]}})
    changed = dict.fromkeys(names[:4], "output") | {"described": "config", "hidden": "input"}
    assert built(shop.dbt("run")) == changed
    assert [shop.ids(f"a.{name}") for name in names[:4]] == [[1]] * 4

    shop.dbt(
        "run-operation",
        "run_query",
        "--args",
        "{sql: \"call system.rewrite_data_files('raw.other', options => map('rewrite-all', 'true'))\"}",
    )
    assert shop.table("raw.other").current_snapshot().summary.operation.value == "replace"
    assert built(shop.dbt("run")) == {}
    by_hand("create or replace view raw.through as select id + 1 as id from raw.other")
    assert built(shop.dbt("run")) == {"hidden": "input"}
    shop.wap("undo", "--yes")
    assert built(shop.dbt("run")) == {"hidden": "output"}

    shop.profile({"spark.sql.session.timeZone": "Asia/Tokyo"})
    assert built(shop.dbt("run", "-s", "zoned")) == {"zoned": "settings"}
    shop.configure(**{"on-run-start": "set time zone 'UTC'"})
    assert built(shop.dbt("run", "-s", "zoned")) == {"zoned": "session"}
    assert shop.ids("a.zoned") == [1577836800]
    shop.write({"macros/m.sql": "{% macro spark_wap__location_clause() %}{% endmacro %}"})
    assert "an override, spark_wap__location_clause" in shop.dbt("run", "-s", "zoned").results["zoned"]["message"]


def test_what_reads_through_a_model_that_refuses_reuse_is_not_reused(shop):
    shop.write(
        {
            "models/v.sql": "{{ config(reuse=false) }} select 1 as id",
            "models/e.sql": "{{ config(materialized='ephemeral', reuse=false) }} select 1 as id",
            "models/over_e.sql": "select id from {{ ref('e') }}",
            "models/child.sql": TABLE + "select id from {{ ref('v') }}",
            "models/first.sql": TABLE + "{{ config(reuse=true) }} select id from {{ ref('over_e') }}",
            "models/unlisted.sql": TABLE + "-- {{ ref('first') }}\nselect id from a.over_e",
            **schema(v=["unique"], e=["unique"]),
        }
    )
    shop.dbt("build")
    names = "v", "over_e", "child", "unlisted", "unique_v_id", "unique_e_id"
    assert decided(shop.dbt("build")) == {**dict.fromkeys(names, "off"), "first": "reused"}


def test_verify_compares_quarantined_rows_too(shop):
    load(shop, "raw.s", 1, 2, None)
    sifting = {"not_null": {"config": {"meta": {"quarantine": {"max_fraction": 0.5}}}}}
    shop.write({"models/t.sql": TABLE + f"select id from {S}", **schema(t=[sifting])})
    shop.dbt("build")
    said = shop.wap("verify", "--ignore", "nope")
    assert "2 relations compared" in said and "none of them has: nope" in said
    shop.table("a.t__quarantine").delete()
    assert "main lacks 1 row" in shop.wap("verify", code=1)


def test_a_table_of_another_catalog_is_followed_by_its_version(shop, tmp_path):
    catalog = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "hadoop", ".warehouse": str(tmp_path / "far")}
    shop.profile({f"spark.sql.catalog.far{key}": each for key, each in catalog.items()})
    shop.write({"models/t.sql": TABLE + "select id from far.x.s"})

    def run(sql):
        shop.dbt("run-operation", "run_query", "--args", f"{{sql: {sql}}}")

    run("create table far.x.s as select 1 as id")
    shop.dbt("run")
    assert decided(shop.dbt("run")) == {"t": "reused"}
    run("insert into far.x.s select 2")
    assert decided(shop.dbt("run")) == {"t": "input"} and shop.ids("a.t") == [1, 2]


def test_what_builds_on_itself_is_reused_once_a_run_has_changed_nothing(shop):
    load(shop, "raw.s", 1)
    snapshot = {
        "name": "snap",
        "relation": "source('raw', 's')",
        "config": {"unique_key": "id", "strategy": "check", "check_cols": "all"},
    }
    shop.write(
        {
            "models/newer.sql": APPEND + f"select id from {S} {NEWER}",
            "models/again.sql": APPEND + f"select id from {S}",
            "models/once.sql": APPEND + f"{{{{ config(reuse=true) }}}} select id from {S}",
            "models/child.sql": TABLE + "select id from {{ ref('newer') }}",
            "snapshots/snap.yml": {"snapshots": [snapshot]},
            **schema(),
        }
    )
    shop.dbt("build")
    assert built(shop.dbt("build")) == {"newer": "rerun", "again": "rerun", "snap": "rerun"}
    assert built(shop.dbt("build")) == {"again": "rerun"}
    assert (shop.ids("a.again"), shop.ids("a.once")) == ([1, 1, 1], [1])
    load(shop, "raw.s", 2)
    assert "reused" not in decided(shop.dbt("build")).values()
    assert shop.ids("a.child") == shop.ids("a.snap") == [1, 2]


def test_the_gate_asks_of_a_reused_model_what_it_would_of_a_rebuilt_one(shop):
    load(shop, "raw.s", 1, None)
    shop.write({"models/t.sql": TABLE + f"select id from {S}", **schema()})
    shop.dbt("run")
    shop.write({"models/child.sql": TABLE + "select id from {{ ref('t') }}", **schema(t=["not_null"])})
    assert decided(shop.dbt("run", "-s", "t")) == {"t": "reused"}
    assert "1 test awaited" in shop.dbt("run", "-s", "child")
    shop.dbt("test", ok=False)
    assert "a.child" not in shop.relations()


def test_the_tasks_of_a_branch_read_the_source_that_a_reused_model_was_built_from(shop):
    load(shop, "raw.s", 1)
    shop.write({"models/one.sql": TABLE + f"select id from {S}", **schema()})
    shop.dbt("run")
    shop.write({"models/two.sql": TABLE + f"select id from {S}"})
    assert decided(shop.dbt("run", "-s", "one", branch="dag")) == {"one": "reused"}
    load(shop, "raw.s", 2)
    assert "Kept reading raw.s" in shop.dbt("run", "-s", "two", branch="dag")
    shop.wap("publish", "dag")
    assert shop.ids("a.two") == shop.ids("a.one") == [1]


@pytest.mark.parametrize("commands", [["build"], ["run", "test"]])
def test_an_anomaly_test_sees_that_nothing_arrived(shop, commands):
    volume = {"wap_anomaly": {"name": "volume", "arguments": {"metric": "rows_added", "min_history": 2}}}
    shop.write({"models/t.sql": TABLE + f"select id from {S}", **schema(t=[volume])})
    for number in range(2):
        load(shop, "raw.s", number)
        shop.dbt("build")
    *_, last = (shop.dbt(each, ok=each == "run") for each in commands)
    assert decided(last)["volume"] == "always" and "rows_added is 0" in last
    assert len(shop.table("a.t").snapshots()) == 2


def test_publishing_what_passes_succeeds_when_that_is_on_main_already(shop):
    shop.write({"models/t.sql": TABLE + "select {{ var('n', 1) }} as id", "models/other.sql": TABLE + "select 1 as id"})
    shop.write(schema(t=["not_null"]))
    shop.dbt("build")
    shop.dbt("build", "-s", "t", n="int(null)", branch="alone", ok=False)
    shop.wap("publish", "alone", "--passing", code=1)
    shop.dbt("build", n="int(null)", branch="b", ok=False)
    shop.wap("publish", "b", code=1)
    assert "The rest was reused" in shop.wap("publish", "b", "--passing")
    assert shop.ids("a.t") == [1]


def test_a_value_that_means_nothing_is_refused(shop):
    shop.write({"models/t.sql": "{{ config(reuse='always') }} select 1 as id"})
    assert "Set it to auto, true or false" in shop.dbt("run", ok=False)
    assert "`DBT_WAP_REUSE` cannot be `maybe`" in shop.dbt("run", env={"DBT_WAP_REUSE": "maybe"}, ok=False)
