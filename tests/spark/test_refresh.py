"""A table with `refresh: auto` gets the rows of a full build from those that changed, or says why it was built."""

import json
from unittest import mock

import pytest

from dbt.wap.refresh import cost
from dbt.wap.refresh.prepare import Preparation
from dbt.wap.spark.sessions.session import Session
from tests.support.models import model
from tests.support.refresh import delete_by_equality, differences, spark_on_main, statement_of, ways

S, DIM = "{{ source('raw', 's') }}", "{{ source('raw', 'dim') }}"
SOURCES = [{"name": "raw", "tables": [{"name": "s"}, {"name": "dim"}]}]
TOTALS = f"select k, sum(v) as total from {S} group by k"


def auto(sql, **config):
    return model(sql, **{"materialized": "table", "refresh": "auto", **config})


@pytest.fixture
def spark(shop):
    shop.write({"models/schema.yml": {"sources": SOURCES}})
    with spark_on_main(shop) as run:
        run("create schema raw")
        run("create table raw.s as select * from values (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, null, 40) t(id, k, v)")
        run("create table raw.dim as select * from values (1, 'one'), (2, 'two') t(k, name)")
        yield run


def built(shop, spark, *command, **keywords):
    """Runs dbt, and checks every table that it refreshed."""
    run = shop.dbt(*command or ["build"], **keywords)
    for name, way in ways(run).items():
        assert way not in ("append", "keys") or not any(differences(spark, run.results[name])), name
    return run


def planned(shop):
    return {
        each["name"]: each["reason"] if each["method"] == "built" else each["method"]
        for each in shop.wap("plan", "--json")
    }


def operations(shop, name):
    """Since the first build."""
    return [each.summary.operation.value for each in shop.table(name).snapshots()[1:]]


def test_a_chain_is_refreshed_in_one_commit_each_and_what_a_change_leaves_alone_is_reused(shop, spark):
    shop.write(
        {
            "models/named.sql": auto(f"select id, k, v, name from {S} left join {DIM} using (k)"),
            "models/ranked.sql": auto("select *, rank() over (partition by k order by v) as n from {{ ref('named') }}"),
            "models/names.sql": model(
                "select name, count(distinct v) as n from {{ ref('ranked') }} group by name",
                materialized="materialized_view",
            ),
            "models/ids.sql": auto(f"select id from {S}"),
            "models/top.sql": model("select max(id) as id from {{ ref('ids') }}", materialized="table"),
        }
    )
    assert set(ways(shop.dbt("build")).values()) == {"new"}
    spark("insert into raw.s values (5, 2, 5), (6, 3, 60)")
    assert planned(shop) == {**dict.fromkeys(["named", "ranked", "names", "ids"], "refreshed"), "top": "input"}
    run = built(shop, spark)
    messages = {name: run.results[name]["message"] for name in ("named", "ranked", "names")}
    assert messages == {"named": "REFRESHED 2 new rows", "ranked": "REFRESHED 2 keys", "names": "REFRESHED 2 keys"}
    assert run.results["named"]["adapter_response"]["reuse"] == {
        "method": "refreshed",
        "reason": "input",
        "detail": "raw.s changed",
    }
    assert "Refreshed 4 tables from the rows that changed." in run
    assert (operations(shop, "a.named"), operations(shop, "a.ranked")) == (["append"], ["overwrite"])
    assert shop.table("a.ranked").schema().column_names == ["id", "k", "v", "name", "n"]

    spark("update raw.s set v = 11 where id = 1")  # Its file is rewritten, with three more rows.
    spark("call lake.system.rewrite_data_files(table => 'raw.s', options => map('rewrite-all', 'true'))")
    spark("insert into raw.dim values (3, 'three')")
    run = built(shop, spark)
    assert run.results["ids"]["message"] == "REFRESHED 0 new rows" and ways(run)["top"] == "reused"
    assert run.results["named"]["message"] == "REFRESHED 2 keys"  # Rows 1 and 6.
    assert "Main equals a full build" in shop.wap("verify")
    assert "Nothing to do" in shop.dbt("build")


