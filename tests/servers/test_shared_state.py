"""Several catalogs, and several addresses of one catalog, on one state database. No Spark is needed."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import inspect, text

from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.gc import find_garbage
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.lake.lake import open_database
from dbt.wap.state.migrations import migrate
from dbt.wap.state.schema import layout
from tests.servers.support import lakes
from tests.support.lake import open_lake, publish_branch, stage
from tests.support.stored import unpacked

NAME = "a.one"


class Crash(BaseException):
    pass


def opened(shop, **catalog):
    return closing(open_lake(shop.root, **{**shop.keys, "catalog": {**shop.keys["catalog"], **catalog}}))


def publish(shop, value, **catalog):
    with opened(shop, **catalog) as lake:
        stage(lake, lake.branches.open(f"b{value}", "named", "manual"), NAME, value)
        publish_branch(lake, f"b{value}")


def leave_pending(shop, value, monkeypatch):
    def crash(*_):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(LazyMain, "commit", crash)
        publish(shop, value)


def after_the_journal(shop, **catalog):
    """The open branches, and the publications."""
    with opened(shop, **catalog) as lake, exclusive(lake, print):
        return [each.name for each in lake.branches.listed()], [each.status for each in lake.publications.latest(None)]


@pytest.fixture
def dev(lake_on):
    return lake_on("rest")


@pytest.fixture
def prod(lake_on):
    """Another catalog called `lake`, with the same project, target, schema and state database."""
    return lake_on("glue")


def test_one_catalog_does_not_finish_or_see_the_work_of_another(dev, prod, monkeypatch):
    leave_pending(dev, 1, monkeypatch)
    assert (after_the_journal(prod), prod.pointers()) == (([], []), {})
    publish(prod, 2)

    assert after_the_journal(dev) == (["b1"], ["complete"])
    assert (dev.ids(NAME), prod.ids(NAME)) == ([1], [2])


def test_gc_leaves_the_branches_and_drafts_of_another_catalog(dev, prod):
    with opened(dev) as one, opened(prod) as other:
        stage(one, branch := one.branches.open("b", "named", "manual"), NAME, 1)
        one.branches.note_drafts(branch, branch.changes())
        found = [find_garbage(each, now_ms() + 1) for each in (one, other)]
    assert [(len(each.branches), len(each.drafts)) for each in found] == [(1, 1), (0, 0)]


def test_metrics_and_anomaly_history_are_kept_apart(dev, prod):
    publish(dev, 1)
    with opened(dev) as one, opened(prod) as other:
        one.metrics.add_write(NAME, 1, {}, [])
        one.metrics.observe(1, [{"series": "rows", "value": 1, "version": "v"}])
        seen = [
            (each.metrics.relations(), each.publications.relation_names(), len(each.metrics.history("rows", 9)))
            for each in (one, other)
        ]
    assert seen == [([NAME], [NAME], 1), ([], [], 0)]


@pytest.mark.parametrize("published", [False, True])
def test_an_earlier_releases_pending_publication_is_left_to_its_own_catalog(dev, prod, monkeypatch, published):
    if published:
        publish(dev, 1)
    leave_pending(dev, 2, monkeypatch)
    with closing(sqlite3.connect(dev.root / "lake" / "state.db")) as database, database:
        database.execute("delete from wap_catalogs")
        for table in ("wap_branches", "wap_publications"):
            database.execute(f"update {table} set schema = null, catalog_id = null")

    after_the_journal(prod)
    assert prod.pointers() == {}
    assert after_the_journal(dev)[1] == ["complete"] * (1 + published)
    assert dev.ids(NAME) == [1] * published + [2]


@pytest.mark.parametrize("how", ["spelling", "moved", "warehouse"])
def test_a_catalog_at_another_address_keeps_its_branches_history_and_journal(dev, rest_proxy, monkeypatch, how):
    publish(dev, 1)
    leave_pending(dev, 2, monkeypatch)
    changed = {
        "spelling": {"uri": dev.keys["catalog"]["uri"].replace("127.0.0.1", "localhost") + "/"},
        "moved": {"uri": rest_proxy.url},
        "warehouse": {"warehouse": f"file://{dev.root}/another"},
    }
    assert after_the_journal(dev, **changed[how]) == (["b2", "b1"], ["complete"] * 2)
    assert dev.ids(NAME) == [1, 2]


@pytest.mark.parametrize(("answer", "seen"), [("lake", (["b1"], ["complete"])), ("other", ([], []))])
def test_where_it_cannot_be_told_the_profile_has_to_say(dev, rest_proxy, monkeypatch, answer, seen):
    leave_pending(dev, 1, monkeypatch)
    with pytest.raises(WapError, match=r"(?s)cannot tell whether.*id: lake"):
        after_the_journal(dev, uri=rest_proxy.url)

    assert after_the_journal(dev, uri=rest_proxy.url, id=answer) == seen
    assert after_the_journal(dev, uri=rest_proxy.url) == seen


def test_an_address_that_never_answered_is_not_remembered(dev, rest_proxy):
    rest_proxy.fault = lambda *_: 400
    with pytest.raises(WapError, match="answered 400"):
        publish(dev, 1, uri=rest_proxy.url)
    publish(dev, 1)
    assert dev.ids(NAME) == [1]


def test_two_references_of_one_nessie_are_two_catalogs(lake_on):
    one, other = lake_on("nessie"), lake_on("nessie")
    other.keys["state"] = one.keys["state"]
    publish(one, 1)
    assert after_the_journal(other) == ([], [])


def columns_of(database):
    with database.transaction(write=False) as connection:
        found = inspect(connection)
        return {
            table: {(each["name"], str(each["type"]), each["nullable"]) for each in found.get_columns(table)}
            for table in layout.tables
        }


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_format_1_is_migrated_to_the_tables_of_a_new_state_database(postgres, tmp_path, kind):
    with unpacked("format-1") as stored, closing(sqlite3.connect(stored.root / "lake" / "catalog.db")) as source:
        statements = [sql for (sql,) in source.execute("select sql from sqlite_master where tbl_name like 'wap%'")]
    urls = [f"sqlite:///{tmp_path}/{n}.db" if kind == "sqlite" else lakes.new_database(postgres) for n in range(2)]
    with closing(open_database(urls[0])) as old, closing(open_database(urls[1])) as new:
        with old.transaction() as connection:
            for sql in filter(None, statements):
                connection.execute(text(sql.replace(" AUTOINCREMENT", "")))
            connection.execute(text("insert into wap_format values (1)"))
        migrate(old)
        migrate(new)
        assert columns_of(old) == columns_of(new)
