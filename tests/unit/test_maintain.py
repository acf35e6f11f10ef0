"""`dbt-wap maintain` on real Iceberg tables, written by pyiceberg."""

import shutil
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import pyarrow.parquet
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog

from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command
from dbt.wap.iceberg.storage import Storage
from tests.support.lake import append, client_on, open_lake, publish_branch, rows_of
from tests.support.models import create_outside

NOW = ("--keep", "0s", "--grace", "0s")


@pytest.fixture
def lake(shop):
    create_outside(shop, "a.t", 1)
    with closing(open_lake(shop.root)) as lake:
        yield lake


def replace(lake, value, *, name="b", publish=True):
    branch = lake.branches.find(name) or lake.branches.open(name, "named", "manual")
    branch.refresh(lake.catalog)
    client_on(branch).load_table("a.t").overwrite(rows_of(value))
    if publish:
        publish_branch(lake, name)
    return branch


def maintain(shop, *flags, name="a.t"):
    time.sleep(0.01)
    (found,) = shop.wap("maintain", name, "--json", *flags)["relations"]
    return found


def data_files(shop):
    return len([each for each in shop.files() if each.suffix == ".parquet"])


def test_a_dry_run_tells_the_bytes_that_then_go_and_it_asks_first(shop, lake):
    for value in (2, 3):
        replace(lake, value)
    before, sizes = shop.main_state(), {each: each.stat().st_size for each in shop.files()}
    assert "Nothing to do" in shop.wap("maintain", "a.t", "--yes")
    planned = maintain(shop, *NOW, "--dry-run")
    assert "a.t: expire 4 snapshots, delete" in shop.wap("maintain", "a.t", *NOW, typed="n\n", code=1)
    before.assert_unchanged()

    assert maintain(shop, *NOW, "--yes") == planned
    assert planned["bytes"] == sum(size for each, size in sizes.items() if not each.exists())
    assert (shop.ids("a.t"), len(shop.table("a.t").snapshots()), data_files(shop)) == ([3], 1, 1)
    assert "has expired" in shop.wap("undo", "--yes", code=1)
    replace(lake, 4)
    assert shop.ids("a.t") == [4]


def test_an_undo_within_the_window_still_works(shop, lake):
    replace(lake, 2)
    time.sleep(2.1)
    replace(lake, 3)
    assert maintain(shop, "--keep", "2s", "--grace", "0s", "--yes")["snapshots"] == 2
    assert data_files(shop) == 2
    shop.wap("undo", "--yes")
    assert shop.ids("a.t") == [2]


def test_an_open_branch_keeps_what_it_reads_and_can_still_publish(shop, lake):
    reader = lake.branches.open("reader", "named", "manual")
    replace(lake, 2)
    replace(lake, 3)
    writer = lake.branches.open("writer", "named", "manual")
    append(writer, "a.t", 4)
    assert maintain(shop, *NOW, "--yes")["snapshots"] == 3
    assert client_on(reader).load_table("a.t").scan().to_arrow()["id"].to_pylist() == [1]
    assert publish_branch(lake, "writer").publication and shop.ids("a.t") == [3, 4]


def test_young_files_those_of_a_running_command_and_what_is_not_icebergs_stay(shop, lake):
    folder = Path(shop.table("a.t").location().removeprefix("file://"))
    for name in ("data/orphan.parquet", "data/notes.txt", "export.parquet"):
        (folder / name).write_text("12345")
    assert (found := maintain(shop, "--keep", "0s", "--yes"))["files"] == 0 and found["young_bytes"] == 5

    branch = lake.branches.open("b", "named", "manual")
    lake.leases.take(branch.lease(branch.ledger.add_command(Command(0, "run", "live"), Origin("test"))))
    time.sleep(0.02)
    (folder / "data/in_flight.parquet").write_text("1")
    assert maintain(shop, *NOW, "--yes")["bytes"] == 5
    assert all((folder / each).exists() for each in ("data/in_flight.parquet", "data/notes.txt", "export.parquet"))


def test_tags_and_the_tables_own_retention_are_respected(shop, lake):
    table = shop.table("a.t")
    table.manage_snapshots().create_tag(first := table.current_snapshot().snapshot_id, "first").commit()
    shop.table("a.t").transaction().set_properties({"history.expire.min-snapshots-to-keep": "3"}).commit_transaction()
    for value in (2, 3, 4):
        replace(lake, value)
    maintain(shop, *NOW, "--yes")
    assert len(shop.table("a.t").snapshots()) == 4 and shop.rows("a.t", snapshot=first) == [(1,)]
    shop.table("a.t").transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    assert "gc.enabled=false" in maintain(shop, *NOW, "--yes")["notes"][0]


def test_other_tables_that_have_files_in_the_folder_keep_them(shop, lake):
    (task,) = shop.table("a.t").scan().plan_files()
    copy = task.file.file_path.replace(".parquet", "-imported.parquet")
    pyarrow.parquet.write_table(rows_of(7), copy.removeprefix("file://"))
    shop.catalog().create_table("a.importer", rows_of().schema).add_files([copy])
    shop.catalog().rename_table("a.t", "a.renamed")
    create_outside(shop, "a.t", 2)
    other = InMemoryCatalog("other", warehouse=f"file://{shop.root}/lake/warehouse")
    other.create_namespace("a")
    other.create_table("a.t", rows_of().schema, location=shop.table("a.t").location()).append(rows_of(9))

    assert "1 table that this catalog does not know" in maintain(shop, *NOW, "--yes")["notes"][0]
    assert [shop.ids(each) for each in ("a.t", "a.renamed", "a.importer")] == [[2], [1], [7]]
    assert other.load_table("a.t").scan().to_arrow()["id"].to_pylist() == [9]


def test_nothing_is_deleted_from_a_table_whose_manifest_cannot_be_read(shop, lake):
    table = shop.table("a.t")
    manifest = Path(table.current_snapshot().manifests(table.io)[0].manifest_path.removeprefix("file://"))
    shutil.move(manifest, shop.root / "moved")
    before = shop.files()
    assert "Cannot read the Iceberg manifest" in shop.wap("maintain", "a.t", *NOW, "--yes", code=2)
    assert shop.files() == before


@pytest.mark.parametrize("deletions", [0, 3, 9])
def test_after_a_kill_the_table_is_whole_and_the_next_run_finishes(shop, lake, deletions):
    for value in (2, 3):
        replace(lake, value)
    delete, left = Storage.delete, iter(range(deletions))

    def dying(storage, location):
        if next(left, None) is None:
            raise KeyboardInterrupt
        delete(storage, location)

    time.sleep(0.01)
    with mock.patch.object(Storage, "delete", dying):
        shop.wap("maintain", "a.t", *NOW, "--yes", code=1)
    assert shop.ids("a.t") == [3]
    maintain(shop, *NOW, "--yes")
    assert (shop.ids("a.t"), data_files(shop)) == ([3], 1)