def test_what_cannot_be_refreshed_is_built_and_the_log_and_the_plan_say_what_to_change(shop, spark):
    queries = {
        "cut": (f"select id from {S} order by id limit 2", "shape", "goes through `limit`. Keep that part in a view"),
        "total": (f"select sum(v) as v from {S}", "shape", "an aggregate without `group by`"),
        "ranked": (f"select id, rank() over (order by v) as n from {S}", "shape", "a window without `partition by`"),
        "rolled": (f"select k, sum(v) as v from {S} group by rollup(k)", "shape", "`rollup`"),
        "keyless": (f"select sum(v) as v from {S} group by k", "shape", "none of its columns is kept by every"),
        "unlisted": (f"select * from {DIM} where k not in (select v from {S})", "shape", "try `not exists`"),
        "stamped": (f"select id, now() as at from {S}", "clock", "move that into a view on top"),
        "drawn": (f"select id, rand() as r from {S}", "function", "move that into a view on top"),
    }
    shop.write({f"models/{name}.sql": auto(sql, reuse=True) for name, (sql, _, _) in queries.items()})
    shop.write(
        {"models/capped.sql": auto(f"select id, name from {S} join (select * from {DIM} order by k limit 1) using (k)")}
    )
    shop.dbt("build")
    spark("insert into raw.s values (0, 1, 1)")
    expected = {name: code for name, (_, code, _) in queries.items()}
    assert planned(shop) == {**expected, "capped": "refreshed"}
    run = built(shop, spark)
    assert ways(run) == {**expected, "capped": "append"}
    assert [name for name, (_, _, words) in queries.items() if words not in run.results[name]["message"]] == []


def test_incremental_fails_where_auto_builds_in_full_and_a_wrong_word_stops_the_command(shop, spark):
    shop.write({"models/t.sql": auto(TOTALS, refresh="full")})
    shop.dbt("build")
    shop.write(
        {"models/t.sql": auto(TOTALS, refresh="Incremental"), "models/new.sql": auto(TOTALS, refresh="incremental")}
    )
    spark("delete from raw.s where k is null")
    assert ways(built(shop, spark)) == {"t": "keys", "new": "new"}

    shop.write({"models/t.sql": auto(TOTALS + " having k > 1", refresh="incremental")})
    before = shop.main_state()
    assert planned(shop)["t"] == "refused"
    run = shop.dbt("build", ok=False)
    assert "would have to be built in full, as its code changed" in run and "--full-refresh" in run
    before.assert_unchanged()
    assert set(ways(shop.dbt("build", "--full-refresh")).values()) == {"full_refresh"}

    shop.write({"models/t.sql": auto(TOTALS, refresh="yes")})
    assert "`refresh` of t is 'yes'. Set it to full, auto or incremental." in shop.dbt("build", ok=False)


def test_an_expired_snapshot_a_lost_file_and_a_new_column_mean_a_full_build(shop, spark):
    shop.write({"models/t.sql": auto(TOTALS)})
    shop.dbt("build")
    spark("delete from raw.s where id = 1")
    spark("call lake.system.expire_snapshots(table => 'raw.s', older_than => timestamp '2999-01-01', retain_last => 1)")
    assert ways(shop.dbt("build")) == {"t": "expired"}

    files = [each.file.file_path for each in shop.table("raw.s").scan().plan_files()]
    spark("insert overwrite raw.s values (7, 7, 7)")
    for each in files:
        shop.table("raw.s").io.delete(each)
    assert ways(shop.dbt("build")) == {"t": "failed"} and shop.rows("a.t") == [(7, 7)]

    spark("alter table raw.s add column note string")
    assert ways(shop.dbt("build")) == {"t": "columns"}
    spark("insert into raw.s values (8, 7, 1, 'new')")
    assert ways(built(shop, spark)) == {"t": "keys"}


