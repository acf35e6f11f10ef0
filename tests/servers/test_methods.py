"""The sample, and the guards, on each way to reach Spark."""

import re
import shutil
import ssl
import subprocess
import uuid
from datetime import date
from decimal import Decimal

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from dbt.adapters.spark_wap.jinja import merges
from dbt.wap.core.errors import SparkError
from tests.servers.support import sparks
from tests.servers.support.process import LOOPBACK, free_port
from tests.servers.support.relay import Relay
from tests.support import activity, landing
from tests.support.models import APPENDED, TABLE, checks, model, table, when_finished
from tests.support.project import Project
from tests.support.refresh import ways
from tests.support.reuse import decided
from tests.support.tutorial import copy_sample


@pytest.fixture(scope="class")
def server(request, tmp_path_factory):
    method, version = request.cls.method, request.cls.version
    with sparks.spark_server(method, tmp_path_factory.mktemp(method), version) as server:
        yield server


class RemoteProject(Project):
    def __init__(self, root, server):
        self.server, self.schema = server, f"s{uuid.uuid4().hex[:8]}"
        super().__init__(root)

    def profile(self, **keys):
        own = {"method": self.server.method, "host": LOOPBACK, "port": self.server.port, "schema": self.schema}
        super().profile(**{**own, "catalog": self.server.catalog, "server_side_parameters": {}, "threads": 2, **keys})

    def catalog(self):
        return SqlCatalog("lake", **self.server.catalog)

    def table(self, name):
        return self.catalog().load_table((self.schema, name))

    def is_unpublished(self):
        return not self.catalog().namespace_exists(self.schema)


@pytest.fixture
def remote(tmp_path, server):
    return RemoteProject(tmp_path, server)


def assert_the_new_connection_is_on_the_branch(remote, interrupt):
    second = table("select id from {{ ref('first') }}")
    remote.write({"models/first.sql": TABLE, "models/second.sql": second, "models/schema.yml": checks("second")})

    run = remote.dbt("build", ok=False, ids=[None], on_event=when_finished("first", interrupt))

    assert run.results["second"]["status"] == "success" and "1 test failed" in run
    assert remote.is_unpublished()


def on_a_branch(server, root, port):
    keys = {"method": server.method, "host": LOOPBACK, "port": port, "server_side_parameters": {}}
    return activity.on_a_branch(root, catalog=server.catalog, **keys)


