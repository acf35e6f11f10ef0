"""A project on each kind of catalog. Main is read by pyiceberg, or on Nessie over plain HTTP, never by the adapter."""

import contextlib
import uuid
from functools import cached_property
from urllib.parse import quote

import pytest
import requests
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable

from tests.servers.support.imitations import IMITATIONS
from tests.servers.support.process import LOOPBACK
from tests.servers.support.proxy import Proxy
from tests.servers.support.servers import ACCESS_KEY, PASSWORD, SECRET_KEY
from tests.support.lake import KEYS_OF_SPARK
from tests.support.project import Project

KINDS = ("postgres", "nessie", "rest", "hive", "glue")
LENDING = ("vended", "signed", *IMITATIONS)  # They own the storage.


def slow_except_on(*kinds):
    """For a test of code that the other catalogs share with these. `make test-all` runs it on each."""
    every = [pytest.param(kind, marks=() if kind in kinds else pytest.mark.slow) for kind in (*KINDS, *LENDING)]
    return pytest.mark.parametrize("lake", every, indirect=True)


def new_database(postgres):
    name = f"test_{uuid.uuid4().hex[:8]}"
    with postgres.connect() as connection:
        connection.execute(f"create database {name}")
    return f"postgresql://dbt:{quote(PASSWORD, safe='')}@{LOOPBACK}:{postgres.port}/{name}"


def on_s3(s3):
    """The warehouse, and the properties that reach it."""
    properties = {
        "s3.endpoint": f"http://{LOOPBACK}:{s3.port}",
        "s3.path-style-access": "true",
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
        "client.region": "us-east-1",
    }
    return f"s3://lake/{uuid.uuid4().hex[:8]}", properties


class SharedLake(Project):
    has_views = keeps_history = renames = stages = True

    def __init__(self, root, catalog, state=None, client=None):
        self.keys = {"catalog": {"warehouse": f"file://{root}/lake/warehouse", **catalog}}
        self.keys |= {"state": state} if state else {}
        self.keys |= {} if self.has_views else {"views_as": "table"}
        self._client = client
        super().__init__(root)

    def profile(self, spark=None, **keys):
        super().profile(spark, **{**self.keys, **keys})

    def catalog(self):
        return self._catalog

    @cached_property
    def _catalog(self):
        return load_catalog("lake", **self.keys["catalog"].get("properties", {}), **self._client)

    def schemas(self):
        return {name for (name,) in self.catalog().list_namespaces()} - {"default"}

    def pointers(self):
        catalog = self.catalog()
        names = [name for schema in self.schemas() for name in catalog.list_tables(schema)]
        tables = {".".join(name): catalog.load_table(name).metadata_location for name in names}
        return {**tables, **dict.fromkeys(self.schemas())}

    def outside(self, statement):
        """Another Spark job writes on main, through Iceberg's own client for this catalog."""
        self.wap("sql", statement, "--target", "direct")


class PostgresLake(SharedLake):
    def __init__(self, root, postgres, s3=None):
        url = new_database(postgres)
        storage = dict(zip(("warehouse", "properties"), on_s3(s3), strict=True)) if s3 else {}
        client = {"type": "sql", "uri": url.replace("postgresql:", "postgresql+psycopg:"), "pool_pre_ping": "true"}
        super().__init__(root, {"uri": url, **storage}, client=client)

    def clear(self):
        self.catalog().close()


class NessieLake(SharedLake):
    """Each has a Nessie branch of its own as its main."""

    def __init__(self, root, port, state="sqlite:///lake/state.db"):
        self.trees, self.main = f"http://{LOOPBACK}:{port}/api/v2/trees", f"main_{uuid.uuid4().hex[:8]}"
        empty = requests.get(f"{self.trees}/main").json()["reference"]
        requests.post(self.trees, params={"name": self.main, "type": "BRANCH"}, json=empty).raise_for_status()
        catalog = {"type": "nessie", "uri": self.trees.removesuffix("/trees"), "properties": {"ref": self.main}}
        super().__init__(root, catalog, state)

    def _entries(self, ref=None):
        found = requests.get(f"{self.trees}/{ref or self.main}/entries", params={"content": "true"}).json()
        return {".".join(each["name"]["elements"]): each["content"] for each in found["entries"]}

    def pointers(self, ref=None):
        return {name: content.get("metadataLocation") for name, content in self._entries(ref).items()}

    def table(self, name):
        return StaticTable.from_metadata(self.pointers()[name])

    def commits(self):
        return requests.get(f"{self.trees}/{self.main}/history").json()["logEntries"]

    def clear(self):
        pass


