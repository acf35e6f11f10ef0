"""What is particular to each catalog."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from unittest.mock import ANY
from urllib.parse import quote

import pytest
import requests
from hive_metastore.ttypes import ShowLocksRequest, UnlockRequest

from tests.servers.support import lakes
from tests.servers.support.process import wait_until
from tests.servers.support.proxy import CLIENT, CLIENT_SECRET
from tests.servers.support.relay import Relay
from tests.servers.support.servers import PASSWORD, SECRET_KEY
from tests.support.models import APPENDED, TABLE, checks, table, when_finished
from tests.support.odd_names import build_with_odd_names
from tests.support.spark import SPARK_JOB_ENVIRONMENT
from tests.support.tutorial import follow_tutorial

TWO_TABLES = {
    "models/log.sql": APPENDED,
    "models/orders.sql": TABLE,
    "models/schema.yml": checks("log", "orders", tests=["not_null"]),
}
PRYING = """
{% do log(run_query('set').rows | map('list') | list, true) if execute %}
{% do log(target, true) %}
select 1 as id
"""


def behind(lake, proxy, path="", **properties):
    catalog = lake.keys["catalog"]
    lake.profile(
        catalog={**catalog, "uri": proxy.url + path, "properties": {**catalog.get("properties", {}), **properties}}
    )


def finished(process):
    output, _ = process.communicate(timeout=400)
    return process.returncode, output


@pytest.mark.slow
def test_the_tutorial_on_nessie(lake_on):
    follow_tutorial(lake_on("nessie"))


def test_nessie_has_the_branch_for_any_engine_and_one_merge_commit_for_each_publish(lake_on):
    lake = lake_on("nessie")
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    commits = len(lake.commits())
    lake.dbt("build", branch="pr/42", ids=[2])

    ref = lake.wap("branch", "conf", "pr/42", "--engine", "trino", "--json")["iceberg.nessie-catalog.ref"]
    assert lakes.StaticTable.from_metadata(lake.pointers(ref)["a.log"]).scan().count() == 2
    lake.wap("publish", "pr/42")

    latest, *earlier = lake.commits()
    assert (len(earlier), len(latest["commitMeta"]["parentCommitHashes"])) == (commits, 2)
    lake.wap("branch", "drop", "pr/42", "--yes")
    left = [each["name"] for each in requests.get(lake.trees).json()["references"]]
    assert not [name for name in left if name.startswith((ref, "wap_publishing"))]


@pytest.mark.parametrize("kind", ["BEARER", "OAUTH2"])
def test_nessie_is_reached_with_a_token_from_dbt_and_from_spark(lake_on, nessie_proxy, kind):
    lake = lake_on("nessie")
    lake.write(TWO_TABLES)
    nessie_proxy.tokens = {"the-right-token"}
    behind(lake, nessie_proxy, "/api/v2", **{"authentication.type": "BEARER", "authentication.token": "a-wrong-token"})
    refused = lake.dbt("build", ok=False)
    assert "answered 401" in refused and "a-wrong-token" not in refused

    oauth = {"client-id": CLIENT, "client-secret": CLIENT_SECRET, "token-endpoint": f"{nessie_proxy.url}/tokens"}
    login = {"token": "the-right-token"} if kind == "BEARER" else {f"oauth2.{key}": each for key, each in oauth.items()}
    behind(
        lake,
        nessie_proxy,
        "/api/v2",
        **{f"authentication.{key}": each for key, each in {"type": kind, **login}.items()},
    )
    lake.dbt("build")
    assert lake.ids("a.orders") == [1]


def test_rest_follows_the_prefix_and_pages_and_renews_an_expired_token(lake_on, rest_proxy):
    lake = lake_on("rest")
    lake.write({**TWO_TABLES, "models/more.sql": TABLE})
    rest_proxy.tokens, rest_proxy.prefix = set(), "team/one"
    behind(lake, rest_proxy, credential=f"{CLIENT}:{CLIENT_SECRET}", **{"rest-page-size": "1"})
    lake.dbt("build", ids=[1])

    lake.dbt("build", ids=[2], on_event=when_finished("log", rest_proxy.tokens.clear))

    assert lake.ids("a.log") == [1, 2]
    assert [path for _, path in rest_proxy.requests if "pageToken=2" in path]
    assert len([path for _, path in rest_proxy.requests if path.endswith("/transactions/commit")]) == 1


def test_rest_uses_only_the_endpoints_that_the_server_advertises(lake_on, rest_proxy):
    lake = lake_on("rest")
    lake.write({**TWO_TABLES, "models/recent.sql": "select 1 as id"})
    rest_proxy.edit_config = lambda config: {
        **config,
        "endpoints": [each for each in config["endpoints"] if not re.search("views|transactions", each)],
    }
    behind(lake, rest_proxy)
    assert "has no views, so nothing was run:\n    recent" in lake.dbt("build", ok=False)

    lake.keys["views_as"] = "table"
    behind(lake, rest_proxy)
    for value in (1, 2):
        lake.dbt("build", ids=[value])

    assert (lake.ids("a.log"), lake.ids("a.recent")) == ([1, 2], [1])
    assert not [path for _, path in rest_proxy.requests if re.search("views|transactions", path)]


@pytest.mark.parametrize("fault", ["lose reply", "lose request", 502])
@pytest.mark.parametrize(("kind", "path", "commit"), [("rest", "", "/commit"), ("nessie", "/api/v2", "/merge")])
def test_a_commit_of_unknown_outcome_is_settled_by_reading_main(lake_on, request, kind, path, commit, fault):
    lake, proxy = lake_on(kind), request.getfixturevalue(f"{kind}_proxy")
    lake.write(TWO_TABLES)
    behind(lake, proxy, path)
    lake.dbt("build", ids=[1])
    proxy.fault = lambda method, path: fault if path.endswith(commit) else None

    run = lake.dbt("build", ids=[2], ok=fault == "lose reply")

    assert len([each for _, each in proxy.requests if each.endswith(commit)]) == 1
    if fault != "lose reply":
        assert "Publication 2 is unfinished" in run and "Main is unchanged" not in run
        proxy.fault = lambda *_: None
        told = lake.wap("publish", "--json")
        assert told == {"branch": ANY, "published": True, "publication": 2, "message": ANY}
        assert "is finished" in told["message"]
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1, 2], [2])


def test_a_publish_that_the_server_forbids_or_keeps_failing_does_not_block_later_ones(lake_on, rest_proxy):
    lake = lake_on("rest")
    lake.write(TWO_TABLES)
    behind(lake, rest_proxy)
    lake.dbt("build", ids=[1])
    for status in (403, 500):
        rest_proxy.fault = lambda method, path, status=status: status if method == "POST" else None
        assert f"answered {status}" in lake.dbt("build", ok=False, ids=[2])
    told = lake.wap("publish", "--give-up", "--json")
    assert told == {"branch": ANY, "published": False, "publication": None, "message": ANY}
    assert "was given up" in told["message"]

    rest_proxy.fault = lambda *_: None
    lake.dbt("build", ids=[3])
    assert lake.ids("a.log") == [1, 3]


def test_a_catalog_that_fails_while_listing_stops_the_run_and_is_never_taken_for_empty(lake_on, rest_proxy):
    lake = lake_on("rest")
    lake.write(TWO_TABLES)
    behind(lake, rest_proxy)
    lake.dbt("build", ids=[1])
    for failing in ("/tables?", "/tables/log"):
        rest_proxy.fault = lambda method, path, failing=failing: 500 if failing in path else None
        assert "Nothing was run" in lake.dbt("build", ok=False, ids=[2])
    assert lake.ids("a.log") == [1]


def test_published_finds_a_relation_that_the_branch_has_not_taken_yet(lake_on):
    lake = lake_on("rest")
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[4242])

    assert "4242" in lake.dbt("show", "--inline", "select 'id ' || id from {{ published(ref('orders')) }}")


def test_of_5000_tables_only_those_that_the_project_touches_are_loaded(lake_on, rest, rest_proxy):
    lake = lake_on("rest")
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    others = [(f"other_{number}", lake.table("a.orders").metadata_location) for number in range(5000)]
    with closing(sqlite3.connect(rest.log.parent / "catalog.db", isolation_level="IMMEDIATE")) as database:
        with database:
            database.executemany("insert into iceberg_tables values ('backend', 'a', ?, ?, null, 'TABLE')", others)
        try:
            behind(lake, rest_proxy)
            lake.write({"models/copy.sql": table("select * from a.other_7")})
            lake.dbt("build", ids=[2])
        finally:
            with database:
                database.execute("delete from iceberg_tables where table_name like 'other%'")

    loaded = {found[1] for _, path in rest_proxy.requests if (found := re.search(r"/tables/(\w+)", path))}
    assert loaded == {"log", "orders", "copy", "other_7"}
    assert (lake.ids("a.log"), lake.ids("a.copy")) == ([1, 2], [1])


@pytest.mark.parametrize("kind", ["hive", "glue"])
def test_the_metastores_column_list_follows_the_table(lake_on, kind):
    lake = lake_on(kind)
    for columns in ("1 as id, 'x' as note", "array(named_struct('a', 1)) as id, current_timestamp() as at"):
        lake.write({"models/orders.sql": table(f"select {columns}")})
        lake.dbt("build")
    if kind == "hive":
        with lake.metastore() as client:
            listed = [(each.name, each.type) for each in client.get_table("a", "orders").sd.cols]
    else:
        entry = lake.catalog().glue.get_table(DatabaseName="a", Name="orders")["Table"]
        listed = [(each["Name"], each["Type"]) for each in entry["StorageDescriptor"]["Columns"]]
    assert listed == [("id", "array<struct<a:int>>"), ("at", "timestamp")]


def test_a_publish_waits_for_another_writers_lock_in_the_metastore(lake_on):
    lake = lake_on("hive")
    lake.write({"models/orders.sql": TABLE})
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    seen = []
    with lake.metastore() as client:
        lock = client.lock(lake.catalog()._create_lock_request("a", "orders"))

        def release_once_someone_waits():
            wait_until(lambda: len(client.show_locks(ShowLocksRequest()).locks) == 2, "the publish's lock", 60)
            seen.append(lake.ids("a.orders"))
            client.unlock(UnlockRequest(lock.lockid))

        other_writer = threading.Thread(target=release_once_someone_waits)
        other_writer.start()
        lake.wap("publish", "b")
        other_writer.join()
    assert (seen, lake.ids("a.orders")) == ([[1]], [2])


LEGACY = """
import sys
from pyspark.sql import SparkSession
settings = {"spark.hadoop.hive.metastore.uris": sys.argv[1], "spark.ui.enabled": "false"}
spark = SparkSession.builder.master("local[1]").config(map=settings).enableHiveSupport().getOrCreate()
for statement in sys.argv[2:]:
    spark.sql(statement)
