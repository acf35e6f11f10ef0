"""Reads main from a REST catalog, and publishes to it."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from dbt.wap.catalogs.rest.api import TRANSACTIONS, VIEWS, RestApi
from dbt.wap.catalogs.rest.plan import Plan
from dbt.wap.catalogs.shared.http import HttpRefusedError, ignoring
from dbt.wap.catalogs.shared.lazy import JOURNALLED, LazyMain
from dbt.wap.core.errors import ConflictError
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Changes, Kind, Pointer, Progress
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage


class RestMain(LazyMain):
    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        super().__init__(settings, storage)
        self._api = RestApi(settings)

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
        options = {key: value for key, value in super().spark_options().items() if key != "warehouse"}
        return {**options, **self._settings.properties}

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
        with ignoring(HTTPStatus.NOT_FOUND):
            return {
                each["name"]: kind
                for kind in self._api.kinds
                for each in self._api.items(self._api.schema_url(schema, f"{kind}s"), "identifiers")
            }
        return {}

    def _pointer(self, name: str) -> Pointer | None:
        return self._api.pointer(name)

    def _write_schema(self, schema: str, now: Mapping[str, str] | None, wanted: Mapping[str, str]) -> None:
        if now is not None:
            body = {"updates": wanted, "removals": sorted(now.keys() - wanted.keys())}
            self._api.client.call("POST", self._api.schema_url(schema, "properties"), body)
            return
        with ignoring(HTTPStatus.CONFLICT):
            created = {"namespace": schema.split("."), "properties": wanted}
            self._api.client.call("POST", self._api.url("namespaces"), created)

    def _drop_schema(self, schema: str) -> None:
        self._api.client.call("DELETE", self._api.schema_url(schema))

    def _plan(self, changes: Changes) -> Plan:
        return Plan(self._api, self._storage, changes)

    def conflicts(self, changes: Changes) -> Sequence[str]:
        return [name for name in super().conflicts(changes) if not self._plan(changes).is_between_steps(name)]

    def progress(self, changes: Changes) -> Progress:
        return self._plan(changes).progress(self.get(changes.relations.keys()))

    def clean_up(self, changes: Changes) -> None:
        self._plan(changes).clean_up()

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

    def close(self) -> None:
        self._api.client.close()
