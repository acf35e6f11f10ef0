"""Opens the state database and the catalog that the settings name. Each kind is imported only if it is used."""

from pathlib import Path

from dbt.wap.catalogs.protocol import Catalog
from dbt.wap.catalogs.sql import SqlCatalog
from dbt.wap.database.base import Database
from dbt.wap.database.postgres import Postgres
from dbt.wap.database.sqlite import Sqlite
from dbt.wap.errors import needs_extra
from dbt.wap.settings import CatalogSettings, Settings
from dbt.wap.spark import jars
from dbt.wap.storage import Storage


def open_database(url: str) -> Database:
    return Sqlite(Path(url.removeprefix("sqlite:///")), create=True) if url.startswith("sqlite:") else Postgres(url)


def open_catalog(settings: CatalogSettings, database: Database, storage: Storage) -> Catalog:
    if settings.type == "nessie":
        from dbt.wap.catalogs.nessie.catalog import NessieCatalog

        return NessieCatalog(settings, storage)
    if settings.type == "rest":
        from dbt.wap.catalogs.rest.catalog import RestCatalog

        return RestCatalog(settings, database, storage)
    if settings.type == "hive":
        with needs_extra("hive", "A Hive Metastore"):
            from dbt.wap.catalogs.hive import HiveCatalog

        return HiveCatalog(settings, database, storage)
    if settings.type == "glue":
        with needs_extra("glue", "Glue"):
            from dbt.wap.catalogs.glue import GlueCatalog

        return GlueCatalog(settings, database, storage)
    return SqlCatalog(settings, database)


def driver_jars(settings: Settings) -> tuple[jars.Jar, ...]:
    """The jars, beside Iceberg's own, that Spark needs to reach the branches and the storage."""
    catalog = settings.catalog
    needed = (
        [] if catalog.type == "nessie" else [jars.SQLITE if settings.state.startswith("sqlite:") else jars.POSTGRESQL]
    )
    if catalog.type == "glue" or catalog.warehouse.startswith("s3"):
        needed.append(jars.AWS)
    return tuple(needed)