"""


def test_as_spark_catalog_parquet_tables_and_hive_views_are_read_and_never_changed(lake_on):
    lake = lake_on("hive")
    made = [
        f"create database a location 'file://{lake.root}/legacy'",
        "create table a.events using parquet as select 7 as id",
        "create view a.recent as select id + 1 as id from a.events",
    ]
    program = [sys.executable, "-c", LEGACY, lake.keys["catalog"]["uri"], *made]
    subprocess.run(program, cwd=lake.root, check=True, capture_output=True, env={**os.environ, **SPARK_JOB_ENVIRONMENT})
    lake.profile(catalog={**lake.keys["catalog"], "name": "spark_catalog"})
    attempts = {
        "insert": "insert into a.events values (9)",
        "drop": "drop table a.events",
        "alter": "alter view a.recent as select 0 as id",
        "truncate": "truncate table a.events",
        "like": "create table a.twin like a.events",
    }
    lake.write(
        {
            "models/sources.yml": {"sources": [{"name": "a", "tables": [{"name": "events"}, {"name": "recent"}]}]},
            "models/orders.sql": table(
                "select * from {{ source('a', 'events') }} union all select * from {{ source('a', 'recent') }}"
            ),
            "models/over.sql": "select * from {{ ref('orders') }}",
            "models/stray.sql": table(
                "select 1 as id", pre_hook=["create schema b", "create table b.t (id int) using parquet"]
            ),
            **{f"models/try_{name}.sql": table("select 1 as id", pre_hook=sql) for name, sql in attempts.items()},
        }
    )
    with lake.metastore() as client:
        before = (
            [client.get_table("a", name) for name in ("events", "recent")],
            sorted((lake.root / "legacy" / "events").iterdir()),
        )

        status, output = finished(lake.start("run"))

        failed = {name for name, result in lake.results().items() if result["status"] == "error"}
        assert (status, failed) == (1, {f"try_{name}" for name in attempts}), output
        assert (lake.schemas(), client.get_all_tables("a")) == ({"a"}, ["events", "recent"])
        assert before == (
            [client.get_table("a", name) for name in ("events", "recent")],
            sorted((lake.root / "legacy" / "events").iterdir()),
        )

    status, output = finished(lake.start("build", "--select", "orders", "over"))
    assert status == 0, output
    assert lake.ids("a.orders") == [7, 8]
    lake.profile()
    assert "Not Iceberg: a.events, a.recent." in lake.dbt("debug", "--connection")
    lake.write({"models/events.sql": TABLE})
    assert "not Iceberg's, so nothing was run:\n    a.events" in lake.dbt("run", "--select", "events", ok=False)


def test_a_spark_with_no_storage_access_is_found_out_before_anything_runs(lake_on, s3):
    lake = lake_on("rest")
    warehouse, properties = lakes.on_s3(s3)
    wrong = {**properties, "s3.secret-access-key": "not-the-secret-key"}
    lake.profile(catalog={**lake.keys["catalog"], "warehouse": warehouse, "properties": wrong})
    lake.write({"models/orders.sql": TABLE})
    run = lake.dbt("build", ok=False)
    assert "needs storage access of its own" in run and "START" not in run


def test_catalog_properties_apply_on_a_branch(lake_on):
    lake = lake_on("hive")
    lake.write({"models/orders.sql": TABLE})
    lake.profile(catalog={**lake.keys["catalog"], "properties": {"table-default.team": "sales"}})
    lake.dbt("build")
    assert lake.table("a.orders").properties["team"] == "sales"
    lake.profile(catalog={**lake.keys["catalog"], "properties": {"metrics-reporter-impl": "com.example.Reporter"}})
    assert "com.example.Reporter" in lake.dbt("build", ok=False)


def test_no_secret_reaches_output_logs_artifacts_process_arguments_or_the_state(lake_on, postgres):
    lake = lake_on("postgres on s3")
    lake.write({**TWO_TABLES, "models/settings.sql": PRYING})
    process, seen = lake.start("build", "--debug", "--vars", "{ids: [null]}"), []
    for line in process.stdout:
        seen.append(line)
        if "START" in line:
            seen.append(
                subprocess.run(
                    ["ps", "-ww", "-o", "args", "-p", str(process.pid), "--ppid", str(process.pid)],
                    capture_output=True,
                    text=True,
                ).stdout
            )
    assert process.wait() == 1 and "jdbc.password" in "".join(seen) and "java" in "".join(seen)
    branch = lake.last_branch()
    seen += [lake.dbt("debug", "--connection").output, lake.wap("status"), lake.wap("log", "--json")]
    seen += [lake.wap("branch", "conf", branch, "--engine", engine) for engine in ("spark", "pyiceberg", "trino")]
    seen += [
        path.read_bytes().decode("latin1")
        for name in ("logs", "target")
        for path in (lake.root / name).rglob("*")
        if path.is_file()
    ]
    with postgres.connect(lake.keys["catalog"]["uri"].rpartition("/")[2]) as database:
        for (name,) in database.execute("select tablename from pg_tables where schemaname = 'public'").fetchall():
            seen.append(str(database.execute(f"select * from {name}").fetchall()))
    lake.profile(catalog={**lake.keys["catalog"], "uri": lake.keys["catalog"]["uri"] + "_missing"})
    seen.append(lake.wap("status", code=2))

    everything = json.dumps(seen, default=str)
    assert [secret for secret in (PASSWORD, quote(PASSWORD, safe=""), SECRET_KEY) if secret in everything] == []


@pytest.mark.parametrize("commits", [True, False])
def test_postgres_lost_at_the_commit_is_not_reported_as_unchanged(lake_on, postgres, commits):
    lake = lake_on("postgres")
    lake.write(TWO_TABLES)
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    with Relay(postgres.port) as relay:
        lake.profile(
            catalog={
                **lake.keys["catalog"],
                "uri": lake.keys["catalog"]["uri"].replace(f":{postgres.port}/", f":{relay.port}/"),
            }
        )
        relay.cut_after, relay.delivers_the_last = [b"INSERT INTO wap_publications", b"COMMIT"], commits
        assert "either all of this step took effect or none" in lake.wap("publish", "b", code=2)
        assert (lake.ids("a.log"), lake.ids("a.orders")) == (([1, 2], [2]) if commits else ([1], [1]))
        lake.wap("publish", "b")
    assert (lake.ids("a.log"), lake.ids("a.orders")) == ([1, 2], [2])


def test_run_and_test_on_different_machines_share_only_the_database(lake_on, tmp_path_factory):
    lake = lake_on("postgres on s3")
    lake.write(TWO_TABLES)
    elsewhere = Path(shutil.copytree(lake.root, tmp_path_factory.mktemp("other") / "shop"))
    lake.dbt("run", ids=[1])
    assert lake.pointers() == {}
    lake.root = elsewhere
    lake.dbt("test")
    assert lake.ids("a.orders") == [1]


@pytest.mark.parametrize("kind", ["nessie", "postgres"])
def test_odd_characters_stay_text(lake_on, kind):
    build_with_odd_names(lake_on(kind))


def test_odd_characters_stay_text_in_the_urls_of_a_rest_catalog(lake_on):
    build_with_odd_names(lake_on("rest"), alias="o'k & 東京")
