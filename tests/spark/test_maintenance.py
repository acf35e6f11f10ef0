"""Compaction, expiry and orphan clean-up on main while a branch is open."""

import pytest

from tests.support.models import APPENDED, ROWS, TABLE, model

COMPACT = "call lake.system.rewrite_data_files('a.orders', options => map('rewrite-all', 'true'))"
EXPIRE = "call lake.system.expire_snapshots('a.orders', timestamp '2999-01-01')"
MERGED = model(ROWS, materialized="incremental", unique_key="id")


def staged_while(shop, sql, *maintenance):
    shop.write({"models/orders.sql": sql})
    for ids in ([1], [2]):
        shop.dbt("build", ids=ids)
    for ids in ([2, 3], [4]):
        shop.dbt("build", branch="b", ids=ids)
    shop.wap("sql", "--target", "direct", "; ".join(maintenance))


@pytest.mark.parametrize(
    ("sql", "maintenance", "rows"),
    [
        (APPENDED, [COMPACT], [1, 2, 2, 3, 4]),
        (APPENDED, [COMPACT, EXPIRE], [1, 2, 2, 3, 4]),
        (TABLE, [COMPACT, EXPIRE], [4]),
        (MERGED, [EXPIRE], [1, 2, 3, 4]),
    ],
    ids=["append, compaction", "append, both", "replace, both", "merge, expiry"],
)
def test_it_does_not_cost_the_run(shop, sql, maintenance, rows):
    staged_while(shop, sql, *maintenance)
    before = shop.ids("a.orders")

    shop.wap("publish", "b")

    assert shop.ids("a.orders") == rows
    assert shop.sql("select count(*), sum(id) from a.orders") == [(len(rows), sum(rows))]
    assert shop.wap("history", "orders", "--json")[0]["rows"] == len(rows)
    shop.wap("undo", "--yes")
    assert shop.ids("a.orders") == before
    shop.wap("undo", "--yes")
    shop.wap(
        "sql", "--target", "direct", f"delete from a.orders where id = 4; insert into a.orders values (5); {EXPIRE}"
    )
    assert shop.ids("a.orders") == [*rows[:-1], 5]


def test_sparks_changelog_has_each_append_that_followed_a_compaction(shop):
    staged_while(shop, APPENDED, COMPACT)
    seen = shop.table("a.orders").current_snapshot().snapshot_id
    shop.wap("publish", "b")
    new = [each.snapshot_id for each in shop.table("a.orders").snapshots()][-2:]
    assert shop.table("a.orders").snapshot_by_id(new[0]).parent_snapshot_id == seen
    changes = [(key, kind, int(number)) for key, kind, _, number in shop.sql("select * from a.orders.changes")]
    assert [row for row in changes if row[2] in new] == [
        (2, "INSERT", new[0]),
        (3, "INSERT", new[0]),
        (4, "INSERT", new[1]),
    ]


def test_a_merge_cannot_follow_a_compaction_and_the_conflict_says_so(shop):
    staged_while(shop, MERGED, COMPACT)
    assert "a.orders: maintenance (compaction) rewrote its files on main" in shop.wap("publish", "b", code=1)
    assert shop.ids("a.orders") == [1, 2]


def test_a_write_beside_the_maintenance_is_still_a_conflict(shop):
    staged_while(shop, APPENDED, "insert into a.orders values (9)", COMPACT)
    assert "another run or program changed it" in shop.wap("publish", "b", code=1)


@pytest.mark.parametrize(
    ("lost", "code", "words"),
    [("*.parquet", 2, ".parquet"), ("*-m0.avro", 2, "-m0.avro"), ("*.metadata.json", 1, "its staged files are gone")],
)
def test_a_branch_whose_files_were_removed_as_orphans_is_refused(shop, lost, code, words):
    shop.write({"models/orders.sql": APPENDED})
    shop.dbt("build", ids=[1])
    main = shop.main_state()
    shop.dbt("build", branch="b", ids=[2])
    for path in shop.files().keys() - main.files.keys():
        if path.match(lost):
            path.unlink()

    assert words in shop.wap("publish", "b", code=code)
    main.assert_unchanged()
