"""What others do to a table on main while a branch changes it: maintenance is followed, and the rest is a conflict."""

from contextlib import closing

import pytest
from pyiceberg.table.update import SetSnapshotRefUpdate

from tests.support.lake import append, client_on, open_lake, publish_branch, rows_of, stage
from tests.support.models import create_outside
from tests.support.versions import adding, commit, compact, expire, in_turn, stage_copy, stage_rename

NAME = "a.one"


@pytest.fixture
def lake(shop):
    create_outside(shop, NAME, 1)
    with closing(open_lake(shop.root)) as lake:
        yield lake


def branch_of(lake, name="b"):
    return lake.branches.open(name, "named", "manual")


def conflicts(lake, name="b"):
    return list(publish_branch(lake, name).conflicts)


@pytest.mark.parametrize(("meanwhile", "rows"), [([adding(2), compact, expire], [1, 2]), ([compact], [9])])
def test_a_replace_of_a_table_whose_history_was_cut_follows_only_what_is_seen_to_be_maintenance(
    shop, lake, meanwhile, rows
):
    in_turn(compact, expire)(shop.table(NAME))
    stage(lake, branch_of(lake), NAME, 9)
    branch = lake.branches.get("b")
    table = client_on(branch).load_table(NAME)
    fresh = client_on(branch).create_table("a.fresh", rows_of().schema)
    fresh.append(rows_of(9))
    client_on(branch).drop_table("a.fresh")
    # As Spark's `create or replace` leaves it: a snapshot with no parent and only its own files.
    replaced = {**lake.storage.metadata(fresh.metadata_location).snapshot, "sequence-number": 3}
    kept = lake.storage.metadata(table.metadata_location).document["snapshots"][:-1]
    main = {"main": {"type": "branch", "snapshot-id": replaced["snapshot-id"]}}
    stage_copy(lake, branch, NAME, snapshots=[*kept, replaced], current_snapshot_id=replaced["snapshot-id"], refs=main)
    in_turn(*meanwhile)(shop.table(NAME))

    publish_branch(lake, "b")

    assert shop.ids(NAME) == rows


def set_identifier(table):
    with table.update_schema() as update:
        update.set_identifier_fields("id")


def set_retention(table):
    now = table.current_snapshot().snapshot_id
    commit(table, SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=now, max_snapshot_age_ms=10**9))


@pytest.mark.parametrize("change", [set_identifier, set_retention, {"location": "file:///moved"}, {"row_filter": "1"}])
def test_a_change_of_definition_on_main_is_a_conflict(shop, lake, change):
    shop.table(NAME).update_schema(allow_incompatible_changes=True).update_column("id", required=True).commit()
    stage_copy(lake, branch_of(lake), NAME, properties={"team": "sales"})
    if callable(change):
        change(shop.table(NAME))
    else:
        stage_copy(lake, branch_of(lake, "theirs"), NAME, **change)
        publish_branch(lake, "theirs")
    before = shop.pointers()

    assert (conflicts(lake), shop.pointers()) == ([NAME], before)


def test_each_append_that_follows_a_compaction_reaches_an_incremental_reader(shop, lake):
    branch = branch_of(lake)
    for value in (2, 3):
        append(branch, NAME, value)
    compact(shop.table(NAME))
    seen = shop.table(NAME).current_snapshot().snapshot_id

    assert conflicts(lake) == []

    table = shop.table(NAME)
    new = table.incremental_append_scan(from_snapshot_id_exclusive=seen).to_arrow()
    assert (sorted(new["id"].to_pylist()), shop.ids(NAME)) == ([2, 3], [1, 2, 3])
    assert [each.summary["total-records"] for each in table.snapshots()[-2:]] == ["2", "3"]
    assert shop.rows(NAME, snapshot=table.current_snapshot().parent_snapshot_id) == [(1,), (2,)]


def test_an_append_that_has_lost_its_parents_id_is_not_taken_for_a_replace(shop, lake):
    """It still leads to the files from before the compaction, which expiry on main deletes."""
    in_turn(adding(2), expire)(client_on(branch_of(lake)).load_table(NAME))
    compact(shop.table(NAME))
    assert conflicts(lake) == [NAME]


def test_work_on_a_snapshot_that_main_has_expired_is_a_conflict(shop, lake):
    first = shop.table(NAME).current_snapshot().snapshot_id
    shop.table(NAME).overwrite(rows_of(2))
    table = client_on(branch_of(lake)).load_table(NAME)
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    table.append(rows_of(3))
    expire(shop.table(NAME))
    assert conflicts(lake) == [NAME]


def test_undo_does_not_take_a_later_write_with_a_cut_history_for_the_same_rows(shop, lake):
    table = client_on(branch_of(lake)).create_table("a.new", rows_of().schema)
    in_turn(adding(1), compact, expire)(table)
    publish_branch(lake, "b")
    in_turn(adding(2), compact, expire)(shop.table("a.new"))

    assert "someone else has changed it" in shop.wap("undo", "1", "--yes", code=1)


def test_undo_does_not_revert_a_retention_that_was_set_since(shop, lake):
    append(branch_of(lake), NAME, 2)
    publish_branch(lake, "b")
    set_retention(shop.table(NAME))
    assert "someone else has changed it" in shop.wap("undo", "1", "--yes", code=1)


def test_publications_from_before_an_undone_format_upgrade_can_be_undone(shop, lake):
    old = shop.catalog().create_table("a.old", rows_of().schema, properties={"format-version": "1"})
    old.append(rows_of(1))
    append(branch_of(lake), "a.old", 2)
    publish_branch(lake, "b")
    client_on(branch_of(lake, "c")).load_table("a.old").transaction().upgrade_table_version(2).commit_transaction()
    publish_branch(lake, "c")

    for number in ("2", "1"):
        shop.wap("undo", number, "--yes")

    assert (shop.ids("a.old"), shop.table("a.old").format_version) == ([1], 2)


def test_undo_of_a_rename_goes_on_from_the_present_so_that_no_counter_falls(shop, lake):
    branch = branch_of(lake)
    append(branch, NAME, 2)
    stage_rename(lake, branch, NAME, "a.renamed")
    publish_branch(lake, "b")
    shop.wap("undo", "1", "--yes")
    assert (shop.ids(NAME), shop.table(NAME).metadata.last_sequence_number) == ([1], 2)
