"""How each catalog server, database and object store is started."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import boto3
import psycopg
from botocore.exceptions import BotoCoreError, ClientError
from pyiceberg.catalog import load_catalog
from pyiceberg.schema import Schema
from pyiceberg.types import IntegerType, NestedField

from dbt.wap.spark.runtime.installation import spark_home
from tests.servers.support.obtain import from_conda_forge, from_maven, java_21
from tests.servers.support.process import LOOPBACK, Server, free_port, wait_until
from tests.support.spark import QUICK_JVM

HERE = Path(__file__).parent
PASSWORD = "pg-s3cr3t/pa55@word"
DOCKER = HERE.parents[2] / "docker"
ACCESS_KEY, SECRET_KEY = json.loads((DOCKER / "s3.json").read_text())["identities"][0]["credentials"][0].values()


def _postgres_folder():
    installed = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    return Path(installed[0] if installed else from_conda_forge("postgresql", "initdb")).resolve().parent


@contextlib.contextmanager
def postgres():
    programs, port = _postgres_folder(), free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "nobody")
        create = [programs / "initdb", "-D", "data", "-U", "dbt", "-A", "scram-sha-256", "--pwfile", "password"]
        subprocess.run([*create, "-E", "UTF8", "--no-sync"], cwd=folder, check=True, capture_output=True, **user)
        run = [programs / "postgres", "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
        with Server(run, folder, port, **user) as server:

            def connect(database="postgres"):
                return psycopg.connect(
                    host=LOOPBACK, port=port, user="dbt", password=PASSWORD, dbname=database, autocommit=True
                )

            def is_up():
                with contextlib.suppress(psycopg.OperationalError), connect():
                    return True

            wait_until(is_up, "PostgreSQL")
            server.connect = connect
            yield server
            server.stop(signal.SIGQUIT)


def nessie(folder, more=None):
    jars, port = from_maven("nessie", "org.projectnessie.nessie:nessie-quarkus:0.99.0:runner"), free_port()
    settings = {
        "quarkus.http.host": LOOPBACK,
        "quarkus.http.port": port,
        "quarkus.management.host": LOOPBACK,
        "quarkus.management.port": free_port(),
        "quarkus.otel.sdk.disabled": "true",
        **(more or {}),
    }
    options = [f"-D{key}={value}" for key, value in settings.items()]
    return Server([java_21(), *QUICK_JVM, *options, "-jar", next(jars.glob("*.jar"))], folder, port)


@contextlib.contextmanager
def minio(folder):
    """Its token service holds each key to the folder that it was made for."""
    program, port = shutil.which("minio") or from_conda_forge("minio-server", "minio"), free_port()
    environment = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    environment |= {f"MINIO_{each}": "off" for each in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
    command = [program, "server", "--address", f"{LOOPBACK}:{port}", "--certs-dir", folder / "certs", folder / "data"]
    with Server(command, folder, port, environment) as server:
        server.client = _with_buckets(port, "vended", "signed")
        yield server


@contextlib.contextmanager
def vending(folder):
    """Nessie's REST endpoint, which hands out keys for the warehouse `vended` and signs each request for `signed`."""
    with minio(folder) as store:
        url, s3 = f"http://{LOOPBACK}:{store.port}", "nessie.catalog.service.s3"
        settings = {
            "nessie.catalog.default-warehouse": "vended",
            **{f"nessie.catalog.warehouses.{each}.location": f"s3://{each}/lake" for each in ("vended", "signed")},
            "keys.name": ACCESS_KEY,
            "keys.secret": SECRET_KEY,
            f"{s3}.default-options.endpoint": url,
            f"{s3}.default-options.sts-endpoint": url,
            f"{s3}.default-options.path-style-access": "true",
            f"{s3}.default-options.region": "us-east-1",
            f"{s3}.default-options.access-key": "urn:nessie-secret:quarkus:keys",
            f"{s3}.buckets.vended.request-signing-enabled": "false",
            f"{s3}.buckets.vended.client-iam.enabled": "true",
            f"{s3}.buckets.vended.client-iam.assume-role": "arn:aws:iam::000000000000:role/dummy",
            f"{s3}.buckets.vended.client-iam.role-session-name": "nessie",
        }
        with nessie(folder, settings) as server:
            server.store = store
            # It makes its signing key at the first use, and of two first uses at once, one gets a key that it forgets.
            catalog = load_catalog(
                "first", type="rest", uri=f"http://{LOOPBACK}:{server.port}/iceberg", warehouse="signed"
            )
            catalog.create_namespace("first")
            catalog.create_table("first.use", Schema(NestedField(1, "id", IntegerType())))
            catalog.drop_table("first.use")
            catalog.drop_namespace("first")
            yield server


def rest(folder):
    fixtures = from_maven("rest-fixtures", "org.apache.iceberg:iceberg-core:1.10.1:tests")
    libraries = from_maven(
        "rest-libraries",
        "org.apache.iceberg:iceberg-core:1.10.1",
        "org.eclipse.jetty:jetty-servlet:11.0.26",
        "org.xerial:sqlite-jdbc:3.54.1.0",
        transitive=True,
    )
    hadoop = [*(spark_home() / "jars").glob("hadoop-client-*.jar"), *(spark_home() / "jars").glob("jcl-over-*.jar")]
    class_path, port = os.pathsep.join(map(str, [f"{fixtures}/*", f"{libraries}/*", *hadoop])), free_port()
    return Server([java_21(), *QUICK_JVM, "-cp", class_path, HERE / "RestServer.java", port, folder], folder, port)


def metastore(folder):
    settings = {
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "DBCP",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": folder / "warehouse",
        "log4j.configurationFile": Path(__file__).parents[3] / "dbt/wap/spark/runtime/log4j2.properties",
    }
    options, port = [f"-D{key}={value}" for key, value in settings.items()], free_port()
    class_path = f"{spark_home()}/jars/*"
    return Server([java_21(), *QUICK_JVM, *options, "-cp", class_path, HERE / "Metastore.java", port], folder, port)


def glue(folder):
    port = free_port()
    return Server([sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", port], folder, port)


@contextlib.contextmanager
def s3(folder):
    shutil.copy(DOCKER / "s3.json", folder)
    weed, port = shutil.which("weed") or from_conda_forge("seaweedfs", "weed"), free_port()
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    command = [weed, "server", f"-dir={folder}", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", *ports, "-s3"]
    command += [f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", "-s3.config=s3.json"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-master.telemetry=false"]
    with Server(command, folder, port) as server:
        server.client = _with_buckets(port, "lake")
        yield server


def _with_buckets(port, *buckets):
    """A client of an S3 server, once that takes writes."""
    client = boto3.client(
        "s3",
        endpoint_url=f"http://{LOOPBACK}:{port}",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        region_name="us-east-1",
    )

    def is_up():
        with contextlib.suppress(ClientError, BotoCoreError):
            for bucket in set(buckets) - {each["Name"] for each in client.list_buckets()["Buckets"]}:
                client.create_bucket(Bucket=bucket)
            return all(client.put_object(Bucket=bucket, Key="ready", Body=b"ready") for bucket in buckets)

    wait_until(is_up, "the S3 server")
    return client
