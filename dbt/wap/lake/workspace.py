"""The catalog as one command sees it: a branch, or main itself."""

from collections.abc import Collection, Mapping, Sequence

from dbt.wap.catalogs.protocol import Pointers
from dbt.wap.catalogs.shared.jdbc import base_catalog_name
from dbt.wap.core.names import MAIN, Spellings, split_name
from dbt.wap.core.pointers import Listing, Outline, Pointer
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import Statement
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.spark.runtime.extension import CATALOG_CLASS
from dbt.wap.spark.sessions.session import Destination


class Workspace:
    def __init__(self, lake: Lake, branch: Branch | None, *, writable: bool = True) -> None:
        self.lake = lake
        self.branch = branch
        self.writable = writable
        self.catalog_name = lake.settings.catalog.name
        # Main's names count too, so that a table dropped and made again on the branch keeps its spelling.
        listings: list[Outline | Listing] = [lake.outline, *([branch.pointers.read()] if branch else [])]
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

    def outline(self, schema: str | None = None) -> Outline:
        """The names here, or those of one schema. On a lazy catalog, that is with those not yet taken from main."""
        wanted = schema and self.spellings.schema(schema)
        catalog, settings = self.lake.catalog, self.lake.settings
        if self.branch is None:
            found = catalog.outline(wanted)
            relations, schemas = dict(found.relations), set(found.schemas)
        else:
            found = Outline.of(self.branch.pointers.read(wanted))
            relations, schemas = dict(found.relations), set(found.schemas)
            if catalog.is_lazy:
                taken = self.branch.pointers.base.read(wanted).relations
                relations = {
                    name: kind for name, kind in self.lake.outline.relations.items() if name not in taken
                } | relations
            if settings.unbranched and (wanted is None or settings.is_unbranched(wanted)):
                main = catalog.outline(wanted)
                relations = {name: kind for name, kind in relations.items() if self._is_branched(name)}
                relations |= {name: kind for name, kind in main.relations.items() if not self._is_branched(name)}
                schemas = {each for each in schemas if not settings.is_unbranched(each)}
                schemas |= set(filter(settings.is_unbranched, main.schemas))
        relations = {name: kind for name, kind in relations.items() if wanted in (None, split_name(name)[0])}
        return Outline(relations, schemas | {split_name(name)[0] for name in relations})

    def _is_branched(self, name: str) -> bool:
        return not self.lake.settings.is_unbranched(split_name(name)[0])

    def schemas(self) -> list[str]:
        return sorted(self.outline().schemas)

    def is_foreign(self, name: str) -> bool:
        """Whether the catalog has something of this name that is not Iceberg's."""
        if not self.lake.catalog.is_lazy or name not in self.lake.outline.relations or self.pointers([name]):
            return False
        return self.branch is None or not self.branch.pointers.base.get([name])

    def relation_named(self, parts: Sequence[str]) -> str | None:
        """The relation that a dotted name in SQL would mean, whether or not it exists."""
        qualified = len(parts) > 2 and parts[0].lower() == self.catalog_name.lower()
        *schema, table = parts[1:] if qualified else parts
        return self.spellings.relation(".".join(schema), table) if schema else None

    def relations_in(self, statement: Statement) -> set[str]:
        """Those that its dotted names may mean."""
        named = {name for each in statement.names if (name := self.relation_named(each.parts))}
        if self.branch is not None or not self.lake.catalog.is_lazy:
            return named
        known = {*self.lake.outline.schemas, self.lake.settings.schema}  # An alias and its column would cost a request.
        return {name for name in named if split_name(name)[0] in known}

    def pointers(self, names: Collection[str]) -> dict[str, Pointer]:
        if self.branch is not None:
            self.branch.take([name for name in names if self._is_branched(name)])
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

    def sql_name(self, name: str, catalog: str | None = None) -> str:
        schema, table = split_name(name)
        return ".".join(map(quote_name, [catalog or self.catalog_name, *schema.split("."), table]))

    def destination(self) -> Destination:
        main = self.lake.catalog.main.spark_options()
        settings = {"spark.sql.defaultCatalog": self.catalog_name}
        if self.branch is None:
            settings |= self._catalog(self.catalog_name, main if self.writable else {**main, "wap.access": "read"})
            return Destination(self.catalog_name, settings)
        pointers = self.branch.pointers
        options = {**pointers.spark_options(), "wap.access": "write"}
        if pattern := self.lake.settings.unbranched_pattern:
            options |= {"wap.unbranched": pattern, **{f"wap.main.{key}": value for key, value in main.items()}}
        settings |= self._catalog(self.catalog_name, options)
        settings |= self._catalog(self.published_catalog, {**pointers.base.spark_options(), "wap.access": "read"})
        return Destination(self.catalog_name, settings, pointers.marker)

    def _catalog(self, name: str, options: Mapping[str, str]) -> dict[str, str]:
        spellings = "\t".join(part for pair in self.spellings.pairs() for part in pair)
        # A cached table would hide another thread's commit, and a restart.
        ours = {**options, "cache-enabled": "false", "wap.spellings": spellings}
        prefix = f"spark.sql.catalog.{name}"
        return {prefix: CATALOG_CLASS, **{f"{prefix}.{key}": value for key, value in ours.items()}}
