"""The catalog as one command sees it: a branch, or main itself."""

from collections.abc import Collection, Mapping, Sequence

from dbt.wap.branch import Branch
from dbt.wap.catalogs.jdbc import base_catalog_name
from dbt.wap.catalogs.protocol import Listing, Pointer, Pointers
from dbt.wap.lake import Lake
from dbt.wap.names import MAIN, Spellings, split_name
from dbt.wap.spark.extension import CATALOG_CLASS
from dbt.wap.spark.session import Destination
from dbt.wap.tables.metadata import Metadata


class Workspace:
    def __init__(self, lake: Lake, branch: Branch | None, *, writable: bool = True) -> None:
        self.lake = lake
        self.branch = branch
        self.writable = writable
        self.catalog_name = lake.settings.catalog.name
        # Main's names count too, so that a table dropped and made again on the branch keeps its spelling.
        listings = [lake.catalog.main.read(), *([branch.pointers.read()] if branch else [])]
        self.spellings = Spellings(
            (name for each in listings for name in each.schemas),
            (name for each in listings for name in each.relations),
        )

    @property
    def name(self) -> str:
        return self.branch.name if self.branch else MAIN

    def _home(self, schema: str) -> Pointers:
        if self.branch is None or self.lake.settings.is_unbranched(schema):
            return self.lake.catalog.main
        return self.branch.pointers

    def listing(self, schema: str | None = None) -> Listing:
        if schema is not None:
            return self._home(schema).read(self.spellings.schema(schema))
        homes = {self._home(""), *([self.lake.catalog.main] if self.lake.settings.unbranched else [])}
        relations: dict[str, Pointer] = {}
        schemas: dict[str, Mapping[str, str]] = {}
        for home in homes:
            found = home.read()
            relations |= {name: at for name, at in found.relations.items() if self._home(split_name(name)[0]) is home}
            schemas |= {name: each for name, each in found.schemas.items() if self._home(name) is home}
        return Listing(relations, schemas)

    def schemas(self) -> list[str]:
        listing = self.listing()
        return sorted({*listing.schemas, *(split_name(name)[0] for name in listing.relations)})

    def relation_named(self, parts: Sequence[str]) -> str | None:
        """The relation that a dotted name in SQL would mean, whether or not it exists."""
        qualified = len(parts) > 2 and parts[0].lower() == self.catalog_name.lower()
        *schema, table = parts[1:] if qualified else parts
        return self.spellings.relation(".".join(schema), table) if schema else None

    def pointers(self, names: Collection[str]) -> dict[str, Pointer]:
        homes = {name: self._home(split_name(name)[0]) for name in names}
        found: dict[str, Pointer] = {}
        for home in set(homes.values()):
            found |= home.get([name for name in names if homes[name] is home])
        return found

    def metadata(self, name: str) -> Metadata | None:
        pointer = self.pointers([name]).get(name)
        return pointer and self.lake.storage.metadata(pointer.location)

    @property
    def published_catalog(self) -> str:
        """A second, read-only Spark catalog that shows main's versions as the branch took them."""
        return base_catalog_name(self.catalog_name) if self.branch else self.catalog_name

    def destination(self) -> Destination:
        main = self.lake.catalog.main.spark_options()
        settings = {"spark.sql.defaultCatalog": self.catalog_name}
        if self.branch is None:
            settings |= self._catalog(self.catalog_name, main if self.writable else {**main, "wap.access": "read"})
            return Destination(self.catalog_name, settings)
        pointers = self.branch.pointers
        options = {**pointers.spark_options(), "wap.access": "write"}
        if pattern := self.lake.settings.unbranched_pattern:
            options |= {"wap.unbranched": pattern, "wap.main-uri": main["uri"]}
        settings |= self._catalog(self.catalog_name, options)
        settings |= self._catalog(self.published_catalog, {**pointers.base.spark_options(), "wap.access": "read"})
        return Destination(self.catalog_name, settings, pointers.marker)

    def _catalog(self, name: str, options: Mapping[str, str]) -> dict[str, str]:
        spellings = "\0".join(part for pair in self.spellings.pairs() for part in pair)
        # A cached table would hide another thread's commit, and a restart.
        ours = {**options, "cache-enabled": "false", "wap.spellings": spellings}
        prefix = f"spark.sql.catalog.{name}"
        return {prefix: CATALOG_CLASS, **{f"{prefix}.{key}": value for key, value in ours.items()}}
