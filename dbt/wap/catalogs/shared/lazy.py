"""What REST, Hive and Glue share: main is read a relation at a time, and a publish takes several steps."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from dbt.wap.catalogs.protocol import Main, Resumable
from dbt.wap.catalogs.shared.compare import conflicts_with, progress_of, schemas_to_write
from dbt.wap.core.errors import ConflictError, ForbiddenError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import EXISTS, Changes, Kind, Listing, Outline, Pointer, Progress
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage

JOURNALLED = "Journalled: {}. A reader can see a part of a publish, and after a crash the next command finishes it."


class LazyMain(Main, Resumable):
    """A login may lack the right to list. What the project names is then looked for, and the rest is left unseen."""

    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        self._settings = settings
        self._storage = storage
        self.expected: Callable[[], Collection[str]] = tuple

    @property
    def guarantee(self) -> str:
        what = "relations" if self.has_views else "tables"
        return JOURNALLED.format(f"{what} are published one by one, each on the condition that nobody else changed it")

    @abstractmethod
    def _schema_names(self) -> list[str]: ...

    @abstractmethod
    def _schema_properties(self, schema: str) -> Mapping[str, str] | None: ...

    @abstractmethod
    def _relation_kinds(self, schema: str) -> Mapping[str, Kind]:
        """By their last name. Empty if there is no such schema."""

    @abstractmethod
    def _pointer(self, name: str) -> Pointer | None:
        """None if there is no such relation, or it is not Iceberg's."""

    @abstractmethod
    def _write_schema(self, schema: str, now: Mapping[str, str] | None, wanted: Mapping[str, str]) -> None: ...

    @abstractmethod
    def _drop_schema(self, schema: str) -> None: ...

    @abstractmethod
    def _write_relations(self, changes: Changes) -> None: ...

    def spark_options(self) -> Mapping[str, str]:
        address = {"uri": self._settings.uri} if self._settings.uri else {}
        return {**self._settings.file_options, **address, "type": self._settings.type}

    def _seen_schemas(self) -> list[str]:
        try:
            return self._schema_names()
        except ForbiddenError:
            if not (homes := {split_name(name)[0] for name in self.expected()}):
                raise
            return sorted(self._schemas(homes))

    def _seen_kinds(self, schema: str) -> Mapping[str, Kind]:
        try:
            return self._relation_kinds(schema)
        except ForbiddenError:
            return self._expected_kinds(schema)

    def _expected_kinds(self, schema: str, without: Collection[str] = ()) -> dict[str, Kind]:
        """One that may not be read counts as there, so that whoever needs it is told of the right."""
        found: dict[str, Kind] = {}
        for home, table in map(split_name, self.expected()):
            if home == schema and table not in without:
                try:
                    pointer = self._pointer(relation_name(home, table))
                except ForbiddenError:
                    pointer = Pointer("table", "")
                found |= {table: pointer.kind} if pointer else {}
        return found

    def _seen_properties(self, schema: str) -> Mapping[str, str] | None:
        try:
            return self._schema_properties(schema)
        except ForbiddenError:
            return {}

    def _needed(self, name: str) -> Pointer | None:
        try:
            return self._pointer(name)
        except ForbiddenError as error:
            raise ForbiddenError(f"This login lacks the right to read {name}. {error}") from None

    def _if_readable(self, name: str) -> Pointer | None:
        with suppress(ForbiddenError):
            return self._pointer(name)
        return None

    def _kinds(self, schemas: Iterable[str]) -> dict[str, Kind]:
        listed = list(schemas)
        found = zip(listed, in_parallel(self._seen_kinds, listed), strict=True)
        return {relation_name(schema, table): kind for schema, kinds in found for table, kind in kinds.items()}

    def _schemas(self, names: Iterable[str]) -> dict[str, Mapping[str, str]]:
        listed = list(names)
        found = zip(listed, in_parallel(self._seen_properties, listed), strict=True)
        return {name: {**EXISTS, **properties} for name, properties in found if properties is not None}

    def outline(self, schema: str | None = None) -> Outline:
        schemas = [each for each in self._seen_schemas() if schema in (None, each)]
        return Outline(self._kinds(schemas), schemas)

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        found = zip(names, in_parallel(self._needed, names), strict=True)
        return {name: pointer for name, pointer in found if pointer is not None}

    def read(self, schema: str | None = None) -> Listing:
        """Without the relations that this login may not read."""
        schemas = self._schemas(self._seen_schemas() if schema is None else [schema])
        names = list(self._kinds(schemas))
        found = zip(names, in_parallel(self._if_readable, names), strict=True)
        return Listing({name: pointer for name, pointer in found if pointer is not None}, schemas)

    def present(self, names: Collection[str]) -> Listing:
        return Listing(self.get(names), self._schemas(self._seen_schemas()))

    def conflicts(self, changes: Changes) -> Sequence[str]:
        # Something that is not Iceberg's has no pointer, and still takes up its name and its schema.
        crowded = {split_name(name)[0] for name, change in changes.relations.items() if change.before is None}
        crowded |= {name for name, change in changes.schemas.items() if change.after is None}
        others = {name: Pointer(kind, "") for name, kind in self._kinds(crowded).items()}
        main = Listing({**others, **self.get(changes.relations.keys())}, self._schemas(changes.schemas))
        return conflicts_with(main, changes)

    def progress(self, changes: Changes) -> Progress:
        return progress_of(self.get(changes.relations.keys()), changes, self._storage)

    def commit(self, changes: Changes, message: str) -> None:
        if conflicts := self.conflicts(changes):
            raise ConflictError(conflicts)
        existing = self._schemas(schemas_to_write((), changes).keys() | changes.schemas.keys())
        for schema, wanted in schemas_to_write(existing, changes).items():
            own = {key: value for key, value in wanted.items() if key not in EXISTS}
            self._write_schema(schema, self._schema_properties(schema), own)
        # Drops come last: a renamed table is a drop and a create, and the create may be refused.
        ordered = sorted(changes.relations.items(), key=lambda each: each[1].after is None)
        self._write_relations(Changes(dict(ordered)))
        for schema in sorted(changes.schemas, reverse=True):
            if changes.schemas[schema].after is None and schema in existing:
                self._drop_schema(schema)
