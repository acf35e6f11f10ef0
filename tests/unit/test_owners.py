"""Two people with one catalog and target name, and a project that is copied with its lake."""

import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from dbt.wap.commands import tidy
from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command
from tests.support.lake import open_lake, publish_branch, stage
from tests.support.project import Project


@pytest.fixture
def lakes(shop):
    """Mine, which the project's profile names, and a colleague's."""
    with ExitStack() as stack:
        yield [stack.enter_context(closing(open_lake(shop.root, schema=schema))) for schema in ("a", "b")]


def work(lake, name, value, kind="named"):
    branch = lake.branches.open(name, kind, "manual")
    stage(lake, branch, f"{lake.settings.schema}.orders", value)
    branch.ledger.add_command(Command(0, "run", "succeeded"), Origin("test"))


def publish(lake, name, value, kind="named"):
    work(lake, name, value, kind)
    publish_branch(lake, name)


def test_undo_takes_back_ones_own_publication(shop, lakes):
    mine, theirs = lakes
    for number, lake in enumerate([mine, mine, theirs], 1):
        publish(lake, f"b{number}", number)
    assert shop.wap("undo", "--yes", "--json")["undoes"] == 2
    assert (shop.ids("a.orders"), shop.ids("b.orders")) == ([1], [3])


def test_status_and_the_latest_run_are_ones_own(shop, lakes):
    mine, theirs = lakes
    work(mine, "mine", 1)
    work(theirs, "theirs", 2)
    assert (shop.last_branch(), [run.branch for run in mine.runs.own(9)]) == ("mine", ["mine"])


def test_ones_failed_builds_do_not_push_out_a_colleagues(lakes, monkeypatch):
    mine, theirs = lakes
    for name, lake in [("theirs", theirs), ("mine", mine)]:
        lake.branches.open(name, "build", "auto")
    monkeypatch.setattr(tidy, "KEPT_BRANCHES", 0)
    tidy.tidy(mine)
    assert [entry.name for entry in mine.branches.listed()] == ["theirs"]


def as_the_release_stored_it(shop):
    """What the migration leaves: no schema, no catalog id and no known address."""
    with closing(sqlite3.connect(shop.root / "lake" / "catalog.db")) as database, database:
        database.execute("delete from wap_catalogs")
        for table in ("wap_branches", "wap_publications"):
            database.execute(f"update {table} set schema = null, catalog_id = null")


def test_undo_does_not_guess_whose_an_earlier_releases_publication_is(shop, lakes):
    mine, theirs = lakes
    publish(mine, "b1", 1)
    publish(theirs, "b2", 2)
    as_the_release_stored_it(shop)

    assert "dbt-wap undo 2" in shop.wap("undo", "--yes", code=2)
    assert (shop.ids("a.orders"), shop.ids("b.orders")) == ([1], [2])


def test_an_earlier_releases_rows_go_to_their_owner_where_that_can_be_told(shop, lakes):
    mine, theirs = lakes
    publish(mine, "b1", 1)
    publish(theirs, theirs.settings.staging_branch, 2, "staging")
    as_the_release_stored_it(shop)

    assert shop.last_branch() == "b1"
    assert shop.wap("undo", "--yes", "--json")["undoes"] == 1


@pytest.mark.parametrize("stored", ["published", "staged", "by the release"])
def test_a_project_that_was_copied_with_its_lake_is_refused(shop, tmp_path_factory, stored):
    with closing(open_lake(shop.root)) as lake:
        (work if stored == "staged" else publish)(lake, "b", 1)
    if stored == "by the release":
        as_the_release_stored_it(shop)
    copy = Project(shutil.copytree(shop.root, tmp_path_factory.mktemp("copy") / "shop"))
    before = shop.files()

    for _ in range(2):
        assert "is a copy" in copy.wap("gc", "--older-than", "0s", "--yes", code=2)
    assert shop.files() == before

    assert [each["branch"] for each in shop.wap("branches", "--json")] == ["b"]
    shutil.rmtree(copy.root / "lake")
    assert copy.wap("branches", "--json") == []


def test_a_catalog_that_is_moved_or_given_another_warehouse_keeps_its_history(shop):
    with closing(open_lake(shop.root)) as lake:
        publish(lake, "b", 1)
    (shop.root / "lake" / "catalog.db").rename(shop.root / "moved.db")
    shop.profile(catalog={"uri": "sqlite:///moved.db", "warehouse": "another"})
    assert len(shop.wap("log", "--published", "--json")) == 1


def test_the_log_can_be_read_while_another_command_holds_the_lock(shop, lakes, monkeypatch):
    monkeypatch.setattr("dbt.wap.database.sqlite._BUSY_SECONDS", 0)
    with lakes[0].lock():
        assert shop.wap("log", "--json") == []