def test_a_table_that_was_edited_is_built_and_one_that_was_undone_too(shop, spark):
    shop.write({"models/t.sql": auto(TOTALS)})
    shop.dbt("build")
    spark("insert into raw.s values (5, 5, 5)")
    spark("delete from a.t where k = 1")
    assert ways(shop.dbt("build")) == {"t": "output"}
    spark("insert into raw.s values (6, 6, 6)")
    assert ways(built(shop, spark)) == {"t": "keys"}
    shop.wap("undo", "--yes")
    spark("insert into raw.s values (7, 7, 7)")
    assert ways(shop.dbt("build")) == {"t": "output"} and len(shop.rows("a.t")) == 6


def test_hooks_run_around_a_refresh_unless_they_change_its_rows_or_its_session(shop, spark):
    spark("create table raw.log (id int)")
    shop.write(
        {
            "models/logged.sql": auto(TOTALS, post_hook="insert into raw.log values (1)"),
            "models/doubled.sql": auto(TOTALS, post_hook="update {{ this }} set total = total * 2", reuse=True),
            "models/zoned.sql": auto(TOTALS, pre_hook="set time zone '{{ \"UTC\" }}'"),
            "models/plain.sql": auto(TOTALS, pre_hook="set time zone 'UTC'"),
        }
    )
    shop.dbt("build")
    spark("insert into raw.s values (5, 2, 5)")
    assert ways(built(shop, spark)) == {"logged": "keys", "doubled": "hooks", "zoned": "hooks", "plain": "keys"}
    assert shop.ids("raw.log") == [1, 1] and shop.rows("a.doubled") == [(1, 60), (2, 70), (None, 80)]


def test_a_rejected_refresh_stays_off_main_and_the_next_starts_from_mains_rows(shop, spark):
    tests = [
        {"name": "t", "columns": [{"name": "v", "data_tests": ["not_null"]}, {"name": "id", "data_tests": ["unique"]}]}
    ]
    shop.write({"models/t.sql": auto(f"select * from {S}"), "models/schema.yml": {"sources": SOURCES, "models": tests}})
    shop.write({"models/sums.sql": auto("select k, sum(v) as v from {{ ref('t') }} group by k")})
    shop.dbt("build")
    spark("insert into raw.s values (5, 2, null), (6, 2, 6)")
    before = shop.main_state()
    assert ways(shop.dbt("run")) == {"t": "append", "sums": "keys"}
    shop.dbt("test", ok=False)
    before.assert_unchanged()

    spark("delete from raw.s where v is null")
    assert ways(shop.dbt("run")) == {"t": "append", "sums": "keys"}
    run = shop.dbt("test")
    assert shop.ids("a.t") == [1, 2, 3, 4, 6] and (2, 36) in shop.rows("a.sums")
    assert {each["adapter_response"]["audit"] for each in run.results.values()} == {"statistics", "new files"}


def test_quarantine_and_its_limit_are_as_in_a_full_build(shop, spark):
    rule = {"not_null": {"config": {"meta": {"quarantine": {"max_fraction": 0.4}}}}}
    tests = [{"name": "t", "columns": [{"name": "k", "data_tests": [rule]}]}]
    shop.write({"models/t.sql": auto(f"select * from {S}"), "models/schema.yml": {"sources": SOURCES, "models": tests}})
    shop.dbt("build")
    spark("insert into raw.s values (5, null, 5)")  # All of this batch, and two fifths of the table.
    assert ways(shop.dbt("build")) == {"t": "append"}
    assert (shop.ids("a.t"), shop.ids("a.t__quarantine")) == ([1, 2, 3], [4, 5])
    spark("update raw.s set k = if(id = 1, null, 4) where id in (1, 4)")
    assert ways(shop.dbt("build")) == {"t": "keys"}
    assert (shop.ids("a.t"), shop.ids("a.t__quarantine")) == ([2, 3, 4], [1, 5])
    assert "Main equals a full build" in shop.wap("verify")
    spark("delete from raw.s where id = 2")
    assert "2 of the batch's 4 rows (50.0%) fail" in shop.dbt("build", ok=False)


