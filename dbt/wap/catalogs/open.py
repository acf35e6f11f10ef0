"""Puts together the catalog that the settings name. Each type is imported only if it is used."""

from typing import TYPE_CHECKING, NamedTuple

from dbt.wap.catalogs.branch_store import JdbcBranches
from dbt.wap.catalogs.protocol import BranchStore, Committer, Main
from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.catalogs.sql import SqlMain
from dbt.wap.core.errors import needs_extra
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Database
from dbt.wap.iceberg.storage import Storage

if TYPE_CHECKING:
    from dbt.wap.catalogs.rest.lending import Lending


class Capabilities(NamedTuple):
    """What a type of catalog is like, which is known without asking its server."""

    is_lazy: bool = False  # Each pointer costs a request, so a branch starts with none and takes those that it needs.
    has_foreign_relations: bool = False  # It also lists relations that are not Iceberg's.
    has_own_branches: bool = False  # Any of them may lead to a file, so only its own collector may delete one.
    vends_credentials: bool = False
    is_hive: bool = False
    is_aws: bool = False


CAPABILITIES = {
    "sql": Capabilities(),
    "nessie": Capabilities(has_own_branches=True),
    "rest": Capabilities(is_lazy=True, vends_credentials=True),
    "hive": Capabilities(is_lazy=True, has_foreign_relations=True, is_hive=True),
    "glue": Capabilities(is_lazy=True, has_foreign_relations=True, is_aws=True),
}


class Catalog(NamedTuple):
    main: Main
    branches: BranchStore
    committer: Committer
    capabilities: Capabilities
    lending: "Lending | None" = None  # Set if the catalog owns the storage.


def open_catalog(settings: CatalogSettings, database: Database, storage: Storage) -> Catalog:
    main: SqlMain | LazyMain
    if settings.type == "nessie":
        from dbt.wap.catalogs.nessie.catalog import NessieBranches, NessieMain

        nessie = NessieMain(settings, storage)
        return Catalog(nessie, NessieBranches(nessie), nessie, CAPABILITIES[settings.type])
    if settings.type == "rest":
        from dbt.wap.catalogs.rest.catalog import RestMain

        rest = RestMain(settings, storage, database)
        return Catalog(rest, JdbcBranches(rest, settings, database), rest, CAPABILITIES[settings.type], rest.lending)
    if settings.type == "hive":
        with needs_extra("hive", "A Hive Metastore"):
            from dbt.wap.catalogs.hive import HiveMain

        main = HiveMain(settings, storage)
    elif settings.type == "glue":
        with needs_extra("glue", "Glue"):
            from dbt.wap.catalogs.glue import GlueMain

        main = GlueMain(settings, storage)
    else:
        main = SqlMain(settings, database)
    return Catalog(main, JdbcBranches(main, settings, database), main, CAPABILITIES[settings.type])
