"""Spark that we do not control, on a catalog that owns the storage. It has no database driver and no storage key."""

import contextlib
import shutil
import ssl
import subprocess
import sys

import pytest

from tests.servers.support import sparks
from tests.servers.support.process import LOOPBACK
from tests.servers.support.relay import Relay
from tests.servers.support.short_keys import SLOW_TASKS, keys_that_wrote_rows, short_keys
from tests.support.models import APPENDED, checks
from tests.support.spark import QUICK_JVM
from tests.support.tutorial import copy_sample

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def stock_server(lake, folder, method, version="4.1", iceberg="1.12.0", **settings):
    """Only on Thrift does it have the adapter's jar."""
    settings |= {"spark.sql.defaultCatalog": "spark_catalog"}
    server = sparks.spark_server(method, folder, version, lake.keys, iceberg, settings)
    for jar in (folder / "jars").glob("[!i]*"):
        if method == "connect" or "wap" not in jar.name:
            jar.unlink()
    with server:
        lake.keys |= {"method": method, "host": LOOPBACK, "port": server.port, "server_side_parameters": {}}
        lake.profile(threads=2)
        yield server


@pytest.mark.parametrize(
    ("method", "version", "iceberg", "kind"),
    [
        ("connect", "4.1", "1.12.0", "vended"),
        ("connect", "4.1", "1.11.0", "signed"),
        ("connect", "4.0", "1.10.1", "vended"),
        ("thrift", "3.5", "1.10.1", "vended"),
    ],
)
def test_the_sample_on_the_versions_that_managed_services_pair(
    lake_on, tmp_path_factory, method, version, iceberg, kind
):
    lake, without = lake_on(kind), ["--exclude", "store_ranking"] * (method == "thrift")
    copy_sample(lake)
    with stock_server(lake, tmp_path_factory.mktemp(method), method, version, iceberg):
        lake.dbt("build", *without)
        for delivery, passes, sales in [("day_two.csv", False, 500), ("day_two_corrected.csv", True, 1000)]:
            shutil.copy(lake.root / "data" / delivery, lake.root / "seeds" / "raw_sales.csv")
            lake.dbt("build", *without, ok=passes)
            assert len(lake.rows("a.sales")) == sales
        lake.wap("undo", "--yes")
        assert lake.sql("select count(*) from a.sales") == [(500,)]


def test_connect_with_tls_a_token_and_a_header(lake_on, tmp_path_factory):
    lake, folder = lake_on("lent"), tmp_path_factory.mktemp("connect")
    lake.write({"models/log.sql": APPENDED})
    certificate, subject = folder / "server.pem", ["-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", certificate, "-out", certificate]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    tls.set_alpn_protocols(["h2"])

    def build(token, trusted):
        lake.profile(port=relay.port, use_ssl=True, token=token, headers={"X-Cluster": "nightly"})
        process = lake.start("build", env={"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(certificate)} if trusted else {})
        return process.communicate(timeout=400)[0]

    login = {"spark.connect.authenticate.token": "the-right-token"}
    with stock_server(lake, folder, "connect", **login) as server, Relay(server.port, tls) as relay:
        for refused in (build("the-right-token", trusted=False), build("a-wrong-token", trusted=True)):
            assert "Cannot connect to Spark's" in refused and "Working on branch" not in refused
        assert "Published" in build("the-right-token", trusted=True)
        assert b"x-cluster" in relay.sent
    assert lake.ids("a.log") == [1]


def test_executors_renew_their_keys(lake_on, vending, tmp_path_factory):
    lake, folder = lake_on("vended"), tmp_path_factory.mktemp("cluster")
    lake.write({"models/slow.sql": SLOW_TASKS, "models/schema.yml": checks("slow")})
    with sparks.standalone(folder) as master, short_keys(lake, vending) as gateway:
        cluster = {
            "spark.master": master,
            "spark.driver.host": LOOPBACK,
            "spark.executor.memory": "800m",
            "spark.executor.extraJavaOptions": " ".join(QUICK_JVM),
            "spark.task.maxFailures": "1",
        }
        lake.profile(spark=cluster)
        process = lake.start("build", env={"SPARK_LOCAL_IP": LOOPBACK, "PYSPARK_PYTHON": sys.executable})
        output, _ = process.communicate(timeout=600)

    assert process.returncode == 0, output
    assert lake.ids("a.slow") == list(range(24)) and len(keys_that_wrote_rows(gateway)) > 2
    logs = "".join(sparks.executor_logs(folder))
    assert "Finished task" in logs and not [each for each in gateway.issued if each in logs]
