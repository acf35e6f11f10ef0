"""Publishing real Iceberg tables, written by pyiceberg so that no Spark is needed: crashes, races and damage."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from dbt.wap.core.errors import WapError
from tests.support.children import exit_codes
from tests.support.lake import append, client_on, open_lake, publish_branch
from tests.support.models import create_outside

TABLES = ("a.one", "a.two")


@pytest.fixture
def lake(shop):
    for name in TABLES:
        create_outside(shop, name, 1)
    with closing(open_lake(shop.root)) as lake:
        branch = lake.branches.open("b", "named", "manual")
        for name in TABLES:
            append(branch, name, 2)
        yield lake


def publish_or_lose(root, name):
    raise SystemExit(0 if publish_branch(open_lake(root), name).publication else 3)


def test_of_processes_that_publish_the_same_tables_at_once_exactly_one_wins(shop, lake):
    for value in (3, 4):
        branch = lake.branches.open(f"b{value}", "named", "manual")
        for name in TABLES:
            append(branch, name, value)

    codes = exit_codes(publish_or_lose, *((shop.root, name) for name in ("b", "b3", "b4")))

    assert sorted(codes) == [0, 3, 3]
    assert [shop.ids(name) for name in TABLES] == [[1, 2 + codes.index(0)]] * 2


def test_a_write_that_lands_on_the_branch_just_after_the_publish_stays_staged(shop, lake):
    publish_branch(lake, "b")
    append(lake.branches.get("b"), "a.one", 3)
    assert shop.ids("a.one") == [1, 2]

    assert list(publish_branch(lake, "b").changes.relations) == ["a.one"]
    assert shop.ids("a.one") == [1, 2, 3]


def test_a_renamed_table_keeps_its_history_and_shows_nothing_staged_to_time_travel(shop, lake):
    client_on(lake.branches.get("b")).rename_table("a.one", "a.renamed")
    first, while_staged = shop.table("a.one").current_snapshot(), time.time_ns() // 1_000_000
    time.sleep(0.002)
    publish_branch(lake, "b")
    assert shop.table("a.renamed").snapshot_as_of_timestamp(while_staged) == first
    assert not shop.catalog().table_exists("a.one")


def test_a_branch_whose_manifest_list_is_gone_is_not_published(shop, lake):
    before = shop.pointers()
    Path(
        client_on(lake.branches.get("b")).load_table("a.two").current_snapshot().manifest_list.removeprefix("file://")
    ).unlink()
    assert publish_branch(lake, "b").verdict.blocked["a.two"].cause == "lost"
    assert shop.pointers() == before


def test_a_branch_whose_data_file_is_gone_is_not_published(shop, lake):
    before = shop.pointers()
    for task in client_on(lake.branches.get("b")).load_table("a.two").scan().plan_files():
        Path(task.file.file_path.removeprefix("file://")).unlink()
    with pytest.raises(WapError, match=r"a\.two has lost its file"):
        publish_branch(lake, "b")
    assert shop.pointers() == before


def test_a_branch_whose_file_is_gone_is_an_error_and_can_be_dropped(shop, lake):
    lake.catalog.branches.drop(lake.branches.get("b").entry.id)
    assert "Cannot use the database" in shop.wap("status", "b", code=2)
    assert shop.wap("branches", "--json")[0]["state"] == "unreadable"
    shop.wap("branch", "drop", "b", "--yes")
    assert shop.wap("branches", "--json") == []


def test_a_state_database_from_a_newer_release_is_refused(shop, lake):
    with closing(sqlite3.connect(lake.database.path)) as database, database:
        database.execute("update wap_format set version = version + 1")
    assert "Upgrade dbt-spark-wap" in shop.wap("branches", code=2)


def test_status_lists_what_is_staged_and_a_mistyped_branch_gets_a_suggestion(shop, lake):
    lake.branches.open("release", "named", "manual")
    status = shop.wap("status", "b", "--json")
    assert (status["state"], [(each["name"], each["change"]) for each in status["relations"]]) == (
        "ready",
        [("a.one", "changed"), ("a.two", "changed")],
    )
    assert "Publish: dbt-wap publish b" in shop.wap("status", "b")
    assert "Did you mean `release`?" in shop.wap("status", "relaese", code=2)
