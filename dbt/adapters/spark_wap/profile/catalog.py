"""The profile keys that say where the catalog, the warehouse and the state are."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dbt.adapters.spark_wap.profile.checks import check_choice, check_keys
from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.core.statements import SESSION_CATALOG
from dbt.wap.core.words import as_text

_EMBEDDED = {"uri": "sqlite:///lake/catalog.db", "warehouse": "lake/warehouse"}
_LOCAL_STATE = "sqlite:///lake/state.db"
_ABILITIES = ["transactions", "views", "rename", "register", "several_snapshots"]
_DATABASE = r"sqlite:///(?!:memory:)[^?]+|postgres(ql)?(\+\w+)?://.+"
_DATABASE_FORMS = "name a SQLite file or a PostgreSQL database: sqlite:///lake/catalog.db, postgresql://user@host/db"
_URIS = {
    "sql": (_DATABASE, _DATABASE_FORMS),
    "nessie": (r"https?://.+/api/v2/?", "be the address of Nessie's API v2, such as http://nessie:19120/api/v2"),
    "rest": (r"https?://.+", "be the server's address without /v1, such as https://catalog.example.com/api/catalog"),
    "hive": (r"thrift://[^/]+(, ?thrift://[^/]+)*", "be the metastore's address, such as thrift://metastore:9083"),
    "glue": ("", "be left out. Set `client.region`, or `glue.endpoint`, in `catalog.properties`"),
}
# These decide which branch a connection is on, so they are the adapter's to set.
_RESERVED = re.compile(r"type|uri|warehouse|catalog-impl|cache-enabled|jdbc\.schema-version|ref\.hash|wap\..*")


def catalog_of(catalog: Mapping[str, Any] | None, state: str | None, root: Path) -> tuple[CatalogSettings, str]:
    """The catalog, and the state database's URL. Relative paths start at `root`."""
    given = {key: value for key, value in (catalog or {}).items() if value is not None}
    check_keys(given, ["name", "type", "uri", "warehouse", "properties", "id", "without"], "`catalog` key")
    without = _without(given.pop("without", []), given.get("type"))
    for key, value in given.items():
        if not isinstance(value, Mapping if key == "properties" else str) or value == "":
            raise WapError(f"`catalog.{key}` must be {'a mapping' if key == 'properties' else 'text'}.")
    kind, name = given.get("type", "sql"), given.get("name", "lake")
    check_choice("catalog.type", kind, list(_URIS))
    given = {**(_EMBEDDED if kind == "sql" else {}), **given}
    uri, properties = given.get("uri", ""), as_text(given.get("properties", {}))
    _check_name(name, kind)
    if not re.fullmatch(_URIS[kind][0], uri):
        raise WapError(f"`catalog.uri` must {_URIS[kind][1]}.")
    for key in properties:
        if _RESERVED.fullmatch(key) and (kind, key) != ("rest", "warehouse"):
            raise WapError(f"`catalog.properties` cannot set `{key}`: the adapter sets it. Remove it.")
    if kind == "sql":
        if state not in (None, uri):
            raise WapError(
                "A `sql` catalog keeps its state in its own database, to publish in one transaction. Remove `state`."
            )
        if "id" in given:
            raise WapError("A `sql` catalog is known by its database and its name. Remove `catalog.id`.")
        state = uri = _located(uri, root)
    elif state is None and kind == "rest":
        state = _LOCAL_STATE
    elif state is None or not re.fullmatch(_DATABASE, state):
        raise WapError(f"A `{kind}` catalog needs `state`, for branches and test results. It must {_DATABASE_FORMS}.")
    warehouse = _warehouse(given, kind, root)
    return CatalogSettings(name, kind, uri, warehouse, properties, given.get("id"), without), _located(state, root)


def _without(given: object, kind: str | None) -> frozenset[str]:
    abilities = given if isinstance(given, list) else [given]
    if abilities and kind != "rest":
        raise WapError("`catalog.without` is for a `rest` catalog. Remove it.")
    for each in abilities:
        check_choice("catalog.without", str(each), _ABILITIES)
    return frozenset(abilities)


def _check_name(name: str, kind: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise WapError(f"`catalog.name` cannot be {name!r}. Use letters, digits and _.")
    if name.lower() == SESSION_CATALOG and (name != SESSION_CATALOG or kind not in ("hive", "glue")):
        raise WapError(f"Only a `hive` or `glue` catalog can be called {SESSION_CATALOG}. Change `catalog.name`.")


def _warehouse(given: Mapping[str, str], kind: str, root: Path) -> str:
    if kind == "rest" and "warehouse" not in given:
        return ""
    warehouse = given.get("warehouse", "").rstrip("/")
    if not warehouse or (kind == "rest" and "/" not in warehouse):
        named = " The server's name for it goes in `catalog.properties.warehouse`." if kind == "rest" else ""
        raise WapError(f"`catalog.warehouse` must say where tables are stored, such as s3://bucket/lake.{named}")
    return warehouse if re.match(r"\w+:/", warehouse) else f"file://{_absolute(warehouse, root)}"


def _located(url: str, root: Path) -> str:
    return f"sqlite:///{_absolute(url.removeprefix('sqlite:///'), root)}" if url.startswith("sqlite:") else url


def _absolute(path: str, root: Path) -> Path:
    try:
        home = Path(path).expanduser()
    except RuntimeError:
        raise WapError(f"{path} starts with a home folder that this machine lacks. Give the whole path.") from None
    return (root / home).resolve()