class OnAnyServer:
    version = "4.1"

    def test_the_sample_is_gated_and_published(self, remote):
        copy_sample(remote)
        without = []
        if remote.server.method == "thrift":
            assert "runs no Python models, so nothing was run:\n    store_ranking" in remote.dbt("build", ok=False)
            without = ["--exclude", "store_ranking"]
        remote.dbt("build", *without)
        for delivery, passes, sales in [("day_two.csv", False, 500), ("day_two_corrected.csv", True, 1000)]:
            shutil.copy(remote.root / "data" / delivery, remote.root / "seeds" / "raw_sales.csv")
            remote.dbt("build", *without, ok=passes)
            assert len(remote.rows("sales")) == sales
        assert without or len(remote.rows("store_ranking")) == 3
        assert len(remote.wap("failures", "not_null_sales_price", "--limit", "0", "--json")["rows"]) == 54

    def test_tables_are_refreshed(self, remote):
        labelled = "select id, label from {{ ref('log') }} left join {{ ref('labels') }} on id % 2 = odd"
        counted = "select upper(label) as label, count(*) as n from {{ ref('labelled') }} group by 1"
        remote.write({"models/log.sql": APPENDED, "seeds/labels.csv": "odd,label\n1,odd\n"})
        remote.write(
            {
                "models/labelled.sql": table(labelled, refresh="auto"),
                "models/counted.sql": table(counted, refresh="auto"),
            }
        )
        remote.dbt("build", ids=[1, 2])
        found = ways(remote.dbt("build", ids=[3]))
        assert (found["labelled"], found["counted"], remote.rows("counted")) == (
            "append",
            "keys",
            [("ODD", 2), (None, 1)],
        )
        remote.write({"seeds/labels.csv": "odd,label\n0,even\n"})
        found = ways(remote.dbt("build", ids=[4]))
        assert (found["labelled"], found["counted"], remote.rows("counted")) == (
            "keys",
            "keys",
            [("EVEN", 2), (None, 2)],
        )

    def test_a_merge_that_looks_back_is_spared_the_search_for_its_files(self, remote, monkeypatch):
        monkeypatch.setattr(merges, "LARGE_TABLE", 1)
        rows = "select id, {{ var('n') }} as n from range({{ var('ids') }}, 1, 1)"
        remote.write({"models/orders.sql": model(rows, materialized="incremental", unique_key="id")})
        said = []
        for n, ids in enumerate(("0, 10", "10, 20", "15, 25")):
            said.clear()
            remote.dbt("build", n=n, ids=ids, on_event=lambda event: said.append(event.info.msg))
        assert re.findall(r"GroupFilter.enabled = (\w+)", "\n".join(said)) == ["false", "true"]
        assert sorted(remote.rows("orders")) == [(key, (key >= 10) + (key >= 15)) for key in range(25)]

    def test_seeds_are_exact_and_models_evolve(self, remote):
        remote.configure(
            seeds={"+column_types": {"amount": "decimal(20,2)"}}, models={"+persist_docs": {"columns": True}}
        )
        rows = "select {{ var('day') }} as day, named_struct('a', 1{{ var('more', '') }}) as nested"
        described = [{"name": "day", "description": "The day"}, {"name": "nested", "description": "It's nested"}]
        remote.write(
            {
                "seeds/s.csv": "code,text,amount,day\n"
                '007,"it\'s \\ %s ${x} ""q""\n東京",123456789012345678.91,2024-01-31\n'
                "008,,,\n",
                "models/days.sql": model(
                    rows,
                    materialized="incremental",
                    incremental_strategy="insert_overwrite",
                    partition_by="day",
                    on_schema_change="append_new_columns",
                ),
                "models/schema.yml": {"models": [{"name": "days", "columns": described}]},
            }
        )
        remote.dbt("build", day=1)
        remote.dbt("build", day=2, more=", 'b', 2")
        assert remote.rows("s") == [
            ("007", 'it\'s \\ %s ${x} "q"\n東京', Decimal("123456789012345678.91"), date(2024, 1, 31)),
            ("008", None, None, None),
        ]
        assert remote.rows("days") == [(1, {"a": 1, "b": None}), (2, {"a": 1, "b": 2})]
        assert remote.table("days").schema().find_field("nested").doc == "It's nested"

    @pytest.mark.slow
    def test_files_are_sources_and_are_never_written(self, remote):
        folder = landing.assert_files_are_sources(remote, lambda: remote.ids("kept"))
        before, orders = landing.contents(folder), f"{remote.schema}.orders"
        remote.wap("branch", "create", remote.schema)
        for statement in (
            f"insert overwrite {orders} values (9, 'x', '09')",
            f"truncate table {orders}",
            f"create or replace table {orders} using csv location '{folder}' as select 1 as id",
        ):
            assert " files " in remote.wap("sql", "-b", remote.schema, statement, code=2)
        assert landing.contents(folder) == before

    def test_only_what_cannot_have_changed_is_reused(self, remote):
        hidden = f"-- {{{{ ref('orders') }}}}\nselect max(id) as id from identifier('{remote.schema}.' || 'orders')"
        queries = {"hidden": hidden, "stamp": "select now() as id", "chance": "select spark_partition_id() as id"}
        remote.write({"models/orders.sql": TABLE} | {f"models/{name}.sql": table(sql) for name, sql in queries.items()})
        remote.dbt("run")
        assert decided(remote.dbt("run")) == {
            "orders": "reused",
            "hidden": "reused",
            "stamp": "clock",
            "chance": "function",
        }
        assert decided(remote.dbt("run", "-s", "+hidden", ids=[2])) == {"orders": "code", "hidden": "input"}

    def test_a_merge_takes_random_values_and_changes_none(self, remote):
        rows = "select 1 as id, uuid() as u, map('k', {{ var('n') }}) as m"
        remote.write({"models/prices.sql": model(rows, materialized="incremental", unique_key="id")})
        remote.dbt("run", n="1")
        remote.dbt("run", n="2.00")
        assert "cannot hold the decimal(3,2) 5.75 unchanged" in remote.dbt("run", n="5.75", ok=False)
        assert remote.rows("prices", "id", "m") == [(1, [("k", 2)])]

    def test_a_sql_error_is_sparks_own_message_and_hooks_reach_every_model(self, remote):
        remote.configure(**{"on-run-start": "set spark.sql.session.timeZone = Asia/Tokyo"})
        remote.write(
            {"models/zone.sql": table("select current_timezone() as id"), "models/bad.sql": table("select nope")}
        )
        run = remote.dbt("run", ok=False)
        assert "[UNRESOLVED_COLUMN" in run and "org.apache" not in run
        remote.dbt("build", "--select", "zone")
        assert remote.ids("zone") == ["Asia/Tokyo"]

    def test_a_write_whose_reply_is_lost_is_not_sent_again(self, remote):
        remote.write({"models/log.sql": APPENDED})
        remote.dbt("build", ids=[1])
        with Relay(remote.server.port) as relay:
            remote.profile(port=relay.port)
            relay.cut_after = [b"insert into"]
            assert "was not sent again" in remote.dbt("build", ok=False, ids=[2])
            assert relay.sent.count(b"insert into") == 1
        assert remote.ids("log") == [1]

    def test_a_server_that_is_down_is_a_clear_error(self, remote):
        remote.profile(port=free_port())
        remote.write({"models/orders.sql": TABLE})
        run = remote.dbt("build", ok=False)
        assert "Cannot connect to Spark's" in run and "Working on branch" not in run

    def test_a_session_tells_what_it_read_and_wrote(self, server, tmp_path):
        with on_a_branch(server, tmp_path, server.port) as workspace:
            is_like_local = self.version == "4.1"  # tests/spark tries the rest on that.
            activity.check_statements(workspace, activity.BASICS)
            activity.check_settled_rows(workspace)
            activity.check_statements(workspace, [] if is_like_local else activity.MORE)
            activity.check_sessions_are_apart(workspace)
            if server.method == "connect":
                activity.check_python(workspace)

    def test_an_idle_session_sends_nothing_and_a_lost_one_knows_nothing(self, server, tmp_path):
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


