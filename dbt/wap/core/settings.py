"""A target's settings, checked and with every default filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from dbt.wap.core.digest import sha256
from dbt.wap.core.names import split_name

PublishMode = Literal["auto", "manual"]

# Another engine on a branch cannot make a placeholder. Its JDBC catalog still has to be given a warehouse.
_NO_WAREHOUSE = "new-tables-need-dbt:/"


@dataclass(frozen=True)
class Server:
    method: str = "session"
    host: str = ""
    port: int = 0
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    auth: str = "NONE"
    kerberos_service_name: str | None = None
    use_ssl: bool = False
    connect_retries: int = 0
    connect_timeout: int = 10  # Seconds between tries, as in dbt-spark.
    query_timeout: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_remote(self) -> bool:
        return self.method != "session"

    def __str__(self) -> str:
        if self.is_remote:
            return f"Spark's {self.method.title()} server at {self.host}:{self.port}"
        return "Spark in this process"


@dataclass(frozen=True)
class CatalogSettings:
    name: str
    type: str
    uri: str = field(repr=False)
    warehouse: str  # Empty if the catalog owns the storage.
    properties: Mapping[str, str] = field(repr=False)
    id: str | None = None  # Given only where the state database cannot tell which catalog this is.
    without: frozenset[str] = frozenset()  # What a REST server claims and lacks.

    @property
    def lends_storage(self) -> bool:
        """The catalog chooses each table's folder, and lends access to it with the table."""
        return not self.warehouse

    @property
    def has_local_files(self) -> bool:
        return self.warehouse.startswith("file:")

    @property
    def file_options(self) -> dict[str, str]:
        """What every Iceberg catalog in Spark is given, whether it shows main or a branch."""
        io = {} if self.has_local_files else {"io-impl": "org.apache.iceberg.io.ResolvingFileIO"}
        return {**io, **self._role_options, **self.properties, "warehouse": self.warehouse or _NO_WAREHOUSE}

    @property
    def _role_options(self) -> dict[str, str]:
        """Without these, Iceberg ignores the role."""
        if "client.assume-role.arn" not in self.properties:
            return {}
        region = self.properties.get("client.region")
        factory = {"client.factory": "org.apache.iceberg.aws.AssumeRoleAwsClientFactory"}
        return factory | ({"client.assume-role.region": region} if region else {})


class Address(NamedTuple):
    """Where a catalog was reached. One catalog may have several."""

    type: str
    server: str  # Empty where the profile does not tell.
    ref: str
    warehouse: str

    def __str__(self) -> str:
        place = " ".join(filter(None, [self.server and "at", self.server, self.ref and f"on {self.ref}"]))
        storage = self.warehouse and f"with the warehouse {self.warehouse}"
        return " ".join(filter(None, [f"the `{self.type}` catalog", place, storage]))


@dataclass(frozen=True)
class Owner:
    """What "mine" means. Projects and people that share a catalog often share a target's name too."""

    catalog_id: str
    project: str
    target: str
    schema: str
    catalog_name: str  # All that format 1 knew of the catalog.

    @property
    def staging_prefix(self) -> str:
        return f"staging_{re.sub(r'[^A-Za-z0-9_]', '_', self.target)[:60]}_"

    @property
    def staging_branch(self) -> str:
        return self.staging_prefix + sha256(f"{self.project}\0{self.target}\0{self.schema}")[:6]


@dataclass(frozen=True)
class AdviceSettings:
    small_files: float = 100
    small_file_mib: float = 3
    merge_rewrite: float = 0.3
    overwrite: float = 0.6


@dataclass(frozen=True)
class AlertSettings:
    webhook: str = field(repr=False)
    repeat_seconds: int


@dataclass(frozen=True)
class Settings:
    project: str
    target: str
    schema: str
    catalog: CatalogSettings
    state: str = field(repr=False)  # The state database's URL.
    spark: Mapping[str, str] = field(repr=False)
    root: Path  # The project's folder.
    log_folder: Path
    server: Server = field(default_factory=Server)
    wap: bool = True
    branch: str | None = None
    publish: PublishMode | None = None
    unbranched: tuple[str, ...] = ()
    logs: frozenset[str] = frozenset()  # Relations that are written straight to main in any schema. In lower case.
    named: frozenset[str] = frozenset()  # The project's relations, to be looked for where listing is forbidden.
    require_tests: Literal["all", "selected"] = "all"
    views_as: Literal["view", "table"] = "view"
    shortcuts: bool = True
    reuse: bool = True
    reuse_from: tuple[str, ...] = ()  # Patterns of the names of branches.
    advice: AdviceSettings = field(default_factory=AdviceSettings)
    alerts: AlertSettings | None = None
    # The flags that found this target, such as " --target prod", for the commands that messages suggest.
    flags: str = ""

    def owner_in(self, catalog_id: str) -> Owner:
        return Owner(catalog_id, self.project, self.target, self.schema, self.catalog.name)

    @property
    def staging_branch(self) -> str:
        """The name is the same in every catalog."""
        return self.owner_in("").staging_branch

    @cached_property
    def unbranched_pattern(self) -> str | None:
        """The `unbranched` globs as one expression that Python and Java read alike."""
        wildcards = {"*": ".*", "?": "."}
        globs = ("".join(wildcards.get(char) or re.escape(char) for char in glob) for glob in self.unbranched)
        return "|".join(globs) or None

    def is_unbranched(self, schema: str) -> bool:
        pattern = self.unbranched_pattern
        return pattern is not None and re.fullmatch(pattern, schema.split(".")[0], re.IGNORECASE) is not None

    def is_branched(self, name: str) -> bool:
        return name.lower() not in self.logs and not self.is_unbranched(split_name(name)[0])
