import json
import stat

import pytest
from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JError

from dbt.wap.spark.runtime.jars import cache_folder
from tests.process.commands import finish, run_and_test_in_parallel
from tests.servers.support.process import wait_until
from tests.support.models import APPENDED, checks
from tests.support.project import Project

NAMES_ITS_JVM = """
{% set folder = run_query("select reflect('java.lang.System', 'getProperty', 'java.io.tmpdir') as folder") %}
{% do log('JVM ' ~ folder[0][0], true) if execute %}
"""
PYTHON_MODEL = """
from pyspark.sql import functions

def model(dbt, session):
    return dbt.ref("orders").select(functions.udf(lambda value: value * 2, "int")("id").alias("id"))
"""


def build(shop, ids, *flags):
    """The exit status, the output, and a name of the JVM that did the work."""
    status, output = finish(shop.start("build", "--vars", json.dumps({"ids": ids}), *flags))
    return status, output, output.partition("JVM ")[2].split()[0]


@pytest.fixture(scope="class")
def warm(tmp_path_factory):
    shop = Project(tmp_path_factory.mktemp("warm"))
    shop.write(
        {
            "models/orders.sql": APPENDED + NAMES_ITS_JVM,
            "models/doubled.py": PYTHON_MODEL,
            "models/schema.yml": checks("orders"),
        }
    )
    status, output = finish(shop.start("spark", "start", program="dbt-wap"))
    assert status == 0, output
    yield shop
    assert "Stopped" in shop.wap("spark", "stop")
    assert not shop.wap("spark", "status", "--json")["running"]


class TestWhileItRuns:
    def test_commands_share_it_each_on_its_own_branch_unless_their_settings_differ(self, warm):
        endings = [build(warm, ids) for ids in ([1], [None], [2])]
        assert [status for status, _, _ in endings] == [0, 1, 0], endings
        assert warm.ids("a.doubled") == [2, 4]
        (shared,) = {jvm for _, _, jvm in endings}

        warm.profile(spark={"spark.driver.memory": "1500m"})
        status, output, jvm = build(warm, [3], "--select", "orders")
        warm.profile()
        assert status == 0 and "so a new one is started" in output and jvm != shared

    def test_parallel_pairs_of_run_and_test_on_one_branch_end_published(self, warm):
        run_and_test_in_parallel(warm)

    def test_other_users_cannot_use_it(self, warm):
        keeper = warm.wap("spark", "status", "--json")["pid"]
        records = {path: json.loads(path.read_text()) for path in cache_folder().glob("warm-*/*/spark.json")}
        (record,) = [path for path, facts in records.items() if facts["pid"] == keeper]
        assert stat.S_IMODE(record.parent.stat().st_mode) == 0o700
        stranger = JavaGateway(gateway_parameters=GatewayParameters(port=records[record]["port"]))
        with pytest.raises(Py4JError):
            stranger.jvm.System.currentTimeMillis()


def test_it_exits_when_it_is_idle(shop):
    status, output = finish(shop.start("spark", "start", "--idle", "1s", program="dbt-wap"))
    assert status == 0, output
    wait_until(lambda: not shop.wap("spark", "status", "--json")["running"], "its end", 60)
