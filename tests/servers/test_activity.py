"""What a session tells of its reads and writes, on each catalog. test_methods.py tries Spark's servers."""

from dataclasses import replace

import pytest

from tests.support import activity


@pytest.mark.parametrize("kind", ["postgres", "nessie"])
def test_on_each_kind_of_branch(kind, lake_on, tmp_path):
    """Every other catalog's branches are JDBC catalogs too."""
    with activity.on_a_branch(tmp_path, **lake_on(kind).keys) as workspace:
        activity.check_statements(workspace, activity.BASICS)
        activity.check_fence(workspace)


@pytest.mark.parametrize("kind", ["rest", "hive", "glue"])
def test_in_an_unbranched_schema(kind, lake_on, tmp_path):
    with activity.on_a_branch(tmp_path, unbranched=["act"], **lake_on(kind).keys) as workspace:
        session = workspace.sessions.shared()
        session.run("create schema act")
        session.run("create table act.t using iceberg as select 1 as id")
        session.run("select * from act.t")
        told = session.activity()
        assert told.loaded == {("act.t", workspace.pointers(["act.t"])["act.t"].location)}
        assert told.scanned == told.changed == {"act.t"}
        session.run("drop schema act cascade")
        assert session.activity().changed == {"act.t"}


@pytest.mark.parametrize("kind", ["rest", "hive", "glue", "nessie"])
def test_a_log_reaches_main_from_a_schema_that_only_the_branch_has(kind, lake_on, tmp_path):
    with activity.on_a_branch(tmp_path, **lake_on(kind).keys) as workspace:
        workspace.settings = replace(workspace.settings, logs=frozenset(["noted.log"]))
        session, main = workspace.sessions.shared(), workspace.lake.catalog.main
        session.run("create schema noted")
        for name in ("log", "other"):
            session.run(f"create table noted.{name} using iceberg as select 1 as id")
        assert main.outline("noted").relations.keys() == {"noted.log"}
        assert workspace.outline("noted").relations.keys() == {"noted.log", "noted.other"}
        changes = workspace.branch.changes()
        assert changes.relations.keys() == {"noted.other"} and not main.conflicts(changes)
        session.run("drop table noted.log")


def test_a_catalog_named_spark_catalog_is_the_one_that_is_asked(lake_on, tmp_path):
    keys = lake_on("glue").keys
    with activity.on_a_branch(
        tmp_path, **{**keys, "catalog": {**keys["catalog"], "name": "spark_catalog"}}
    ) as workspace:
        activity.check_statements(workspace, activity.BASICS[:2] + activity.BASICS[4:6])
        activity.check_sessions_are_apart(workspace)
