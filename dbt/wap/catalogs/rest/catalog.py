"""Reads main from a REST catalog, and publishes to it."""

from collections.abc import Collection, Mapping, Sequence
from http import HTTPStatus

from dbt.wap.catalogs.rest.api import TRANSACTIONS, VIEWS, RestApi
from dbt.wap.catalogs.rest.hidden_names import parsed
from dbt.wap.catalogs.rest.lending import Lending
from dbt.wap.catalogs.rest.notes import Notes
from dbt.wap.catalogs.rest.plan import Plan
from dbt.wap.catalogs.rest.replay import expiry
from dbt.wap.catalogs.shared.http import HttpRefusedError, ignoring
from dbt.wap.catalogs.shared.lazy import JOURNALLED, LazyMain
from dbt.wap.core.errors import ConflictError, ForbiddenError
from dbt.wap.core.names import split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Changes, Kind, Pointer, Progress
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.database.base import Database
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage


class RestMain(LazyMain):
    def __init__(self, settings: CatalogSettings, storage: Storage, database: Database) -> None:
        super().__init__(settings, storage)
        self._api = RestApi(settings)
        self.lending = lending = Lending(self._api, Notes(database, settings.name)) if settings.lends_storage else None
        if lending:
            storage.files_at = lambda _: lending.loans

    @property
    def guarantee(self) -> str:
        return JOURNALLED.format(
            "existing tables are published in one transaction, which is as atomic as the server makes it. "
            "New tables, views and drops follow one by one"
            if self._api.supports(TRANSACTIONS)
            else "this server has no transactions, so relations are published one by one"
        )

    @property
    def has_views(self) -> bool:
        return self._api.supports(VIEWS)

    def spark_options(self) -> Mapping[str, str]:
        """Here `warehouse` is the server's name for the catalog, and the user's to give."""
        views = {"view-endpoints-supported": "true"} if self.has_views else {}
        if self.lending:
            own = {**self.lending.spark_options(), "type": "rest", "uri": self._settings.uri}
            return {**views, **self._api.properties, **own}
        options = {key: value for key, value in super().spark_options().items() if key != "warehouse"}
        return {**views, **options, **self._settings.properties}

    def _schema_names(self) -> list[str]:
        def children(parent: str) -> list[str]:
            query = {"parent": self._api.joined(parent)} if parent else {}
            try:
                names = [".".join(each) for each in self._api.items(self._api.url("namespaces"), "namespaces", query)]
            except HttpRefusedError:
                if not parent:
                    raise
                return []  # Many servers have no nested namespaces, and say so in many ways.
            return [name for name in names if not parent or name.startswith(f"{parent}.")]

        found, level = [], [""]
        while level := [name for names in in_parallel(children, level) for name in names]:
            found += level
        return found

    def _schema_properties(self, schema: str) -> Mapping[str, str] | None:
        found = self._api.find(self._api.schema_url(schema))
        return None if found is None else dict(found.get("properties") or {})

    def _relation_kinds(self, schema: str) -> Mapping[str, Kind]:
        tables = self._api.names("table", schema)
        if self.lending:
            tables = self.lending.visible(schema, tables, () if self.lending.can_rename else self.expected())
        found: dict[str, Kind] = dict.fromkeys(tables, "table")
        try:
            views = self._api.names("view", schema) if self.has_views else ()
        except ForbiddenError:  # Polaris has a right for each.
            return {**self._expected_kinds(schema, without=found), **found}
        return found | {each: "view" for each in views if not (self.lending and parsed(each))}

    def _pointer(self, name: str) -> Pointer | None:
        return None if self.lending and parsed(split_name(name)[1]) else self._api.pointer(name)

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        found = super().get(names)
        self._save_notes()  # Before anything can refer to these versions.
        return found

    def _save_notes(self) -> None:
        if self.lending:
            self.lending.notes.save()

    def _write_schema(self, schema: str, now: Mapping[str, str] | None, wanted: Mapping[str, str]) -> None:
        if now is not None:
            body = {"updates": wanted, "removals": sorted(now.keys() - wanted.keys())}
            self._api.change("POST", self._api.schema_url(schema, "properties"), body)
            return
        with ignoring(HTTPStatus.CONFLICT):
            created = {"namespace": schema.split("."), "properties": wanted}
            self._api.change("POST", self._api.url("namespaces"), created)

    def _drop_schema(self, schema: str) -> None:
        # What was dropped from it may still be there under a hidden name.
        if not (self.lending and any(self._api.names(kind, schema) for kind in self._api.kinds)):
            self._api.change("DELETE", self._api.schema_url(schema))

    def _plan(self, changes: Changes) -> Plan:
        return Plan(self._api, self._storage, changes, self.lending)

    def conflicts(self, changes: Changes) -> Sequence[str]:
        return [name for name in super().conflicts(changes) if not self._plan(changes).is_between_steps(name)]

    def progress(self, changes: Changes) -> Progress:
        return self._plan(changes).progress(self.get(changes.relations.keys()))

    def clean_up(self, changes: Changes) -> None:
        self._plan(changes).clean_up()
        self._save_notes()

    def _write_relations(self, changes: Changes) -> None:
        # Every request is made up before the first is sent, so that one that cannot be stops them all.
        for names, send in list(self._plan(changes).steps(self.get(changes.relations.keys()))):
            try:
                send()
            except HttpRefusedError as error:
                if error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    self.clean_up(changes)
                    if conflicts := self.conflicts(changes.only(names)):
                        raise ConflictError(conflicts) from None
                raise

    def expire(self, name: str, table: Metadata, snapshots: Collection[int]) -> None:
        try:
            self._api.change("POST", self._api.relation_url("table", name), expiry(table, snapshots))
        except HttpRefusedError as error:
            raise ConflictError([name]) if error.status == HTTPStatus.CONFLICT else error from None

    def close(self) -> None:
        self._api.client.close()
