"""Undo, gc and retention on real Iceberg tables, written by pyiceberg."""

import time
from contextlib import closing
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from dbt.adapters.spark_wap.cli.main import main
from dbt.wap.commands import tidy
from dbt.wap.commands.reset import reset_branch
from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command
from dbt.wap.lake import checkpoints
from tests.support.lake import append, client_on, open_lake, publish_branch, rows_of
from tests.support.models import append_outside, create_outside

TABLES = ("a.one", "a.two")
EVERYTHING = ("gc", "--older-than", "0s", "--yes", "--json")


@pytest.fixture
def lake(shop):
    for name in TABLES:
        create_outside(shop, name, 1)
    with closing(open_lake(shop.root)) as lake:
        yield lake


def stage(lake, name, value, tables=TABLES):
    branch = lake.branches.find(name) or lake.branches.open(name, "named", "manual")
    lake.branches.recover(branch)
    for each in tables:
        append(branch, each, value)
    checkpoints.mark(lake, branch, "append")
    return branch


def test_undo_adds_to_history_so_that_time_travel_shows_what_main_showed(shop, lake):
    stage(lake, "b", 2)
    publish_branch(lake, "b")
    time.sleep(0.003)
    while_published = time.time_ns() // 1_000_000
    time.sleep(0.003)

    assert shop.wap("undo", "--yes", "--json") == {"publication": 2, "undoes": 1, "relations": list(TABLES)}

    assert [shop.ids(name) for name in TABLES] == [[1], [1]]
    then = shop.table("a.one").snapshot_as_of_timestamp(while_published)
    assert shop.rows("a.one", snapshot=then.snapshot_id) == [(1,), (2,)]
    append_outside(shop, "a.one", 3)
    assert shop.ids("a.one") == [1, 3]


def test_undo_asks_first(shop, lake):
    stage(lake, "b", 2)
    publish_branch(lake, "b")
    assert "a.one goes back" in shop.wap("undo", typed="n\n", code=1)
    assert shop.ids("a.one") == [1, 2]


@pytest.mark.parametrize("by", ["someone else", "publication 2"])
def test_undo_changes_nothing_if_one_table_has_later_work(shop, lake, by):
    stage(lake, "b", 2)
    publish_branch(lake, "b")
    if by == "someone else":
        append_outside(shop, "a.two", 3)
    else:
        stage(lake, "b", 3, ["a.two"])
        publish_branch(lake, "b")
    before = shop.pointers()

    assert f"a.two: {by} has changed it since" in shop.wap("undo", "1", "--yes", code=1)
    assert shop.pointers() == before


def test_publications_are_undone_from_the_latest_back(shop, lake):
    for value in (2, 3):
        stage(lake, "b", value)
        publish_branch(lake, "b")
    for number in ("2", "1"):
        shop.wap("undo", number, "--yes")
    assert shop.ids("a.one") == [1]


def test_undo_brings_back_a_dropped_table_unless_a_data_file_is_gone(shop, lake):
    (task,) = shop.table("a.one").scan().plan_files()
    client_on(lake.branches.open("b", "named", "manual")).drop_table("a.one")
    publish_branch(lake, "b")
    file = Path(task.file.file_path.removeprefix("file://"))
    moved = file.rename(shop.root / "moved")
    assert "a.one: its earlier version has expired" in shop.wap("undo", "--yes", code=1)

    moved.rename(file)
    shop.wap(*EVERYTHING)
    shop.wap("undo", "--yes")
    assert shop.ids("a.one") == [1]


def test_gc_spares_young_and_live_branches_and_asks_first(shop, lake):
    branch = stage(lake, "b", 2)
    before = shop.files()
    assert shop.wap("gc", "--yes", "--json")["branches"] == []
    assert shop.wap("gc", "--older-than", "0s", "--dry-run", "--json")["branches"] == ["b"]
    shop.wap("gc", "--older-than", "0s", typed="n\n", code=1)

    lake.leases.take(branch.lease(branch.ledger.add_command(Command(0, "run", "live"), Origin("test"))))
    assert shop.wap(*EVERYTHING)["branches"] == []
    assert shop.files() == before


def test_gc_deletes_what_a_reset_left_behind_and_keeps_what_was_published_and_undone(shop, lake):
    branch = stage(lake, "b", 2)
    kept = shop.files()
    stage(lake, "b", 3)
    reset_branch(lake, branch, 0, print)
    left_behind = shop.files().keys() - kept.keys()
    publish_branch(lake, "b")
    shop.wap("undo", "--yes")
    before = shop.files()

    shop.wap(*EVERYTHING)

    assert before.keys() - shop.files().keys() == left_behind
    shop.wap("undo", "--yes")
    assert shop.ids("a.one") == [1, 2]


@pytest.mark.parametrize("how", ["renamed", "registered"])
def test_gc_keeps_the_files_of_a_table_that_came_to_the_branch_with_a_past(shop, lake, how):
    location = shop.table("a.one").metadata_location
    if how == "registered":
        shop.catalog().drop_table("a.one")
    before = shop.files()
    time.sleep(0.003)
    client = client_on(lake.branches.open("b", "named", "manual"))
    table = client.rename_table("a.one", "a.new") if how == "renamed" else client.register_table("a.new", location)
    table.append(rows_of(2))

    assert shop.wap(*EVERYTHING)["data_bytes"] > 0
    assert shop.files() == before


def test_failed_builds_do_not_pile_up_and_named_branches_stay(lake):
    lake.branches.open("mine", "named", "manual")
    for number in range(tidy.KEPT_BRANCHES + 3):
        lake.branches.open(f"build_{number}", "build", "auto")
        time.sleep(0.002)
    tidy.tidy(lake)
    names = [entry.name for entry in lake.branches.listed()]
    assert (len(names), names[-2:]) == (tidy.KEPT_BRANCHES + 1, ["build_3", "mine"])


def test_records_of_closed_branches_go_after_a_month_and_publications_stay(shop, lake, monkeypatch):
    branch = stage(lake, "b", 2)
    branch.ledger.add_command(Command(0, "run", "succeeded"), Origin("test"))
    publish_branch(lake, "b")
    lake.branches.close(branch, "dropped")
    later = tidy.now_ms() + 100 * tidy.DAY_MS
    monkeypatch.setattr(tidy, "now_ms", lambda: later)

    tidy.tidy(lake)

    assert lake.register.last_closed("b") is None
    assert [each["id"] for each in shop.wap("log", "--json")] == ["1"]


@pytest.mark.parametrize("text", ["shop: 3", "shop: {target: prod, outputs: 3}"])
def test_a_profile_of_the_wrong_shape_is_a_clear_error(shop, text):
    shop.write({"profiles.yml": text})
    assert "is not laid out as a profile" in shop.wap("status", code=2)


def test_a_shell_is_offered_the_names_of_branches(shop, lake):
    lake.branches.open("release", "named", "manual")
    flags = ["--project-dir", str(shop.root), "--profiles-dir", str(shop.root)]
    offered = ShellComplete(main, {}, "dbt-wap", "_DBT_WAP_COMPLETE").get_completions(["status", *flags], "re")
    assert [each.value for each in offered] == ["release"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["undo"], "published nothing yet"),
        (["show", "99999999999999999999"], "There is no publication"),
        (["show", "r7"], "There is no run r7"),
        (["history", "orders"], "There is no orders"),
        (["diff", "1..2"], "There is no publication"),
        (["gc", "--older-than", "soon"], "such as 7d"),
        (["stauts"], "status"),
    ],
)
def test_bad_input_is_a_clear_error(shop, lake, arguments, message):
    assert message in shop.wap(*arguments, code=2)
