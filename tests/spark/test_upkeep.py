"""`dbt-wap maintain`, `dbt-wap retired` and bad input, on tables that dbt built."""

from tests.support.models import APPENDED, TABLE, checks, model, table
from tests.support.refresh import spark_on_main, ways

NOW = ("--keep", "0s", "--grace", "0s", "--yes")


def files_of(shop, name):
    return [each for each in shop.files() if f"/a/{name}/" in str(each) and not each.name.startswith(".")]


def test_small_files_and_delete_files_are_compacted_and_a_refresh_goes_on(shop):
    sums = model(
        "select id % 2 as odd, count(*) as n from {{ source('raw', 's') }} group by 1", materialized="materialized_view"
    )
    shop.write({"models/sums.sql": sums, "models/s.yml": {"sources": [{"name": "raw", "tables": [{"name": "s"}]}]}})
    with spark_on_main(shop) as spark:
        spark("create schema raw")
        mode = "tblproperties ('write.delete.mode' = 'merge-on-read')"
        spark(f"create table raw.s {mode} as select id from range(0, 14, 1, 7)")
        shop.dbt("build")
        spark("delete from raw.s where id in (1, 4)")
    shop.wap("branch", "create", "edit")
    shop.wap("sql", "--branch", "edit", "insert into raw.s values (99)")
    assert "could keep branch edit from publishing" in shop.wap("maintain", "raw.s", *NOW)
    shop.wap("branch", "drop", "edit", "--yes")

    (done,) = shop.wap("maintain", "raw.s", *NOW, "--json")["relations"]
    summary = shop.table("raw.s").current_snapshot().summary
    assert (done["small_files"], done["delete_files"]) == (6, 2)
    assert (summary["total-data-files"], summary["total-delete-files"], len(shop.ids("raw.s"))) == ("1", "0", 12)
    assert ways(shop.dbt("build")) == {"sums": "keys"} and shop.rows("a.sums") == [(0, 6), (1, 6)]
    shop.wap("maintain", "raw.s", "sums", *NOW)
    data = [each for each in shop.files() if "/raw/s/" in str(each) and each.suffix == ".parquet"]
    assert len([each for each in data if "deletes" not in each.name]) == 1
    assert "Nothing to do" in shop.dbt("build")


def test_old_metadata_and_a_purged_tables_files_go_once_no_undo_needs_them(shop):
    shop.write({"models/t.sql": TABLE, "models/pii.sql": TABLE, "models/v.sql": "select * from {{ ref('t') }}"})
    shop.write({"macros/m.sql": "{% macro wipe() %}{% do run_query('drop table a.pii purge') %}{% endmacro %}"})
    for number in range(3):
        shop.dbt("build", ids=[number])
    shop.write({"models/pii.sql": None})
    shop.dbt("run-operation", "wipe")
    before = shop.files()
    assert "Nothing to do" in shop.wap("maintain", "--yes") and shop.files() == before
    assert "a.pii (dropped)" in shop.wap("maintain", *NOW, "--dry-run")

    shop.wap("maintain", *NOW)
    assert files_of(shop, "pii") == [] and len(files_of(shop, "v")) == 1
    assert sorted(each.suffix for each in files_of(shop, "t")) == [".avro", ".avro", ".json", ".json", ".parquet"]
    assert shop.sql("select * from a.v") == [(2,)]


