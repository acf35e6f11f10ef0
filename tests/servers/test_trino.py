"""Trino, with storage keys of its own, on a catalog that lends them to dbt."""

import pytest
import requests

from tests.servers.support import lakes
from tests.servers.support.obtain import from_conda_forge
from tests.servers.support.process import LOOPBACK, Server, free_port, wait_until
from tests.servers.support.servers import ACCESS_KEY, PASSWORD, SECRET_KEY
from tests.support.models import APPENDED


def trino(folder, catalogs):
    home, port = from_conda_forge("trino-server=434", "java").parents[1], free_port()
    library = next(home.rglob("lib/*trino-server-main*.jar")).parent
    (folder / "plugin").mkdir()
    (folder / "plugin/iceberg").symlink_to(library.parent / "plugin/iceberg")
    own = {
        "node.environment": "test",
        "node.internal-address": LOOPBACK,
        "node.bind-ip": LOOPBACK,
        "http-server.http.port": port,
        "discovery.uri": f"http://{LOOPBACK}:{port}",
    }
    for name, settings in {"config": own, **{f"catalog/{key}": each for key, each in catalogs.items()}}.items():
        file = folder / f"etc/{name}.properties"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{key}={value}\n".replace("\\", "\\\\") for key, value in settings.items()))
    options = [
        "-Xmx2g",
        "-XX:TieredStopAtLevel=1",
        "-Djdk.attach.allowAttachSelf=true",
        "-Dconfig=etc/config.properties",
    ]
    return Server([home / "bin/java", *options, "-cp", f"{library}/*", "io.trino.server.TrinoServer"], folder, port)


def query(server, sql):
    page = requests.post(f"http://{LOOPBACK}:{server.port}/v1/statement", sql, headers={"X-Trino-User": "dbt"}).json()
    rows = []
    while "nextUri" in page:
        page = requests.get(page["nextUri"]).json()
        rows += page.get("data", [])
    assert "error" not in page, page["error"]["message"]
    return rows


@pytest.mark.slow
def test_trino_reads_main_and_a_branch(lake_on, postgres, tmp_path_factory):
    lake = lake_on("vended")
    lake.profile(state=lakes.new_database(postgres))
    lake.write({"models/log.sql": APPENDED})
    lake.dbt("build", ids=[1])
    lake.dbt("build", branch="b", ids=[2])
    keys = {
        "hive.s3.endpoint": f"http://{LOOPBACK}:{lake.store.port}",
        "hive.s3.path-style-access": "true",
        "hive.s3.aws-access-key": ACCESS_KEY,
        "hive.s3.aws-secret-key": SECRET_KEY,
    }
    main = {"iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": lake.keys["catalog"]["uri"]}
    branch = lake.wap("branch", "conf", "b", "--engine", "trino", "--json")
    catalogs = {
        "main": {"connector.name": "iceberg", **main, **keys},
        "branch": {**branch, "iceberg.jdbc-catalog.connection-password": PASSWORD, **keys},
    }

    with trino(tmp_path_factory.mktemp("trino"), catalogs) as server:
        wait_until(lambda: "SERVER STARTED" in server.log.read_text() or server.process.poll(), "Trino")
        assert query(server, "select id from main.a.log") == [[1]]
        assert query(server, "select id from branch.a.log order by 1") == [[1], [2]]
