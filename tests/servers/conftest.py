import os

import pytest

from dbt.wap.spark.internals import REMOTE_MODE
from tests.servers.support import lakes, servers
from tests.servers.support.proxy import Proxy


def _server(name):
    @pytest.fixture(scope="session", name=name)
    def fixture(tmp_path_factory):
        with getattr(servers, name)(tmp_path_factory.mktemp(name)) as server:
            yield server

    return fixture


nessie, vending, rest, metastore, glue, s3 = map(_server, ("nessie", "vending", "rest", "metastore", "glue", "s3"))


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture
def lake_on(request, tmp_path):
    """Opens a project on the named catalog."""
    server, opened = request.getfixturevalue, []
    makers = {
        "postgres": lambda: lakes.PostgresLake(tmp_path, server("postgres")),
        "postgres on s3": lambda: lakes.PostgresLake(tmp_path, server("postgres"), server("s3")),
        "nessie": lambda: lakes.NessieLake(tmp_path, server("nessie").port, lakes.new_database(server("postgres"))),
        "rest": lambda: lakes.RestLake(tmp_path, server("rest").port),
        "lent": lambda: lakes.LentLake(tmp_path, server("rest").port),
        "vended": lambda: lakes.VendedLake(tmp_path, server("vending"), "vended"),
        "signed": lambda: lakes.VendedLake(tmp_path, server("vending"), "signed"),
        "hive": lambda: lakes.HiveLake(tmp_path, server("metastore").port),
        "glue": lambda: lakes.GlueLake(tmp_path, server("glue").port, server("s3")),
    }

    def open_lake(kind):
        opened.append(makers[kind]() if kind in makers else lakes.ImitatedLake(tmp_path, server("rest").port, kind))
        return opened[-1]

    yield open_lake
    for each in opened:
        each.clear()


@pytest.fixture(params=[*lakes.KINDS, *(pytest.param(each, marks=pytest.mark.slow) for each in lakes.LENDING)])
def lake(request, lake_on):
    return lake_on(request.param)


@pytest.fixture
def rest_proxy(rest):
    with Proxy(rest.port) as proxy:
        yield proxy


@pytest.fixture
def nessie_proxy(nessie):
    with Proxy(nessie.port) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def no_child_inherits_connect_mode():
    yield
    os.environ.pop(REMOTE_MODE, None)
