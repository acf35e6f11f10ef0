"""REST catalogs that own the storage. The profile has no key to it, and no `catalog.warehouse`."""

import re
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest
import requests

from tests.servers.support.lakes import IMITATIONS
from tests.servers.support.short_keys import SLOW_TASKS, keys_that_wrote_rows, short_keys
from tests.servers.test_outcomes import FORGETFUL
from tests.support.models import APPENDED, TABLE, append_outside, checks, create_outside, model, table, when_finished
from tests.support.tutorial import copy_sample

TWO_TABLES = {
    "models/log.sql": APPENDED,
    "models/orders.sql": TABLE,
    "models/schema.yml": checks("log", "orders", tests=["not_null"]),
}


def slow(*kinds):
    return [pytest.param(each, marks=pytest.mark.slow) for each in kinds]


@pytest.fixture
def proxied(lake_on):
    """It has a proxy with no rule."""
    lake = lake_on("like lakekeeper")
    lake.proxy.rule = lambda request: None
    lake.write(TWO_TABLES)
    return lake


@pytest.mark.parametrize("kind", ["vended", *slow("signed", *IMITATIONS)])
def test_the_sample_is_rejected_corrected_published_and_undone(lake_on, kind):
    lake = lake_on(kind)
    copy_sample(lake)
    lake.dbt("build")
    for delivery, passes, sales in [("day_two.csv", False, 500), ("day_two_corrected.csv", True, 1000)]:
        shutil.copy(lake.root / "data" / delivery, lake.root / "seeds" / "raw_sales.csv")
        run = lake.dbt("build", ok=passes)
        assert len(lake.rows("a.sales")) == sales
        assert passes or re.search("500 +1,000", lake.wap("diff"))
    assert {"statistics", "new files"} & {each["adapter_response"].get("audit") for each in run.results.values()}
    assert len(lake.wap("failures", "not_null_sales_price", "--limit", "0", "--json")["rows"]) == 54

    lake.wap("undo", "--yes")
    lake.wap("gc", "--older-than", "0s", "--yes")

    assert (len(lake.rows("a.sales")), len(lake.rows("a.store_ranking")), lake.hidden()) == (500, 3, [])


@pytest.mark.slow
def test_keys_are_renewed_in_mid_statement_and_are_stored_nowhere(lake_on, vending):
    lake = lake_on("vended")
    lake.write({"models/slow.sql": SLOW_TASKS, "models/schema.yml": checks("slow")})
    with short_keys(lake, vending) as gateway:
        seen = [lake.dbt("build").output.encode(), lake.dbt("debug", "--connection").output.encode()]
        lake.wap("report", "--output", str(lake.root / "report.html"))

    assert lake.ids("a.slow") == list(range(24)) and len(keys_that_wrote_rows(gateway)) > 2
    seen += [each.read_bytes() for each in lake.root.rglob("*") if each.is_file()]
    with closing(sqlite3.connect(lake.root / "lake/state.db.wap/branches/notes.db")) as notes:
        seen += [zlib.decompress(each) for (each,) in notes.execute("select note from wap_notes")]
    everything = b"".join(seen)
    assert [each for each in gateway.issued if each.encode() in everything] == []


def test_failed_builds_share_a_placeholder_and_gc_takes_it_with_its_files(lake_on):
    lake = lake_on("lent")
    lake.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    for _ in range(2):
        lake.dbt("build", ok=False, ids=[None])
    assert lake.hidden() == ["a.orders__wap_new"]
    placeholder = lake.catalog().load_table(lake.catalog().list_tables("a")[0])
    assert placeholder.scan().count() == 0 and lake.sql("show tables in a", lake.last_branch()) == [
        ("a", "orders", False)
    ]

    removed = lake.wap("gc", "--older-than", "0s", "--yes", "--json")

    assert removed["data_bytes"] > 0 and len(removed["tables"]) == 1 and lake.hidden() == []


def test_a_dropped_table_can_be_brought_back_until_gc(lake_on):
    lake = lake_on("lent")
    lake.write({"models/orders.sql": TABLE})
    lake.dbt("build", ids=[7])
    lake.wap("branch", "create", "b")
    lake.wap("sql", "-b", "b", "drop table a.orders; create table a.orders using iceberg as select 8 as id")
    lake.wap("publish", "b")
    assert (lake.ids("a.orders"), lake.hidden()) == ([8], ["a.orders__wap_old"])

    lake.wap("undo", "--yes")
    assert (lake.ids("a.orders"), lake.hidden()) == ([7], ["a.orders__wap_old"])
    lake.wap("gc", "--older-than", "0s", "--yes")
    assert "its earlier version has expired" in lake.wap("undo", "--yes", code=1)
    assert (lake.ids("a.orders"), lake.hidden()) == ([7], [])