class TestConnect(OnAnyServer):
    method = "connect"

    def test_after_the_server_restarts_in_mid_run_the_new_connection_is_on_the_branch(self, remote):
        assert_the_new_connection_is_on_the_branch(remote, remote.server.restart)


class TestThrift(OnAnyServer):
    method = "thrift"

    def test_after_the_network_drops_in_mid_run_the_new_connection_is_on_the_branch(self, remote):
        with Relay(remote.server.port) as relay:
            remote.profile(port=relay.port)
            assert_the_new_connection_is_on_the_branch(remote, relay.hang_up)
            assert relay.hung_up > 0

    def test_over_tls_the_certificate_is_checked(self, remote, tmp_path):
        certificate = tmp_path / "server.pem"
        subject = ["-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
        make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", certificate, "-out", certificate]
        subprocess.run([*make, *subject], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        remote.write({"models/orders.sql": TABLE})
        with Relay(remote.server.port, tls) as relay:
            remote.profile(port=relay.port, use_ssl=True, auth="LDAP", user="dbt", password="thrift-pa55word")
            assert "certificate verify failed" in remote.dbt("build", ok=False)
            remote.dbt("build", env={"SSL_CERT_FILE": str(certificate)})
            assert b"\0dbt\0thrift-pa55word" in relay.sent
        assert remote.ids("orders") == [1]

    @pytest.mark.slow
    def test_after_the_server_restarts_in_mid_run_the_new_connection_is_on_the_branch(self, remote):
        assert_the_new_connection_is_on_the_branch(remote, remote.server.restart)


@pytest.mark.slow
class TestThriftOnSpark35(TestThrift):
    version = "3.5"
