"""Spark servers. Each has main as its default catalog, which is what a careless connection would write to."""

import contextlib
import os
import shutil

from dbt.wap.spark.runtime.installation import spark_home
from tests.servers.support.obtain import from_maven, older_spark
from tests.servers.support.process import LOOPBACK, Server, free_port, wait_until
from tests.support.project import Project
from tests.support.spark import QUICK_JVM, SPARK_SETTINGS
from tests.support.tutorial import ROOT

_CLASSES = {
    "connect": "org.apache.spark.sql.connect.service.SparkConnectServer",
    "thrift": "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
}


def _environment(home):
    return {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": LOOPBACK}


def spark_server(method, folder, version="4.1", profile=None, iceberg="1.12.0", settings=None):
    """Its catalog and warehouse are `server.catalog`."""
    project = Project(folder)
    project.profile(**(profile or {}))
    project.wap("spark", "jars", str(folder / "jars"))
    home, port = spark_home() if version == "4.1" else older_spark(version), free_port()
    runtime = f"iceberg-spark-runtime-{version}_{'2.12' if version == '3.5' else '2.13'}"
    for ours in (folder / "jars").glob("iceberg-*") if (version, iceberg) != ("4.1", "1.12.0") else ():
        artifact = runtime if "runtime" in ours.name else "iceberg-aws-bundle"
        (theirs,) = from_maven(f"{artifact}-{iceberg}", f"org.apache.iceberg:{artifact}:{iceberg}").glob("*.jar")
        ours.unlink()
        shutil.copy(theirs, folder / "jars")
    catalog = {"uri": f"sqlite:///{folder}/lake/catalog.db", "warehouse": f"file://{folder}/lake/warehouse"}
    (folder / "lake").mkdir()
    settings = {
        **SPARK_SETTINGS,
        "spark.driver.extraClassPath": f"{folder}/jars/*",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.hive.server2.thrift.bind.host": LOOPBACK,
        "spark.hive.server2.thrift.port": port,
        "spark.sql.defaultCatalog": "lake",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{folder}/lake/catalog.db",
        "spark.sql.catalog.lake.jdbc.schema-version": "V1",
        "spark.sql.catalog.lake.warehouse": catalog["warehouse"],
        **(settings or {}),
    }
    command = [home / "bin/spark-submit", "--class", _CLASSES[method], "--properties-file", ROOT / "docker/spark.conf"]
    command += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    server = Server([*command, "spark-internal"], folder, port, _environment(home))
    server.method, server.catalog, server.folder = method, catalog, folder
    return server


@contextlib.contextmanager
def standalone(folder):
    """A master and two workers. Yields the master's URL."""
    port = free_port()
    environment = {
        **_environment(spark_home()),
        "SPARK_DAEMON_JAVA_OPTS": " ".join([*QUICK_JVM, "-Dspark.master.rest.enabled=false"]),
    }
    environment["SPARK_SCALA_VERSION"] = "2.13"

    def daemon(name, *arguments, port=None):
        command = [spark_home() / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", LOOPBACK]
        return Server([*command, "--webui-port", free_port(), *arguments], folder, port, environment)

    url = f"spark://{LOOPBACK}:{port}"
    with contextlib.ExitStack() as stack:
        master = stack.enter_context(daemon("master.Master", "--port", port, port=port))
        for name in ("first", "second"):
            stack.enter_context(
                daemon("worker.Worker", "--cores", 1, "--memory", "1g", "--work-dir", folder / name, url)
            )
        wait_until(lambda: master.log.read_text().count("Registering worker") == 2, "two workers")
        yield url


def executor_logs(folder):
    return [
        path.read_text() for name in ("first", "second") for path in (folder / name).glob(f"*{os.sep}*{os.sep}stderr")
    ]
