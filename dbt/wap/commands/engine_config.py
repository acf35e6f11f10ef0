"""The settings with which another engine works on a branch."""

import re
from collections.abc import Collection, Mapping

from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.names import split_name
from dbt.wap.core.secrets import is_secret, without_url_password
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.workspace import take
from dbt.wap.spark.runtime.extension import ICEBERG_EXTENSIONS

ENGINES = ("spark", "pyiceberg", "trino")
_UNGUARDED = (
    "Nothing keeps {} from deleting files that main shares. On the branch, do not purge, expire snapshots or "
    "remove orphan files{}."
)
ADVICE = {
    "spark": "The job needs the adapter's jars on its class path. Get them: dbt-wap spark jars FOLDER",
    "pyiceberg": _UNGUARDED.format(
        "pyiceberg", ", nor write to a table with write.metadata.delete-after-commit.enabled"
    ),
    "trino": _UNGUARDED.format("Trino", ", and do not drop a table: Trino purges it"),
}
WITHOUT_LOANS = (
    "The catalog lends nothing through these settings, so the program needs storage access of its own. It can use "
    "the branch's tables, but not its views, and cannot create a table."
)


def settings_for(engine: str, lake: Lake, branch: Branch, schemas: Collection[str]) -> dict[str, str]:
    _bring(lake, branch, schemas)
    if engine == "spark":
        destination = SparkWorkspace(lake, branch, print).destination(for_dbt=False)
        found = {"spark.sql.extensions": ICEBERG_EXTENSIONS, **destination.settings}
    elif engine == "pyiceberg":
        found = dict(branch.pointers.pyiceberg_options())
    else:
        found = _for_trino(lake.settings.catalog.name, branch.pointers.spark_options())
    return {
        key: _placeholder(key) if is_secret(key) else without_url_password(value)
        for key, value in found.items()
        if value
    }


def _bring(lake: Lake, branch: Branch, schemas: Collection[str]) -> None:
    """The other engine cannot ask a lazy branch for more, so it gets the project's relations and the given schemas."""
    for schema in schemas:
        if schema not in lake.outline.schemas:
            raise WapError(f"Main has no schema {schema}.{suggestion(schema, lake.outline.schemas)}")
    listed = [name for name in lake.outline.relations if split_name(name)[0] in schemas]
    take(lake, branch, {*listed, *lake.projects.of_branch(branch.entry).all_relations})


def _placeholder(key: str) -> str:
    return f"<{re.sub(r'^spark.sql.catalog.[^.]+.', '', key)}>"


def _for_trino(catalog: str, options: Mapping[str, str]) -> dict[str, str]:
    common = {"connector.name": "iceberg", "iceberg.catalog.type": options["type"]}
    if options["type"] == "nessie":
        own = {"uri": options["uri"], "ref": options["ref"], "default-warehouse-dir": options["warehouse"]}
        if token := options.get("authentication.token"):
            own |= {"authentication.type": "BEARER", "authentication.token": token}
        return {**common, **{f"iceberg.nessie-catalog.{key}": value for key, value in own.items()}}
    if options["uri"].startswith("jdbc:sqlite"):
        raise WapError("Trino cannot read a branch that is a SQLite file. Keep the state in PostgreSQL, or use Nessie.")
    own = {
        "catalog-name": catalog,
        "driver-class": "org.postgresql.Driver",
        "connection-url": options["uri"],
        "connection-user": options.get("jdbc.user", ""),
        "connection-password": options.get("jdbc.password", ""),
        "default-warehouse-dir": options["warehouse"],
    }
    return {**common, **{f"iceberg.jdbc-catalog.{key}": value for key, value in own.items()}}
