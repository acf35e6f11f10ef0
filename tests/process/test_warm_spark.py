import json
import stat
import time

import pytest
from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JError

from dbt.wap.spark.runtime.jars import cache_folder
from tests.support.models import APPENDED, checks

NAMES_ITS_JVM = """
{% set folder = run_query("select reflect('java.lang.System', 'getProperty', 'java.io.tmpdir') as folder") %}
{% do log('JVM ' ~ folder[0][0], true) if execute %}
"""
PYTHON_MODEL = """
from pyspark.sql import functions

def model(dbt, session):
    return dbt.ref("orders").select(functions.udf(lambda value: value * 2, "int")("id").alias("id"))
"""


def finish(shop, *arguments, program="dbt"):
    process = shop.start(*arguments, program=program)
    output, _ = process.communicate(timeout=300)
    assert "Traceback" not in output, output
    return process.returncode, output


def spark(shop, *arguments):
    status, output = finish(shop, "spark", *arguments, program="dbt-wap")
    assert status == 0, output
    return json.loads(output) if "--json" in arguments else output


def test_commands_share_it_each_on_its_own_branch_and_others_cannot_use_it(shop):
    shop.write(
        {
            "models/orders.sql": APPENDED + NAMES_ITS_JVM,
            "models/doubled.py": PYTHON_MODEL,
            "models/schema.yml": checks("orders"),
        }
    )
    spark(shop, "start")
    try:
        endings = [finish(shop, "build", "--vars", json.dumps({"ids": ids})) for ids in ([1], [None], [2])]
        assert [status for status, _ in endings] == [0, 1, 0], endings
        assert shop.ids("a.doubled") == [2, 4]
        assert len({output.partition("JVM ")[2].split()[0] for _, output in endings}) == 1

        keeper = spark(shop, "status", "--json")["pid"]
        (record,) = [
            path for path in cache_folder().glob("warm-*/*/spark.json") if json.loads(path.read_text())["pid"] == keeper
        ]
        assert stat.S_IMODE(record.parent.stat().st_mode) == 0o700
        stranger = JavaGateway(gateway_parameters=GatewayParameters(port=json.loads(record.read_text())["port"]))
        with pytest.raises(Py4JError):
            stranger.jvm.System.currentTimeMillis()

        shop.profile(spark={"spark.driver.memory": "1500m"})
        status, output = finish(shop, "build", "--select", "orders", "--vars", "{ids: [3]}")
        assert status == 0 and "so a new one is started" in output
        assert output.partition("JVM ")[2].split()[0] not in endings[0][1]
    finally:
        assert "Stopped" in spark(shop, "stop")
    assert not spark(shop, "status", "--json")["running"]


def test_it_exits_when_it_is_idle(shop):
    spark(shop, "start", "--idle", "1s")
    deadline = time.monotonic() + 60
    while spark(shop, "status", "--json")["running"]:
        assert time.monotonic() < deadline