class RestLake(SharedLake):
    def __init__(self, root, port, state="sqlite:///lake/state.db"):
        uri = f"http://{LOOPBACK}:{port}"
        super().__init__(root, {"type": "rest", "uri": uri}, state, {"type": "rest", "uri": uri})

    def catalog(self):
        return load_catalog("lake", **self._client)

    def clear(self):
        catalog = self.catalog()
        for schema in self.schemas():
            for name in catalog.list_views(schema):
                catalog.drop_view(name)
            for name in catalog.list_tables(schema):
                catalog.drop_table(name)
            catalog.drop_namespace(schema)


class LentLake(RestLake):
    """The server chooses each table's folder. That is on this disk, so it has no key to lend."""

    def __init__(self, root, port, path="", **properties):
        uri = f"http://{LOOPBACK}:{port}{path}"
        catalog = {"type": "rest", "uri": uri, "warehouse": None, "properties": properties}
        SharedLake.__init__(self, root, catalog, client={"type": "rest", "uri": uri, **properties})

    def hidden(self):
        """The tables that the adapter keeps for itself, without the end of their names."""
        names = (".".join(name) for schema in super().schemas() for name in self.catalog().list_tables(schema))
        return sorted(name.rpartition("_")[0] for name in names if "__wap_" in name)

    def pointers(self):
        """Without placeholders, and the schemas that hold nothing else."""
        tables = {name: each for name, each in super().pointers().items() if each and "__wap_" not in name}
        tables = {name: each for name, each in tables.items() if "wap.placeholder" not in self.table(name).properties}
        return {**tables, **{name.partition(".")[0]: None for name in tables}}

    def relations(self):
        views = {".".join(name) for schema in self.schemas() for name in self.catalog().list_views(schema)}
        return {name for name in (*self.pointers(), *views) if "." in name and "__wap_" not in name}


class VendedLake(LentLake):
    """Nessie's REST endpoint over MinIO. Only this class, which reads main, has a key to the bucket."""

    keeps_history = False

    def __init__(self, root, server, warehouse):
        super().__init__(root, server.port, "/iceberg", warehouse=warehouse)
        self._client |= {"view-endpoints-supported": "true"}
        self.store = server.store
        KEYS_OF_SPARK.update(on_s3(self.store)[1])

    def table(self, name):
        """pyarrow cannot have its requests signed."""
        return StaticTable.from_metadata(super().table(name).metadata_location, on_s3(self.store)[1])


class ImitatedLake(LentLake):
    def __init__(self, root, port, kind):
        imitation, self.proxy = IMITATIONS[kind], Proxy(port).__enter__()
        self.proxy.rule, self.proxy.edit_config = imitation.rule, imitation.edit_config
        self.has_views, self.renames = imitation.has_views, kind != "like glue"
        self.stages = kind not in ("like glue", "like s3tables")
        super().__init__(root, self.proxy.server_port, imitation.path, **imitation.properties)
        self._client = {"type": "rest", "uri": self.proxy.upstream}

    def clear(self):
        self.proxy.__exit__(None, None, None)
        super().clear()


class HiveLake(SharedLake):
    def __init__(self, root, port):
        client = {"type": "hive", "uri": f"thrift://{LOOPBACK}:{port}"}
        super().__init__(root, client, "sqlite:///lake/state.db", {**client, "hive.hive2-compatible": "true"})

    @contextlib.contextmanager
    def metastore(self):
        with load_catalog("lake", **self._client)._client as client:
            yield client

    def clear(self):
        with self.metastore() as client:
            for schema in self.schemas():
                for name in client.get_all_tables(schema):
                    client.drop_table(schema, name, False)
                client.drop_database(schema, False, False)


class GlueLake(SharedLake):
    has_views = False

    def __init__(self, root, port, s3):
        warehouse, properties = on_s3(s3)
        properties["glue.endpoint"] = f"http://{LOOPBACK}:{port}"
        catalog = {"type": "glue", "warehouse": warehouse, "properties": properties}
        super().__init__(root, catalog, "sqlite:///lake/state.db", {"type": "glue", "warehouse": warehouse})

    def clear(self):
        for schema in self.schemas():
            self.catalog().glue.delete_database(Name=schema)
