"""What REST, Hive and Glue share: main is read a relation at a time, and a publish takes several steps."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence

from dbt.wap.catalogs.protocol import Main, Resumable
from dbt.wap.catalogs.shared.compare import conflicts_with, progress_of, schemas_to_write
from dbt.wap.core.errors import ConflictError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import EXISTS, Changes, Kind, Listing, Outline, Pointer, Progress
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage

JOURNALLED = "Journalled: {}. A reader can see a part of a publish, and after a crash the next command finishes it."


class LazyMain(Main, Resumable):
    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        self._settings = settings
        self._storage = storage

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

    def _kinds(self, schemas: Iterable[str]) -> dict[str, Kind]:
        listed = list(schemas)
        found = zip(listed, in_parallel(self._relation_kinds, listed), strict=True)
        return {relation_name(schema, table): kind for schema, kinds in found for table, kind in kinds.items()}

    def _schemas(self, names: Iterable[str]) -> dict[str, Mapping[str, str]]:
        listed = list(names)
        found = zip(listed, in_parallel(self._schema_properties, listed), strict=True)
        return {name: {**EXISTS, **properties} for name, properties in found if properties is not None}

    def outline(self, schema: str | None = None) -> Outline:
        schemas = [each for each in self._schema_names() if schema in (None, each)]
        return Outline(self._kinds(schemas), schemas)

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        found = zip(names, in_parallel(self._pointer, names), strict=True)
        return {name: pointer for name, pointer in found if pointer is not None}

    def read(self, schema: str | None = None) -> Listing:
        schemas = self._schemas(self._schema_names() if schema is None else [schema])
        return Listing(self.get(self._kinds(schemas).keys()), schemas)

    def present(self, names: Collection[str]) -> Listing:
        return Listing(self.get(names), self._schemas(self._schema_names()))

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
        existing = self._schema_names()
        for schema, wanted in schemas_to_write(existing, changes).items():
            own = {key: value for key, value in wanted.items() if key not in EXISTS}
            self._write_schema(schema, self._schema_properties(schema), own)
        # Drops come last: a renamed table is a drop and a create, and the create may be refused.
        ordered = sorted(changes.relations.items(), key=lambda each: each[1].after is None)
        self._write_relations(Changes(dict(ordered)))
        for schema in sorted(changes.schemas, reverse=True):
            if changes.schemas[schema].after is None and schema in existing:
                self._drop_schema(schema)