def test_a_volume_anomaly_measures_the_table_and_not_the_rows_that_were_rewritten(shop, spark):
    tests = [{"name": "t", "data_tests": [{"wap_anomaly": {"name": "volume", "arguments": {"metric": "rows_added"}}}]}]
    shop.write({"models/t.sql": auto(TOTALS), "models/schema.yml": {"sources": SOURCES, "models": tests}})
    shop.dbt("build")
    spark("insert into raw.s values (5, 1, 5), (6, 2, 6), (7, 7, 7)")
    run = built(shop, spark)
    assert run.results["t"]["message"] == "REFRESHED 3 keys" and "rows_added is 1," in json.dumps(run.results["volume"])


def test_a_promoted_table_catches_up(shop, spark):
    shop.write({"models/t.sql": auto(TOTALS), "models/big.sql": auto("select * from {{ ref('t') }} where total > 30")})
    shop.dbt("build")
    shop.write({"models/t.sql": auto(TOTALS.replace("sum(v)", "sum(v) + 1"), refresh="incremental")})
    shop.write({"models/big.sql": auto("select * from {{ ref('t') }} where total > 31")})
    shop.dbt("build", "--full-refresh", branch="pr")
    spark("insert into raw.s values (5, 2, 5)")
    run = built(shop, spark, env={"DBT_WAP_REUSE_FROM": "pr"})
    assert ways(run) == {"t": "keys", "big": "keys"} and run.results["t"]["adapter_response"]["reuse"]["branch"] == "pr"
    shop.wap("branch", "drop", "pr", "--yes")
    assert shop.rows("a.big") == [(2, 36), (None, 41)]


def test_an_input_that_moves_during_a_refresh_means_a_full_build(shop, spark):
    shop.profile(unbranched=["raw"])
    shop.write({"models/t.sql": auto(TOTALS)})
    shop.dbt("build")
    spark("insert into raw.s values (5, 2, 5)")
    prepare = Preparation.refresh

    def overtaken(*arguments):
        found = prepare(*arguments)
        spark("insert into raw.s values (6, 1, 1), (7, 2, 1)")
        return found

    with mock.patch.object(Preparation, "refresh", overtaken):
        run = shop.dbt("build")
    assert ways(run) == {"t": "moved"} and not any(differences(spark, run.results["t"]))


def test_overwriting_the_stale_files_gives_the_rows_and_figures_of_a_merge(shop, spark):
    layout = {"partition_by": "bucket(2, k)"}
    shop.write({"models/t.sql": auto(TOTALS, **layout), "models/old.sql": auto(TOTALS, **layout)})
    shop.write({"models/merged.sql": auto(TOTALS, **layout, tblproperties={"format-version": "3"})})
    shop.dbt("build")
    spark("update raw.s set k = 7 where k = 2")
    request = Session.request

    def of_an_older_jar(session, name, about="", **facts):
        return request(session, "unknown" if name == "pick" and "old" in about else name, about, **facts)

    with mock.patch.object(Session, "request", of_an_older_jar):
        run = built(shop, spark)
    assert set(ways(run).values()) == {"keys"}
    assert ["merge into" in statement_of(shop, each) for each in ("t", "old", "merged")] == [False, True, True]
    for name in ("t", "old", "merged"):
        response = run.results[name]["adapter_response"]
        figures = [response["metrics"][f"rows_{each}"] for each in ("inserted", "deleted", "copied")]
        assert (response["rows_affected"], *figures) == (2, 1, 1, 1), name


