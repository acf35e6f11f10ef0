"""What a local session tells of its reads and writes, and the version of the jar that tells it."""

from contextlib import closing
from dataclasses import replace

import pytest

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.lake.spark_workspace import SparkWorkspace, launch_for
from dbt.wap.spark.sessions import session as sessions
from dbt.wap.spark.sessions.open import open_session
from dbt.wap.write.checkpoint import settle
from tests.support import activity


@pytest.fixture
def workspace(tmp_path):
    with activity.on_a_branch(tmp_path, unbranched=["raw"]) as workspace:
        yield workspace


@pytest.fixture
def session(workspace):
    activity.check_statements(workspace, activity.BASICS[:2])
    return workspace.sessions.shared()


def test_each_statement_tells_what_it_read_and_changed(workspace):
    activity.check_statements(workspace, activity.BASICS + activity.MORE)


def test_a_session_tells_only_its_own_work(workspace, session):
    activity.check_sessions_are_apart(workspace)


def test_python_code_is_seen(workspace, session):
    activity.check_python(workspace)


def test_rows_that_are_computed_ahead_of_their_write_tell_their_inputs(workspace):
    activity.check_statements(workspace, activity.BASICS[:3])
    activity.check_settled_rows(workspace)


def test_a_frame_of_another_session_makes_it_unknown(workspace, session):
    other = workspace.sessions.borrow()
    other.stage("staged", session.spark.table("act.t"))
    assert other.activity() is None


def test_a_read_from_sparks_cache_is_seen(workspace, session):
    session.run("cache table act.t")
    try:
        other = workspace.sessions.borrow()
        other.run("select * from act.t")
        assert other.activity().scanned == {"act.t"}
    finally:
        session.run("clear cache")


def test_a_failed_statement_tells_its_reads_and_no_change(session):
    with pytest.raises(SparkError, match="on purpose"):
        session.run("create table act.u using iceberg as select id from act.t where raise_error('on purpose') is null")
    told = session.activity()
    assert (told.scanned, told.changed) == ({"act.t"}, set())


def test_unbranched_schemas_and_main_itself_are_seen_but_not_the_copy_of_main(workspace, session):
    session.run("create schema raw")
    session.run("create table raw.events using iceberg as select 1 as id")
    session.run("drop schema act cascade")
    assert session.activity().changed == {"raw.events", "act.t"}

    lake = workspace.lake
    with closing(SparkWorkspace(lake, None, print)) as main:
        main.sessions.shared().run("select * from raw.events")
        assert main.sessions.shared().activity().scanned == {"raw.events"}
    with closing(SparkWorkspace(lake, lake.branches.open_scratch(), print)) as later:
        assert later.sessions.shared().run("select * from lake__main.raw.events").rows == [(1,)]
        assert later.sessions.shared().activity().loaded == set()


def test_a_catalog_that_tells_no_version_works_and_its_activity_is_unknown(workspace):
    ours = workspace.destination()
    settings = {**ours.settings, "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog"}
    for marker in (ours.marker, None):
        destination = replace(ours, settings=settings, marker=marker)
        with closing(open_session(launch_for(workspace.settings, print), destination)) as session:
            assert session.run("select 1").rows == [(1,)]
            assert session.activity() is None
            session.run("create temporary view random as select rand() as r")
            with pytest.raises(WapError, match=r"jar is too old.*dbt-wap spark jars"):
                settle(session, "random")


def test_a_jar_of_another_version_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(sessions, "JAR_VERSION", 99)
    with pytest.raises(WapError, match=r"has version \d+ of .* needs version 99.*dbt-wap spark jars"):
        workspace.sessions.shared()
