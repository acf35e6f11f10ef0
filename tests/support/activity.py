"""Statements, and what a session has to tell of each. They run on every method and catalog."""

from contextlib import closing, contextmanager

import pytest

from dbt.wap.core.errors import SparkError
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.write.checkpoint import settle
from tests.support.lake import open_lake
from tests.support.spark import SPARK_SETTINGS

# A statement, the relations of schema `act` that it reads, and those that it changes.
BASICS = [
    ("create schema act", "", ""),
    ("create table act.t using iceberg as select 1 as id", "", "t"),
    ("create view act.v as select id from act.t", "", "v"),
    ("create table act.u using iceberg as select id from ACT.V", "v t", "u"),
    ("insert into act.t values (2)", "", "t"),
    ("create or replace table act.u using iceberg as select id from act.t", "t", "u"),
    ("alter table act.u set tblproperties ('k' = 'v')", "", "u"),
    ("select * from act.u.snapshots", "u", ""),
    ("alter table act.u rename to act.w", "", "u w"),
]
MORE = [
    ("use lake.act", "", ""),
    ("select count(*) from t", "t", ""),
    ("select * from t where id = 99", "t", ""),
    ("select * from identifier('act.' || 't')", "t", ""),
    ("create temporary view passing as select * from act.t", "", ""),
    ("select * from passing", "t", ""),
    ("describe table act.t", "", ""),
    ("alter table act.t create tag first", "", "t"),
    ("select * from act.t.tag_first", "t", ""),
    ("select * from act.t version as of 'first'", "t", ""),
    ("select * from act.t.changes", "t", ""),
    ("merge into act.w using act.t on w.id = t.id when matched then update set id = 0", "w t", "w"),
    ("create or replace table act.w using iceberg as select id + 1 as id from act.w", "w", "w"),
    ("alter table act.w set tblproperties ('read.data-planning-mode' = 'distributed')", "", "w"),
    ("select * from act.w", "w", ""),
    ("call lake.system.rewrite_data_files(table => 'act.t', options => map('rewrite-all', 'true'))", "t", "t"),
    ("call lake.system.set_current_snapshot(table => 'act.t', ref => 'first')", "", "t"),
    ("create or replace view act.v as select 1 as id", "", "v"),
    ("alter view act.v set tblproperties ('k' = 'v')", "", "v"),
    ("create view if not exists act.v as select 2 as id", "", ""),
    ("create table act.`Ünï.x` (id int) using iceberg", "", "`ünï.x`"),
    ("select * from act.`Ünï.x`", "`ünï.x`", ""),
    ("drop table if exists act.absent", "", ""),
    ("drop table act.w purge", "", "w"),
    ("drop view act.v", "", "v"),
]


def names(listed):
    return {f"act.{name}" for name in listed.split()}


@contextmanager
def on_a_branch(root, **keys):
    lake = open_lake(root, **{"server_side_parameters": SPARK_SETTINGS, **keys})
    with closing(lake), closing(SparkWorkspace(lake, lake.branches.open_scratch(), print)) as workspace:
        yield workspace


def check_statements(workspace, statements):
    session, told = workspace.sessions.shared(), []
    for sql, _, _ in statements:
        before = {(name, each.location) for name, each in workspace.branch.pointers.read().relations.items()}
        session.run(sql)
        activity = session.activity()
        assert activity.scanned <= {name for name, _ in activity.loaded & before}, sql
        assert {each for each in activity.loaded if each[0] not in activity.changed} <= before, sql
        told.append((sql, activity.scanned, activity.changed))
    assert told == [(sql, names(scanned), names(changed)) for sql, scanned, changed in statements]


def check_sessions_are_apart(workspace):
    """After `BASICS`."""
    shared = workspace.sessions.shared()
    shared.run("create or replace temporary view inherited as select * from act.t")
    reader, writer = workspace.sessions.borrow(), workspace.sessions.borrow()
    writer.run("insert into act.t values (3)")
    reader.run("select 1")
    assert reader.activity().loaded == set()

    reader.run("select * from inherited")
    writer.run("insert into act.t values (4)")
    reader.columns("select * from act.t")
    read, written = reader.activity(), writer.activity()
    assert (len(read.loaded), read.scanned, read.changed) == (2, {"act.t"}, set())
    assert (written.scanned, written.changed) == (set(), {"act.t"})
    assert shared.activity().changed == set()


def check_fence(workspace):
    """After `BASICS`."""
    branch = workspace.branch
    with closing(SparkWorkspace(workspace.lake, branch, print).sessions) as other:
        workspace.sessions.close()
        workspace.command = 7
        session = workspace.sessions.shared()
        session.run("insert into act.t values (5)")
        before = branch.pointers.read()
        for _ in range(2):
            branch.shut_out(7)
        for sql in ("insert into act.t values (6)", "create or replace table act.t using iceberg as select 6 as id"):
            with pytest.raises(SparkError, match="has ended"):
                session.run(sql)
        assert branch.pointers.read() == before
        other.shared().run("insert into act.t values (7)")


def check_python(workspace):
    """After `BASICS`."""
    session, midway = workspace.sessions.borrow(), []

    def work(spark):
        frame = spark.table("act.t")
        frame.writeTo("act.copy").create()
        midway.append(session.activity())
        frame.collect()

    session.call(work)
    assert (midway[0].scanned, midway[0].changed) == ({"act.t"}, {"act.copy"})
    after = session.activity()
    assert ({name for name, _ in after.loaded}, after.scanned, after.changed) == ({"act.t"}, {"act.t"}, set())


def check_settled_rows(workspace):
    """After `BASICS`. Rows that are computed ahead of their write still tell where they came from."""
    session = workspace.sessions.borrow()
    before = workspace.branch.pointers.read()
    session.run("create temporary view steady as select id from act.v")
    assert not settle(session, "steady") and session.activity().changed == set()

    session.run("create temporary view `Ünsteady` as select uuid() as u from act.v")
    session.activity()
    assert settle(session, "`Ünsteady`")
    told = session.activity()
    assert (told.scanned, told.changed) == ({"act.v", "act.t"}, set())
    assert len({tuple(session.run("select max(u) from `Ünsteady`").rows[0]) for _ in range(2)}) == 1

    session.run("create temporary view failing as select uuid() as u, raise_error('on purpose') as e from act.t")
    with pytest.raises(SparkError, match="on purpose"):
        settle(session, "failing")
    assert workspace.branch.pointers.read() == before