def test_a_write_to_the_table_during_its_refresh_means_a_full_build(shop, spark):
    shop.write({"models/t.sql": auto(TOTALS)})
    shop.dbt("build")
    spark("insert into raw.s values (5, 2, 5)")
    prepare = Preparation.refresh

    def overtaken(preparation, *arguments):
        found = prepare(preparation, *arguments)
        preparation._session.run("insert into a.t values (2, 999)")
        return found

    with mock.patch.object(Preparation, "refresh", overtaken):
        run = shop.dbt("build")
    assert ways(run) == {"t": "failed"} and not any(differences(spark, run.results["t"]))


def test_it_builds_in_full_where_that_is_cheaper(shop, spark):
    spark("create or replace table raw.s partitioned by (k) as select id, id % 20 as k, id * 7 as v from range(4000)")
    latest = f"select * from (select *, rank() over (partition by id order by v) as n from {S}) where n = 1"
    windowed = f"select *, sha2(string(id), 512) as wide, rank() over (partition by k order by v) as n from {S}"
    shop.write(
        {
            "models/buried.sql": auto(f"select k, sum(v) as v from ({latest}) group by k"),
            "models/scattered.sql": auto(windowed),
            "models/clustered.sql": auto(windowed, partition_by="k"),
        }
    )
    shop.dbt("build")
    spark("insert into raw.s values (4000, 3, 0)")
    with mock.patch.object(cost, "_FEW_ROWS", 1000):
        run = built(shop, spark)
        assert ways(run) == {"buried": "cheaper", "scattered": "cheaper", "clustered": "keys"}
        assert "no filter on k gets down to raw.s" in run and "Set `partition_by` or `sort_by` to k" in run
        figures = run.results["clustered"]["adapter_response"]["metrics"]
        assert figures["files_removed"] == 1 and figures["files_scanned"] < 10
        spark("insert into raw.s values (4001, 4, 0)")
        with mock.patch.object(cost, "_WORTH_SAMPLING", 1000):
            run = built(shop, spark)
        assert ways(run) == {"buried": "cheaper", "scattered": "cheaper", "clustered": "keys"}
        assert "are spread over its files" in run
        spark("update raw.s set v = v + 1")
        assert "the changed files of raw.s hold 8,004 rows" in shop.dbt("build", "--select", "clustered")


def test_values_that_compare_oddly_are_followed(shop, spark):
    spark(
        "create or replace table raw.s tblproperties ('format-version' = '3') as select id, id % 2 as k, 0.0d as f, "
        "map('a', id) as m, parse_json('1') as j, named_struct('x', id) as `odd name`, 'a' as text, "
        "timestamp '2024-01-01 00:00:00' + make_interval(0, 0, 0, 0, 0, int(id) * 2) as at from range(3)"
    )
    queries = {
        "zero": f"select id, cast(f as string) as f from {S}",
        "mapped": f"select id, m from {S}",
        "loose": f"select id, to_json(j) as j, `odd name` from {S}",
        "cased": f"select k, count(*) as n from {S} group by k, text collate utf8_lcase",
        "sessions": f"select k, session_window.start from {S} group by k, session_window(at, '5 minutes')",
        "hourly": f"select window.start, count(*) as n from {S} group by window(at, '1 hour')",
        "pivoted": f"select * from (select k, text, id from {S}) pivot (sum(id) for text in ('a' as x, 'A' as y))",
        "spined": f"select day, count(id) as n from (select row_number() over (order by id) - 1L as day from range(4)) "
        f"left join {S} on k = day group by day",
    }
    shop.write({f"models/{name}.sql": auto(sql) for name, sql in queries.items()})
    shop.dbt("build")
    spark(
        "update raw.s set f = double('-0.0'), m = map('b', 1), j = parse_json('2'), "
        "text = 'A', at = at - interval 1 hour where id = 0"
    )
    spark("update raw.s set k = 3 where id = 1")
    assert ways(built(shop, spark)) == dict.fromkeys(queries, "keys")
    assert (0, "-0.0") in shop.rows("a.zero")


