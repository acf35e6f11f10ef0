"""The catalog as one command sees it: a branch, or main itself."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from dbt.wap.catalogs.protocol import Pointers
from dbt.wap.catalogs.shared.jdbc import base_catalog_name
from dbt.wap.core.errors import ForbiddenError
from dbt.wap.core.files import path_in
from dbt.wap.core.names import MAIN, Spellings, split_name
from dbt.wap.core.pointers import Change, Changes, Listing, Outline, Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import Statement
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake


class Workspace:
    def __init__(self, lake: Lake, branch: Branch | None, *, writable: bool = True) -> None:
        self.lake = lake
        self.branch = branch
        self.writable = writable
        self.settings = lake.settings
        self.storage = lake.storage
        self.catalog_name = lake.settings.catalog.name
        self._in_views: dict[str, set[str]] = {}
        self.digests: dict[str, str] = {}  # Of the files' contents, by location.
        self.learn_spellings()

    def learn_spellings(self) -> None:
        """Main's names count too, so that a table dropped and made again on the branch keeps its spelling."""
        listings: list[Outline | Listing] = [self.lake.outline, *([self.branch.pointers.read()] if self.branch else [])]
        self.spellings = Spellings(
            (name for each in listings for name in each.schemas),
            (name for each in listings for name in each.relations),
        )

    @property
    def name(self) -> str:
        return self.branch.name if self.branch else MAIN

    def _home(self, name: str) -> Pointers:
        if self.branch is None or not self.is_branched(name):
            return self.lake.catalog.main
        return self.branch.pointers

    def outline(self, schema: str | None = None) -> Outline:
        """The names here, or those of one schema. On a lazy catalog, that is with those not yet taken from main."""
        wanted = schema and self.spellings.schema(schema)
        catalog, settings = self.lake.catalog, self.settings
        if self.branch is None:
            found = catalog.main.outline(wanted)
            relations, schemas = dict(found.relations), set(found.schemas)
        else:
            found = Outline.of(self.branch.pointers.read(wanted))
            relations, schemas = dict(found.relations), set(found.schemas)
            if catalog.capabilities.is_lazy:
                taken = self.branch.pointers.base.read(wanted).relations
                relations = {
                    name: kind for name, kind in self.lake.outline.relations.items() if name not in taken
                } | relations
            homes = {split_name(name)[0] for name in settings.logs}
            if (settings.unbranched or homes) and (
                wanted is None or settings.is_unbranched(wanted) or wanted.lower() in homes
            ):
                main = catalog.main.outline(wanted)
                relations = {name: kind for name, kind in relations.items() if self.is_branched(name)}
                relations |= {name: kind for name, kind in main.relations.items() if not self.is_branched(name)}
                schemas = {each for each in schemas if not settings.is_unbranched(each)}
                schemas |= set(filter(settings.is_unbranched, main.schemas))
        relations = {name: kind for name, kind in relations.items() if wanted in (None, split_name(name)[0])}
        return Outline(relations, schemas | {split_name(name)[0] for name in relations})

    def is_branched(self, name: str) -> bool:
        return self.settings.is_branched(name)

    def schemas(self) -> list[str]:
        return sorted(self.outline().schemas)

    def is_foreign(self, name: str) -> bool:
        """Whether the catalog has something of this name that is not Iceberg's."""
        may_be = self.lake.catalog.capabilities.is_lazy and name in self.lake.outline.relations
        if not may_be or self.pointers([name]):
            return False
        return self.branch is None or not self.branch.pointers.base.get([name])

    def relation_named(self, parts: Sequence[str]) -> str | None:
        """The relation that a dotted name in SQL would mean, whether or not it exists."""
        qualified = len(parts) > 2 and parts[0].lower() == self.catalog_name.lower()
        *schema, table = parts[1:] if qualified else parts
        return self.spellings.relation(".".join(schema), table) if schema and not path_in(schema[-1], table) else None

    def relations_in(self, statement: Statement) -> set[str]:
        """Those that its dotted names may mean."""
        named = {name for each in statement.names if (name := self.relation_named(each.parts))}
        if self.branch is not None or not self.lake.catalog.capabilities.is_lazy:
            return named
        known = {*self.lake.outline.schemas, self.settings.schema}  # An alias and its column would cost a request.
        return {name for name in named if split_name(name)[0] in known}

    def relations_meant(self, names: Iterable[Sequence[str]]) -> set[str]:
        """A name may go on past its table: to a metadata table, a branch or a column."""
        found = (self.relation_named(parts[:size]) for parts in names for size in range(2, len(parts) + 1))
        return {name for name in found if name is not None}

    def relations_in_view(self, location: str) -> set[str]:
        """Those that its stored SQL may mean, which need not be what the project says now."""
        if location not in self._in_views:
            if not self.storage.exists(location):
                return set()
            view = self.storage.metadata(location)
            names, home = (
                [each.parts for each in Statement(view.view_sql).names],
                view.view_version.get("default-namespace"),
            )
            bare = ((*home, parts[0]) for parts in names if home and len(parts) == 1)
            self._in_views[location] = self.relations_meant([*names, *bare])
        return self._in_views[location]

    def pointers(self, names: Collection[str]) -> dict[str, Pointer]:
        if self.branch is not None:
            take(self.lake, self.branch, [name for name in names if self.is_branched(name)])
        homes = {name: self._home(name) for name in names}
        found: dict[str, Pointer] = {}
        for home in set(homes.values()):
            found |= home.get([name for name in names if homes[name] is home])
        return found

    def metadata(self, name: str) -> Metadata | None:
        pointer = self.pointers([name]).get(name)
        return pointer and self.storage.metadata(pointer.location)

    @property
    def published_catalog(self) -> str:
        """A second, read-only Spark catalog that shows main's versions as the branch took them."""
        return base_catalog_name(self.catalog_name) if self.branch else self.catalog_name

    def parts_of(self, name: str, catalog: str | None = None) -> tuple[str, ...]:
        schema, table = split_name(name)
        return catalog or self.catalog_name, *schema.split("."), table

    def sql_name(self, name: str, catalog: str | None = None) -> str:
        return ".".join(map(quote_name, self.parts_of(name, catalog)))


def take_project(lake: Lake, branch: Branch, project: Project, selection: Collection[str]) -> None:
    """Only what the selected nodes write or read has to be readable."""
    try:
        take(lake, branch, project.all_relations)
    except ForbiddenError:
        take(lake, branch, project.relations(selection) | project.reads(project.parents_of(selection)))
        for name in project.all_relations:
            with suppress(ForbiddenError):
                take(lake, branch, [name])


def take(lake: Lake, branch: Branch, names: Collection[str]) -> None:
    """On a lazy catalog, takes main's version of those relations that the branch has never had.

    A name is sought once: if someone creates it on main later, that has to be a conflict.
    """
    if not lake.catalog.capabilities.is_lazy or not (wanted := set(names) - branch.sought):
        return
    wanted -= branch.pointers.base.get(wanted).keys()
    if wanted := wanted & lake.outline.relations.keys():
        live = branch.ledger.live_commands()
        building = {
            step.relation for step in branch.ledger.steps().values() if step.command in live and not step.is_done
        }
        found = lake.catalog.main.get(wanted - building)
        with lake.lock():
            unseen = found.keys() - branch.pointers.base.get(found.keys()).keys()
            branch.pointers.reset(Changes({name: Change(None, found[name]) for name in unseen}))
    branch.sought.update(names)