def test_retired_models_are_listed_and_dropped_as_a_publication_that_can_be_undone(shop):
    hooked = table("select 1 as id", post_hook="create or replace table a.by_hook as select 1 as id")
    shop.write({"models/old.sql": TABLE, "models/off.sql": TABLE, "models/kept.sql": hooked})
    shop.write({"models/shown.sql": "select * from a.old -- {{ ref('old') }}"})
    shop.dbt("build", ids=[1])
    shop.dbt("build", "--target", "dev", "--select", "off", ids=[1])
    assert "nothing that this project published and no longer has" in shop.wap("retired")
    shop.write({"models/old.sql": None, "models/shown.sql": None, "models/off.sql": model("select 1", enabled=False)})
    listed = {it["name"]: (it["disabled"], it["read_by"]) for it in shop.wap("retired", "--json")["relations"]}
    assert listed == {"a.off": (True, []), "a.old": (False, ["a.shown"]), "a.shown": (False, [])}

    before = shop.relations()
    assert "a.old is read by a.shown" in shop.wap("retired", "--drop", "old", "--yes", code=2)
    assert "There is no kept among the retired" in shop.wap("retired", "--drop", "kept", "--yes", code=2)
    shop.wap("retired", "--drop", typed="n\n", code=1)
    assert shop.relations() == before
    assert shop.wap("retired", "--drop", "--yes", "--json")["dropped"] == ["a.old", "a.shown"]
    assert before - shop.relations() == {"a.old", "a.shown"}
    shop.wap("maintain", "--grace", "0s", "--yes")
    shop.wap("undo", "--yes")
    assert shop.sql("select * from a.shown") == [(1,)]


def test_a_branch_may_be_named_by_a_number(shop):
    shop.write({"models/t.sql": TABLE})
    for number in range(2):
        shop.dbt("build", ids=[number])
    shop.profile(branch=1, reuse_from=[3, "pr-*"])
    assert "Publish: dbt-wap publish 1" in shop.dbt("build", ids=[7])
    assert "Branch 1 against main" in shop.wap("diff", "1") and "Publication 1" in shop.wap("diff", "p1")
    shop.wap("publish", "1")
    assert shop.ids("a.t") == [7]


def test_a_pattern_that_is_no_regular_expression_is_named(shop):
    for pattern in ("[a-", "*"):
        shop.write(
            {
                "models/t.sql": TABLE,
                "models/s.yml": checks("t", tests=[{"wap_pattern": {"arguments": {"pattern": pattern}}}]),
            }
        )
        run = shop.dbt("build", ok=False, ids=[1])
        assert "A pattern is a Java regular expression" in run and "wap_pattern_t_id" in run


def test_every_command_says_what_to_do_when_staged_files_have_vanished(shop):
    shop.write({"models/t.sql": APPENDED, "models/s.yml": checks("t", tests=["not_null"])})
    shop.dbt("build", ids=[1])
    before = shop.files()
    shop.dbt("run", ids=[2])
    for each in shop.files().keys() - before.keys():
        each.unlink()
    for command, code in [
        ("status", 0),
        ("branches", 0),
        ("diff", 0),
        ("diff --rows", 2),
        ("plan", 0),
        ("publish", 1),
        ("maintain --dry-run", 0),
    ]:
        said = shop.wap(*command.split(), code=code)
        assert code != 2 or "dbt-wap status" in said
        assert command not in ("status", "publish") or ("its staged files are gone" in said and "dbt run" in said)
    assert "its staged files are gone" in shop.dbt("test", ok=False, ids=[2])
    shop.dbt("run", ids=[2])
    shop.dbt("test", ids=[2])
    assert shop.ids("a.t") == [1, 2]


def test_a_branchs_incremental_table_is_still_adopted_after_main_has_expired_snapshots(shop):
    shop.write({"models/log.sql": model("select {{ var('n') }} as id", materialized="incremental")})
    for number in (1, 2):
        shop.dbt("build", n=number)
    shop.dbt("build", branch="pr", n=3)
    assert "expired 1 snapshot" in shop.wap("maintain", "--keep", "0s", "--grace", "0s", "--yes")
    assert "REUSED from pr" in shop.dbt("build", env={"DBT_WAP_REUSE_FROM": "pr"}, n=3)
    shop.wap("branch", "drop", "pr", "--yes")
    assert shop.ids("a.log") == [1, 2, 3] and len(shop.table("a.log").snapshots()) == 2
    shop.wap("maintain", "--keep", "0s", "--grace", "0s", "--yes")
    assert shop.ids("a.log") == [1, 2, 3]