def test_many_keys_are_bounded_by_ranges_that_lose_none(shop, spark):
    rows = (
        "select id * id - 9000 as id, concat(if(id % 2 = 0, 'é', 'a'), id) as k, date_from_unix_date(int(id) * 99) as v"
    )
    spark(f"create or replace table raw.s as {rows} from range(600)")
    shop.write({"models/t.sql": auto(f"select id, k, v, count(*) as n from {S} group by all")})
    shop.dbt("build")
    spark(f"insert into raw.s {rows} from range(600) where id < 150 or id > 450 union all select null, null, null")
    assert built(shop, spark).results["t"]["message"] == "REFRESHED 300 keys"


def test_small_files_are_compacted_on_the_way_and_that_is_no_change_downstream(shop, spark):
    spark("create or replace table raw.s partitioned by (k) as select id, id % 9 as k, id as v from range(9)")
    shop.write({"models/t.sql": auto(f"select * from {S}", partition_by="k", sort_by="v")})
    shop.write({"models/copy.sql": auto("select * from {{ ref('t') }}")})
    shop.dbt("build")
    for number in (1, 2, 3):
        spark(f"insert into raw.s select id + {number * 9}, id % 9, id from range(9)")
        assert ways(built(shop, spark)) == {"t": "append", "copy": "append"}
    assert operations(shop, "a.t") == ["append", "append", "replace", "append"]
    assert len(shop.table("a.t").scan().plan_files()) == 18


def test_equality_deletes_are_followed_though_the_model_does_not_read_their_column(shop, spark):
    shop.write({"models/totals.sql": auto(TOTALS)})
    shop.dbt("build")
    delete_by_equality(shop, "raw.s", "id", 1, 3)
    spark("insert into raw.s values (1, 5, 50)")
    assert ways(built(shop, spark)) == {"totals": "keys"}
    delete_by_equality(shop, "raw.s", "id", 4)
    assert ways(built(shop, spark)) == {"totals": "keys"}
    assert shop.rows("a.totals") == [(1, 20), (5, 50)]


def test_a_materialized_view_follows_on_configuration_change(shop, spark):
    def build(choice, ok=True, **layout):
        config = {"materialized": "materialized_view", "on_configuration_change": choice, **layout}
        shop.write({"models/totals.sql": model(TOTALS, **config)})
        return shop.dbt("build", ok=ok)

    build("fail")
    assert "Configuration changes were identified" in build("fail", ok=False, partition_by="k")
    assert "Configuration changes were identified" in build("continue", partition_by="k")
    assert shop.table("a.totals").spec().is_unpartitioned()
    build("apply", partition_by="k")
    assert not shop.table("a.totals").spec().is_unpartitioned()


def test_comments_on_columns_do_not_stand_in_the_way(shop, spark):
    docs = {"relation": True, "columns": True}
    shop.write({"models/totals.sql": auto(TOTALS, persist_docs=docs)})
    shop.write({"models/large.sql": auto("select * from {{ ref('totals') }} where total > 30", persist_docs=docs)})
    described = [{"name": it, "columns": [{"name": "k", "description": f"Of {it}"}]} for it in ("totals", "large")]
    shop.write({"models/docs.yml": {"models": described}})
    shop.dbt("build")
    for number in (5, 6):
        spark(f"insert into raw.s values ({number}, 1, 1)")
        assert ways(built(shop, spark)) == {"totals": "keys", "large": "keys"}
    assert shop.table("a.large").schema().find_field("k").doc == "Of large"


def test_a_query_whose_changes_take_far_more_work_to_find_is_built(shop, spark):
    """As in Fivetran's Stripe package, where planning 15 of them filled the heap."""
    windows = ", ".join(f"max(v) over (partition by p{number}) as w{number}" for number in range(15))
    parts = ", ".join(f"id % {number + 2} as p{number}" for number in range(15))
    shop.write({"models/filled.sql": auto(f"select id, {windows} from (select id, v, {parts} from {S})")})
    shop.dbt("build")
    spark("insert into raw.s values (5, 1, 50)")
    assert "finding its changed rows would read tables 15 times, against 1" in shop.dbt("build")
