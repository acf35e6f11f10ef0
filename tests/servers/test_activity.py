"""What a session tells of its reads and writes, on Spark's servers and on each catalog."""

import pytest

from dbt.wap.core.errors import SparkError
from tests.servers.support import sparks
from tests.servers.support.process import LOOPBACK
from tests.servers.support.relay import Relay
from tests.support import activity


@pytest.fixture(scope="module", params=["connect 4.1", "thrift 4.1", "thrift 3.5"])
def server(request, tmp_path_factory):
    method, version = request.param.split()
    with sparks.spark_server(method, tmp_path_factory.mktemp(method), version) as server:
        yield server


def on_a_branch(server, root, port):
    keys = {"method": server.method, "host": LOOPBACK, "port": port, "server_side_parameters": {}}
    return activity.on_a_branch(root, catalog=server.catalog, **keys)


def test_on_a_server(server, tmp_path):
    with on_a_branch(server, tmp_path, server.port) as workspace:
        is_like_local = workspace.sessions.shared().version.startswith("4.1")  # tests/spark tries the rest on that.
        activity.check_statements(workspace, activity.BASICS + ([] if is_like_local else activity.MORE))
        activity.check_sessions_are_apart(workspace)
        if server.method == "connect":
            activity.check_python(workspace)


def test_an_idle_session_sends_nothing_and_a_lost_one_knows_nothing(server, tmp_path):
    with Relay(server.port) as relay, on_a_branch(server, tmp_path, relay.port) as workspace:
        session = workspace.sessions.shared()
        session.run("select 1")
        assert session.activity() == session.activity() is not None
        assert relay.sent.count(b"__wap_activity") == 1

        relay.cut_after = [b"select 2"]
        with pytest.raises(SparkError, match="Lost the connection"):
            session.run("select 2")
        session.run("select 3")
        assert session.activity() is None

        session.run("select 4")
        relay.cut_after = [b"__wap_activity"]
        assert session.activity() is None
        session.run("select 5")
        assert session.activity() is None

        session.run("create schema act")
        session.run("create table act.t (id int) using iceberg")
        assert session.activity().changed == {"act.t"}


@pytest.mark.parametrize("kind", ["postgres", "nessie"])
def test_on_each_kind_of_branch(kind, lake_on, tmp_path):
    """Every other catalog's branches are JDBC catalogs too."""
    with activity.on_a_branch(tmp_path, **lake_on(kind).keys) as workspace:
        activity.check_statements(workspace, activity.BASICS)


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


def test_a_catalog_named_spark_catalog_is_the_one_that_is_asked(lake_on, tmp_path):
    keys = lake_on("glue").keys
    with activity.on_a_branch(
        tmp_path, **{**keys, "catalog": {**keys["catalog"], "name": "spark_catalog"}}
    ) as workspace:
        activity.check_statements(workspace, activity.BASICS[:2] + activity.BASICS[4:6])
        activity.check_sessions_are_apart(workspace)
