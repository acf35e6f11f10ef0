from contextlib import closing

from pyiceberg.catalog import load_catalog

from dbt.wap.core import secrets
from tests.servers.support.process import LOOPBACK
from tests.support.lake import open_lake, stage
from tests.support.project import Project


def test_with_the_password_postgres_the_settings_for_another_engine_work(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())
    with postgres.connect() as connection:
        connection.execute("create user plain password 'postgres'")
        connection.execute("create database postgres_lake owner plain")
    address = f"{LOOPBACK}:{postgres.port}/postgres_lake"
    shop, catalog = Project(tmp_path), {"uri": f"postgresql://plain:postgres@{address}"}
    shop.profile(catalog=catalog)
    with closing(open_lake(tmp_path, catalog=catalog)) as lake:
        stage(lake, lake.branches.open("b", "named", "manual"), "a.one", 1)

    trino, python = (shop.wap("branch", "conf", "b", "--engine", each, "--json") for each in ("trino", "pyiceberg"))

    assert trino["iceberg.jdbc-catalog.connection-url"].startswith(f"jdbc:postgresql://{address}?")
    assert trino["iceberg.jdbc-catalog.driver-class"] == "org.postgresql.Driver"
    assert "postgres" not in trino.values()
    monkeypatch.setenv("PGPASSWORD", "postgres")
    with load_catalog("lake", **python) as client:
        assert client.load_table("a.one").scan().count() == 1