def test_a_table_that_became_a_view_is_hidden_and_can_be_brought_back(lake_on):
    lake = lake_on("vended")
    lake.write({"models/one.sql": TABLE})
    lake.dbt("build", ids=[1])
    lake.write({"models/one.sql": "select 2 as id"})
    lake.dbt("build")
    assert lake.relations() == {"a.one"} and lake.sql("select id from a.one") == [(2,)]

    lake.wap("undo", "--yes")
    assert (lake.relations(), lake.hidden(), lake.ids("a.one")) == ({"a.one"}, [], [1])


def test_of_two_branches_on_one_placeholder_the_second_is_a_conflict(lake_on):
    lake = lake_on("lent")
    lake.write({"models/orders.sql": TABLE})
    lake.dbt("build", branch="one", ids=[1])
    lake.dbt("build", branch="two", ids=[2])
    lake.wap("sql", "-b", "one", "alter table a.orders rename to a.kept")
    lake.wap("publish", "one")

    assert "a.orders" in lake.wap("publish", "two", code=1)
    assert (lake.ids("a.kept"), "a.orders" in lake.pointers()) == ([1], False)


def test_threads_that_append_to_one_table_lose_no_row(lake_on):
    lake = lake_on("lent")
    lake.profile(threads=4)
    lake.configure(**{"on-run-start": "create table if not exists a.audit (id int) using iceberg"})
    hooks = {
        f"models/m{n}.sql": model("select 1 as id", post_hook=f"insert into a.audit values ({n})") for n in range(8)
    }
    lake.write(hooks)
    lake.dbt("build")
    assert lake.ids("a.audit") == list(range(8))


def test_a_transaction_that_arrives_after_it_was_given_up_is_refused(proxied):
    lake, late = proxied, []
    lake.dbt("build", ids=[1])
    lake.proxy.rule = lambda request: late.append(request) or (504, "Late") if request.is_("POST", "/commit") else None
    assert "is unfinished" in lake.dbt("build", ok=False, ids=[2])
    lake.wap("publish", "--give-up")

    answer = requests.post(lake.proxy.upstream + late[0].target, json=late[0].json)

    assert (answer.status_code, lake.ids("a.log"), lake.ids("a.orders"), lake.hidden()) == (404, [1], [1], [])


def test_a_request_that_the_server_puts_off_is_sent_again_under_the_same_key(proxied):
    lake, keys, statuses = proxied, [], [429, 503]

    def put_off(request):
        if request.is_("POST", "/commit"):
            keys.append((request.headers["idempotency-key"], request.headers["x-team"]))
            return statuses and (statuses.pop(), "Not now")
        return None

    lake.proxy.rule = put_off
    lake.proxy.edit_config = lambda it: {**it, "idempotency-key-lifetime": "PT30M", "defaults": {"header.X-Team": "a"}}
    lake.dbt("build")
    assert (len(keys), len(set(keys)), lake.ids("a.log"), lake.ids("a.orders")) == (3, 1, [1], [1])


def test_debug_finds_out_a_server_that_claims_transactions_and_lacks_them(proxied):
    lake = proxied
    run = lake.dbt("debug", "--connection")
    assert "published in one transaction" in run and "set `state` to PostgreSQL" in run
    lake.proxy.rule = lambda request: (501, "Not yet") if request.is_("POST", "/commit") else None
    assert "`without: [transactions]`" in lake.dbt("debug", "--connection", ok=False)
    assert lake.hidden() == []
    assert "`without: [transactions]`" in lake.dbt("build", ok=False)

    lake.profile(catalog={**lake.keys["catalog"], "without": ["transactions"]})
    lake.dbt("build")
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1], [1])


