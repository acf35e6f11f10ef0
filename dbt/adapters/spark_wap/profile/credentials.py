"""A `spark_wap` target in profiles.yml."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dbt.adapters.spark.connections import SparkCredentials

from dbt.adapters.spark_wap.adapter_type import ADAPTER_TYPE
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.profile.catalog import catalog_of
from dbt.adapters.spark_wap.profile.checks import check_choice, check_keys
from dbt.adapters.spark_wap.profile.monitoring import advice_of, alerts_of
from dbt.adapters.spark_wap.profile.spark import server_of
from dbt.wap.core.errors import WapError
from dbt.wap.core.names import check_branch_name
from dbt.wap.core.secrets import remember
from dbt.wap.core.settings import PublishMode, Settings
from dbt.wap.core.words import as_text


@dataclass
class SparkWapCredentials(SparkCredentials):
    method: str = "session"  # type: ignore[assignment]
    port: int | None = None  # type: ignore[assignment]
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    server_side_parameters: dict[str, Any] = field(default_factory=dict, repr=False)
    headers: dict[str, Any] | None = field(default=None, repr=False)
    catalog: dict[str, Any] | None = field(default=None, repr=False)
    state: str | None = field(default=None, repr=False)
    wap: bool = True
    branch: str | int | None = None  # YAML reads a pull request's number as one.
    publish: str | None = None
    unbranched: list[str] = field(default_factory=list)
    require_tests: str = "all"
    views_as: str = "view"
    shortcuts: bool = True
    reuse: bool = True
    reuse_from: list[str | int] | str | int | None = None
    advice: dict[str, Any] | None = None
    alerts: dict[str, Any] | None = field(default=None, repr=False)

    @classmethod
    @user_errors()
    def validate(cls, data: Any) -> None:
        check_keys(data, [each.name for each in fields(cls) if each.init] + ["type", "threads"], "key")
        # The schema check would print a value of the wrong type, and these may hold secrets.
        for key in ("catalog", "server_side_parameters", "alerts", "headers"):
            if not isinstance(data.get(key, {}), (Mapping, type(None))):
                raise WapError(f"`{key}` must be a mapping of keys to values.")
        if data.get("host") and "method" not in data:
            raise WapError("`host` is set, and `method` is not. Add `method: connect` or `method: thrift`.")
        catalog = data.get("catalog") or {}
        inner = (data.get(key) for key in ("server_side_parameters", "alerts", "headers"))
        for part in (data, *inner, catalog, catalog.get("properties")):
            if isinstance(part, Mapping):
                remember(part)
        for key in ("password", "token", "state"):
            if not isinstance(data.get(key), (str, type(None))):
                raise WapError(f"`{key}` must be text. Put it in quotes.")
        super().validate(data)

    @user_errors()
    def __post_init__(self) -> None:
        if not self.schema:
            raise WapError(
                "`schema` is missing. Add the schema in which models are built, such as `schema: analytics`."
            )
        server_of(self)
        advice_of(self.advice)
        alerts_of(self.alerts)
        check_choice("require_tests", self.require_tests, ["all", "selected"])
        check_choice("views_as", self.views_as, ["view", "table"])
        name = catalog_of(self.catalog, self.state, Path())[0].name
        if self.database not in (None, name, self.schema):
            raise WapError(
                f"`database` is {self.database}, but the catalog is called {name}. Set `catalog.name` instead."
            )
        self.database = name
        self.server_side_parameters = as_text(self.server_side_parameters)
        reserved = rf"spark\.sql\.catalog\.{name}(__main)?(\..*)?|spark\.sql\.defaultCatalog|spark\.wap\..*"
        for key in self.server_side_parameters:
            if re.fullmatch(reserved, key):
                raise WapError(
                    f"`server_side_parameters` sets {key}, which would take connections off their branch. "
                    "Remove it, and describe the catalog under `catalog`."
                )
        self._reuse()
        if self._branch() and not self.wap:
            raise WapError(f"Branch {self._branch()} is named, but `wap: false` writes straight to main. Remove one.")
        if self._publish() == "manual" and not self.wap:
            raise WapError("Publishing is `manual`, but `wap: false` writes straight to main. Remove one.")

    def _branch(self) -> str | None:
        name = os.environ.get("DBT_WAP_BRANCH") or ("" if self.branch is None else str(self.branch))
        return check_branch_name(name) if name else None

    def _publish(self) -> PublishMode | None:
        variable = os.environ.get("DBT_WAP_PUBLISH")
        mode = variable or self.publish
        if not mode:
            return None
        check_choice("DBT_WAP_PUBLISH" if variable else "publish", mode, ["auto", "manual"])
        return "auto" if mode == "auto" else "manual"

    def _reuse(self) -> bool:
        variable = os.environ.get("DBT_WAP_REUSE", "").strip().lower()
        if variable:
            check_choice("DBT_WAP_REUSE", variable, ["true", "false"])
        return variable == "true" if variable else self.reuse

    def _reuse_from(self) -> tuple[str, ...]:
        given = os.environ.get("DBT_WAP_REUSE_FROM") or self.reuse_from or ""
        return tuple((",".join(map(str, given)) if isinstance(given, list) else str(given)).replace(",", " ").split())

    def settings(self, root: Path, project: str, target: str, log_folder: Path, flags: str) -> Settings:
        """Relative paths start at `root`, the project's folder."""
        catalog, state = catalog_of(self.catalog, self.state, root)
        return Settings(
            project=project,
            target=target,
            schema=self.schema or "",
            catalog=catalog,
            state=state,
            spark=self.server_side_parameters,
            root=root,
            log_folder=root / log_folder,
            server=server_of(self),
            wap=self.wap,
            branch=self._branch(),
            publish=self._publish(),
            unbranched=tuple(self.unbranched),
            require_tests="selected" if self.require_tests == "selected" else "all",
            views_as="table" if self.views_as == "table" else "view",
            shortcuts=self.shortcuts,
            reuse=self._reuse(),
            reuse_from=self._reuse_from(),
            advice=advice_of(self.advice),
            alerts=alerts_of(self.alerts),
            flags=flags,
        )

    def owns(self, database: str | None, schema: str | None) -> bool:
        """Whether a relation is in the branched catalog. dbt-spark leaves `database` out, or repeats the schema."""
        if not database or database.strip("`").lower() == str(self.database).lower():
            return True
        return database == schema and database not in self.catalogs

    @property
    def catalogs(self) -> frozenset[str]:
        """The names of those that the profile tells of."""
        others = (re.fullmatch(r"spark\.sql\.catalog\.([^.]+)", key) for key in self.server_side_parameters)
        return frozenset([str(self.database), "spark_catalog", *(each[1] for each in others if each)])

    @property
    def type(self) -> str:
        return ADAPTER_TYPE

    @property
    def unique_field(self) -> str:
        return f"{self.host or self.method}/{self.database}"

    def _connection_keys(self) -> tuple[str, ...]:
        """dbt parses a project afresh when these change."""
        return ("method", "host", "port", "database", "schema", "wap", "unbranched", "require_tests", "views_as")

    def connection_info(self, *, with_aliases: bool = False) -> Iterable[tuple[str, Any]]:
        """What `dbt debug` prints and `target` holds. `catalog` is the name, never the mapping with its secrets."""
        return [*super().connection_info(with_aliases=with_aliases), ("catalog", self.database)]
