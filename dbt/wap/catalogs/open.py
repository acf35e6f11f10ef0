"""Opens the state database and the catalog that the settings name. Each kind is imported only if it is used."""

from dbt.wap.catalogs.protocol import Catalog
from dbt.wap.catalogs.sql import SqlCatalog
from dbt.wap.core.errors import needs_extra
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Database
from dbt.wap.iceberg.storage import Storage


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
