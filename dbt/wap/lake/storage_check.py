"""Shows that Spark and this process reach the same warehouse, each with its own credentials."""

import secrets

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.spark.sessions.session import Session

_PREFIX = "__wap_probe_"  # Requests.java answers for such a schema by writing an empty file of that name.


def needs_probe(workspace: SparkWorkspace) -> bool:
    settings = workspace.settings
    if settings.catalog.lends_storage:  # Spark and dbt then borrow the same access.
        return False
    return settings.server.is_remote or not settings.catalog.has_local_files


def probe_storage(workspace: SparkWorkspace, session: Session) -> None:
    lake, name = workspace.lake, _PREFIX + secrets.token_hex(8)
    warehouse = lake.settings.catalog.warehouse
    try:
        session.run(f"describe namespace {quote_name(workspace.catalog_name)}.{name}")
    except SparkError as error:
        vends = lake.catalog.capabilities.vends_credentials
        vended = " Or remove `catalog.warehouse`, to use the credentials that the server hands out." * vends
        raise WapError(
            f"Spark cannot write in the warehouse {warehouse}, so nothing was run. It needs storage access of its "
            f"own: give it a role, or keys in `catalog.properties`.{vended}\nSpark said: {error}"
        ) from None
    if not lake.storage.exists(f"{warehouse}/{name}"):
        raise WapError(
            f"dbt cannot see a file that Spark has just written in {warehouse}, so nothing was run. Both have to "
            "reach the same storage under that name: use an object store, or a folder that both have mounted."
        )
    lake.storage.delete(f"{warehouse}/{name}")
