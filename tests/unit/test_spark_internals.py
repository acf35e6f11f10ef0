"""The undocumented names of pyspark, py4j and Spark that the adapter relies on, checked without a JVM."""

import ast
import inspect
import re
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path
from unittest import mock

import pytest

from dbt.wap.spark import internals
from dbt.wap.spark.runtime.installation import spark_home

PYSPARK, PY4J = spark_home(), spark_home().parent / "py4j"
# Each name, and the file that has to assign or define it.
PYTHON_NAMES = {
    "_gateway": PYSPARK / "core/context.py",
    "_ensure_initialized": PYSPARK / "core/context.py",
    "_accumulatorServer": PYSPARK / "core/context.py",
    "_jsc": PYSPARK / "core/context.py",
    "_jconf": PYSPARK / "conf.py",
    "_jvm": PYSPARK / "sql/session.py",
    "_jsparkSession": PYSPARK / "sql/session.py",
    "_jdf": PYSPARK / "sql/classic/dataframe.py",
    "_origin": PYSPARK / "errors/exceptions/captured.py",
    "_plan": PYSPARK / "sql/connect/dataframe.py",
    "_active_session": PYSPARK / "sql/connect/session.py",
    "release_session_on_close": PYSPARK / "sql/connect/session.py",
    "_target_id": PY4J / "java_gateway.py",
    "java_gateway_server": PY4J / "java_gateway.py",
}
# The jar, a class in it, and names that the class has to hold.
JAVA_NAMES = [
    ("spark-core", "SparkContext", "cancelJobGroupAndFutureJobs isStopped getOrCreate"),
    ("spark-core", "api/python/PythonGatewayServer$", internals.ADDRESS_FILE_VARIABLE),
    (
        "spark-sql",
        "sql/classic/SparkSession",
        "cloneSession sessionState sharedState getActiveSession setActiveSession",
    ),
    ("spark-sql", "sql/classic/Dataset", "ofRows logicalPlan"),
    ("spark-sql", "sql/internal/SessionState", "catalogManager"),
    ("spark-sql", "sql/internal/SharedState", "cacheManager"),
    ("spark-sql", "sql/execution/CacheManager", "clearCache"),
    ("spark-catalyst", "sql/connector/catalog/CatalogManager", "catalog listCatalogs"),
]


@cache
def nodes(file):
    return list(ast.walk(ast.parse(file.read_text())))


def private_names_of_others(file):
    used = {
        node.attr
        for node in nodes(file)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "cls", "super()")
    }
    used |= {node.arg or "" for node in nodes(file) if isinstance(node, ast.keyword)}
    return {name for name in used if re.match("_[^_]", name)}


def test_every_private_name_is_in_one_module_and_is_checked_here():
    own = Path(internals.__file__)
    assert private_names_of_others(own) == {name for name in PYTHON_NAMES if name.startswith("_")}
    elsewhere = {file.name: private_names_of_others(file) for file in own.parent.rglob("*.py") if file != own}
    assert {name: found for name, found in elsewhere.items() if found} == {}


@pytest.mark.parametrize("name", PYTHON_NAMES)
def test_pyspark_still_defines(name):
    found = nodes(PYTHON_NAMES[name])
    stored = [node for node in found if isinstance(getattr(node, "ctx", None), ast.Store)]
    defined = {getattr(node, "attr", None) or getattr(node, "id", None) for node in stored}
    assert name in defined | {node.name for node in found if isinstance(node, ast.FunctionDef)}


@pytest.mark.parametrize(("jar", "java_class", "names"), JAVA_NAMES)
def test_spark_still_has(jar, java_class, names):
    with zipfile.ZipFile(next((PYSPARK / "jars").glob(f"{jar}_*.jar"))) as archive:
        compiled = archive.read(f"org/apache/spark/{java_class}.class")
    for name in names.split():
        assert b"\x01" + len(name).to_bytes(2, "big") + name.encode() in compiled, name  # An entry of its constants.


def test_pyspark_still_reads_these_variables_and_loggers():
    assert internals.REMOTE_MODE in (PYSPARK / "sql/utils.py").read_text()
    assert all(name in (PYSPARK / "errors/exceptions/base.py").read_text() for name in internals.QUERY_LOGGERS)


def test_the_address_is_read_as_pyspark_reads_it(tmp_path):
    from pyspark.serializers import write_int, write_with_length

    with (tmp_path / "address").open("wb") as file:
        write_int(4040, file)
        write_with_length(b"secret", file)
    assert internals.read_address(tmp_path / "address") == (4040, "secret")
    launcher = (PYSPARK / "java_gateway.py").read_text()
    assert re.search(r"port = read_int\(info\)\s+gateway_secret = UTF8Deserializer\(\)\.loads\(info\)", launcher)


def test_the_jvm_gets_the_imports_that_pyspark_gives_it():
    theirs = set(re.findall(r'java_import\(gateway.jvm, "(.*)"\)', (PYSPARK / "java_gateway.py").read_text()))
    lacking = {name for name in theirs if not {name, name.rpartition(".")[0] + ".*"} & set(internals.JAVA_IMPORTS)}
    assert theirs and not lacking


def test_pysparks_functions_still_take_what_they_are_given():
    from pyspark import SparkConf, SparkContext
    from pyspark.accumulators import AccumulatorTCPServer
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client import SparkConnectClient
    from pyspark.sql.connect.dataframe import DataFrame
    from pyspark.sql.connect.plan import SQL

    inspect.signature(SparkContext._ensure_initialized).bind(gateway=None)
    inspect.signature(SparkContext).bind(conf=None, jsc=None)
    inspect.signature(SparkConf).bind(_jconf=None)
    assert list(inspect.signature(SparkSession).parameters)[:2] == ["sparkContext", "jsparkSession"]
    assert list(inspect.signature(DataFrame.__init__).parameters)[1:] == ["plan", "session"]
    inspect.signature(SQL("").to_proto).bind("client")
    inspect.signature(SparkConnectClient.to_table).bind("self", "plan", {})
    assert callable(AccumulatorTCPServer.handle_error)


def test_a_connect_session_is_made_active_and_stops_without_its_server():
    from pyspark.sql.connect.session import SparkSession

    spark = object.__new__(SparkSession)
    spark._client, spark.release_session_on_close = mock.Mock(is_closed=False), True
    internals.connect_activate(spark)
    assert SparkSession.getActiveSession() is spark
    internals.connect_stop(spark)
    assert [name for name, *_ in spark.client.method_calls] == ["close"]
    assert SparkSession.getActiveSession() is None


PATCHED = """
import logging, sys
from py4j.java_gateway import GatewayClient
from py4j.protocol import INPUT_CONVERTER
from dbt.wap.spark import internals

internals.silence_stacks()
internals.keep_pandas_unloaded()
assert not any(each.can_convert("text") for each in INPUT_CONVERTER) and "pandas" not in sys.modules
import numpy
assert any(each.can_convert(numpy.int64(1)) for each in INPUT_CONVERTER)

class Interrupted:
    socket = None
    def send_command(self, command):
        raise KeyboardInterrupt
    def close(self, *_):
        pass

client = GatewayClient()
client._get_connection = Interrupted
try:
    client.send_command("")
except KeyboardInterrupt:
    logging.error("the host's own")
"""


def test_the_patches_of_the_process_do_their_job_and_no_more():
    done = subprocess.run([sys.executable, "-c", PATCHED], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "ERROR:root:the host's own\n")
