"""A `spark_wap` target in profiles.yml."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dbt.adapters.spark.connections import SparkCredentials

from dbt.adapters.spark_wap.messages import user_errors
from dbt.adapters.spark_wap.methods import server_of
from dbt.wap.errors import WapError, suggestion
from dbt.wap.names import check_branch_name
from dbt.wap.settings import CatalogSettings, PublishMode, Settings

_CATALOG_DEFAULTS = {
    "name": "lake",
    "type": "sql",
    "uri": "sqlite:///lake/catalog.db",
    "warehouse": "lake/warehouse",
}
# These decide which branch a connection is on, so they are the adapter's to set.
_RESERVED_PROPERTIES = (
    "type",
    "uri",
    "warehouse",
    "catalog-impl",
    "cache-enabled",
    "jdbc.schema-version",
    "wap.",
)


@dataclass
class SparkWapCredentials(SparkCredentials):
    method: str = "session"  # type: ignore[assignment]
    server_side_parameters: dict[str, Any] = field(default_factory=dict, repr=False)
    catalog: dict[str, Any] | None = field(default=None, repr=False)
    state: str | None = field(default=None, repr=False)
    wap: bool = True
    branch: str | None = None
    publish: str | None = None
    unbranched: list[str] = field(default_factory=list)
    require_tests: str = "all"

    @classmethod
    @user_errors()
    def validate(cls, data: Any) -> None:
        _check_keys(data, [each.name for each in fields(cls) if each.init] + ["type", "threads"], "key")
        # The schema check would print a value of the wrong type, and these may hold secrets.
        for key in ("catalog", "server_side_parameters"):
            if not isinstance(data.get(key, {}), (Mapping, type(None))):
                raise WapError(f"`{key}` must be a mapping of keys to values.")
        super().validate(data)

    @user_errors()
    def __post_init__(self) -> None:
        if not self.schema:
            raise WapError(
                "`schema` is missing. Add the schema in which models are built, such as `schema: analytics`."
            )
        server_of(self)
        _check_choice("require_tests", self.require_tests, ["all", "selected"])
        name = self._catalog_keys()["name"]
        if self.database not in (None, name, self.schema):
            raise WapError(
                f"`database` is {self.database}, but the catalog is called {name}. Set `catalog.name` instead."
            )
        self.database = name
        self.server_side_parameters = _as_text(self.server_side_parameters)
        for key in self.server_side_parameters:
            if re.fullmatch(
                rf"spark\.sql\.catalog\.{name}(__main)?(\..*)?|spark\.sql\.defaultCatalog|spark\.wap\..*", key
            ):
                raise WapError(
                    f"`server_side_parameters` sets {key}, which would take connections off their branch. "
                    "Remove it, and describe the catalog under `catalog`."
                )
        if self._branch() and not self.wap:
            raise WapError(f"Branch {self._branch()} is named, but `wap: false` writes straight to main. Remove one.")
        if self._publish() == "manual" and not self.wap:
            raise WapError("Publishing is `manual`, but `wap: false` writes straight to main. Remove one.")

    def _catalog_keys(self) -> dict[str, Any]:
        given = {key: value for key, value in (self.catalog or {}).items() if value is not None}
        _check_keys(given, [*_CATALOG_DEFAULTS, "properties"], "`catalog` key")
        keys: dict[str, Any] = {**_CATALOG_DEFAULTS, "properties": {}, **given}
        for key, value in keys.items():
            if not isinstance(value, Mapping if key == "properties" else str) or value == "":
                raise WapError(f"`catalog.{key}` must be {'a mapping' if key == 'properties' else 'text'}.")
        _check_choice("catalog.type", keys["type"], ["sql"])
        if not re.fullmatch(r"[A-Za-z_]\w*", keys["name"], re.ASCII) or keys["name"].lower() == "spark_catalog":
            raise WapError(
                f"`catalog.name` cannot be {keys['name']!r}. Use letters, digits and _, and not spark_catalog."
            )
        if not re.fullmatch(r"sqlite:///[^?]+", keys["uri"]) or keys["uri"].endswith(":memory:"):
            raise WapError("`catalog.uri` must name a SQLite file, such as sqlite:///lake/catalog.db.")
        if self.state not in (None, keys["uri"]):
            raise WapError(
                "A `sql` catalog keeps its state in its own database, to publish in one transaction. Remove `state`."
            )
        for key in keys["properties"]:
            if any(key == each or (each.endswith(".") and str(key).startswith(each)) for each in _RESERVED_PROPERTIES):
                raise WapError(f"`catalog.properties` cannot set `{key}`: the adapter sets it. Remove it.")
        return keys

    def _branch(self) -> str | None:
        name = os.environ.get("DBT_WAP_BRANCH") or self.branch
        return check_branch_name(name) if name else None

    def _publish(self) -> PublishMode | None:
        variable = os.environ.get("DBT_WAP_PUBLISH")
        mode = variable or self.publish
        if not mode:
            return None
        _check_choice("DBT_WAP_PUBLISH" if variable else "publish", mode, ["auto", "manual"])
        return "auto" if mode == "auto" else "manual"

    def settings(self, root: Path, project: str, target: str, log_folder: Path, flags: str) -> Settings:
        """Relative paths start at `root`, the project's folder."""
        keys = self._catalog_keys()

        def absolute(path: str) -> Path:
            return (root / Path(path).expanduser()).resolve()

        warehouse = keys["warehouse"].rstrip("/")
        catalog = CatalogSettings(
            name=keys["name"],
            type=keys["type"],
            uri=f"sqlite:///{absolute(keys['uri'].removeprefix('sqlite:///'))}",
            warehouse=warehouse if re.match(r"\w+:/", warehouse) else f"file://{absolute(warehouse)}",
            properties=_as_text(keys["properties"]),
        )
        return Settings(
            project=project,
            target=target,
            schema=self.schema or "",
            catalog=catalog,
            spark=self.server_side_parameters,
            log_folder=root / log_folder,
            server=server_of(self),
            wap=self.wap,
            branch=self._branch(),
            publish=self._publish(),
            unbranched=tuple(self.unbranched),
            require_tests="selected" if self.require_tests == "selected" else "all",
            flags=flags,
        )

    def owns(self, database: str | None, schema: str | None) -> bool:
        """Whether a relation is in the branched catalog. dbt-spark leaves `database` out, or repeats the schema."""
        if database is None or database.strip("`").lower() == str(self.database).lower():
            return True
        is_catalog = database == "spark_catalog" or f"spark.sql.catalog.{database}" in self.server_side_parameters
        return database == schema and not is_catalog

    @property
    def type(self) -> str:
        return "spark_wap"

    @property
    def unique_field(self) -> str:
        return f"{self.host or self.method}/{self.database}"

    def _connection_keys(self) -> tuple[str, ...]:
        return ("method", "host", "database", "schema", "wap", "unbranched", "require_tests")

    def connection_info(self, *, with_aliases: bool = False) -> Iterable[tuple[str, Any]]:
        """What `dbt debug` prints and `target` holds. `catalog` is the name, never the mapping with its secrets."""
        return [*super().connection_info(with_aliases=with_aliases), ("catalog", self.database)]


def _check_keys(given: Iterable[str], known: list[str], what: str) -> None:
    for key in given:
        if key not in known:
            hint = suggestion(str(key), known) or " The keys are in docs/profile.md."
            raise WapError(f"Unknown {what} `{key}`.{hint}")


def _check_choice(key: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise WapError(f"`{key}` cannot be `{value}`. This release knows: {', '.join(choices)}.")


def _as_text(values: Mapping[Any, Any]) -> dict[str, str]:
    return {str(key): str(value).lower() if isinstance(value, bool) else str(value) for key, value in values.items()}