def test_rights_on_the_projects_schema_and_its_source_are_enough_and_a_missing_one_is_named(proxied):
    lake, readable = proxied, {"events"}
    lake.outside("create schema raw; create table raw.events using iceberg as select 7 as id")
    lake.outside("create schema other; create table other.secret using iceberg as select 1 as id")
    sources = {"sources": [{"name": "raw", "tables": [{"name": "events"}, {"name": "unused"}]}]}
    lake.write({"models/sources.yml": sources, "models/copy.sql": table("select * from {{ source('raw', 'events') }}")})

    def least(request):
        found = re.fullmatch(r"/v1/namespaces/raw/tables/(\w+)", request.path)
        is_own = re.match(r"/v1/(config|transactions|tables/rename|namespaces/a(/|$))", request.path)
        is_allowed = is_own or (found and found[1] in readable and request.method in ("GET", "HEAD"))
        return None if is_allowed else (403, "No such grant")

    lake.catalog().create_namespace("a")
    lake.proxy.rule = least
    lake.dbt("build", ids=[1])
    assert "2 tests failed" in lake.dbt("build", ok=False, ids=[None])
    assert lake.wap("gc", "--older-than", "0s", "--yes", "--json")["data_bytes"] > 0
    assert (lake.ids("a.copy"), lake.ids("a.log")) == ([7], [1])

    readable.clear()
    run = lake.dbt("build", ok=False)
    assert "lacks the right to read raw.events" in run and "START" not in run


def test_a_write_and_then_an_upgrade_to_format_3_are_published(lake_on):
    lake = lake_on("lent")
    lake.write({"models/log.sql": APPENDED})
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    lake.wap("sql", "-b", "b", "alter table a.log set tblproperties ('format-version' = '3')")
    lake.wap("sql", "-b", "b", "insert into a.log values (3)")
    lake.wap("publish", "b")
    assert lake.sql("select id from a.log") == [(1,), (2,), (3,)]
    assert lake.sql("select count(distinct _row_id) from a.log") == [(3,)]


def test_a_table_that_asks_for_encryption_is_refused_before_a_row_is_written(lake_on):
    lake = lake_on("lent")
    lake.write({"models/orders.sql": table("select 1 as id", tblproperties={"encryption.key-id": "k"})})
    assert "table encryption" in lake.dbt("build", ok=False)
    assert (lake.pointers(), lake.hidden()) == ({}, [])


@pytest.mark.slow
def test_a_table_whose_old_schemas_were_cleaned_up_is_renamed_and_that_is_undone(lake_on):
    lake = lake_on("lent")
    lake.write({"models/log.sql": APPENDED})
    lake.dbt("build", ids=[1])
    for statement in (
        "alter table a.log add column note string",
        "insert into a.log values (2, 'kept')",
        "call system.expire_snapshots('a.log', older_than => now(), clean_expired_metadata => true)",
    ):
        lake.write({"macros/change.sql": f'{{% macro change() %}}{{% do run_query("{statement}") %}}{{% endmacro %}}'})
        lake.dbt("run-operation", "change", "--target", "direct")
    assert 0 not in lake.table("a.log").schemas()

    lake.wap("branch", "create", "b")
    lake.wap("sql", "-b", "b", "alter table a.log rename to a.moved")
    lake.wap("publish", "b")
    assert (lake.relations(), lake.rows("a.moved")) == ({"a.moved"}, [(1, None), (2, "kept")])
    lake.wap("undo", "--yes")
    assert (lake.relations(), lake.rows("a.log")) == ({"a.log"}, [(1, None), (2, "kept")])


@pytest.mark.slow
def test_a_source_whose_metadata_file_the_server_deletes(lake_on):
    lake = lake_on("lent")
    create_outside(lake, "raw.events", 1)
    lake.table("raw.events").transaction().set_properties(FORGETFUL).commit_transaction()
    sources = {"sources": [{"name": "raw", "tables": [{"name": "events"}]}]}
    copy = table("select id from {{ source('raw', 'events') }}")
    lake.write({"models/first.sql": copy, "models/second.sql": copy, "models/schema.yml": checks("first") | sources})

    def arrive(*ids):
        for each in ids:
            append_outside(lake, "raw.events", each)

    lake.dbt("run", "-s", "first")
    arrive(2, 3)
    assert "Moved on to main's newer raw.events" in lake.dbt("run", "-s", "second")
    lake.dbt("test")
    assert (lake.ids("a.first"), lake.ids("a.second")) == ([1], [1, 2, 3])

    lake.write({"models/second.sql": copy + "\n-- depends_on: {{ ref('first') }}"})
    run = lake.dbt("build", on_event=when_finished("first", lambda: arrive(4, 5)), ok=False)
    assert ".metadata.json does not exist" in run and lake.ids("a.first") == [1]
    lake.dbt("build")
    assert lake.ids("a.first") == lake.ids("a.second") == [1, 2, 3, 4, 5]
