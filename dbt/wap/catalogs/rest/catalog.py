"""Reads main from a REST catalog, and publishes to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any

from dbt.wap.catalogs.rest import replay
from dbt.wap.catalogs.rest.api import TRANSACTIONS, VIEWS, RestApi
from dbt.wap.catalogs.shared.http import HttpRefusedError, ignoring
from dbt.wap.catalogs.shared.lazy import JOURNALLED, LazyMain
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import ConflictError
from dbt.wap.core.names import split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Change, Changes, Kind, Pointer
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage


class RestMain(LazyMain):
    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        super().__init__(settings, storage)
        self._api = RestApi(settings)

    @property
    def guarantee(self) -> str:
        return JOURNALLED.format(
            "existing tables are published in one transaction, which is as atomic as the server makes it. "
            "New tables, drops and views follow one by one"
            if self._api.supports(TRANSACTIONS)
            else "this server has no transactions, so relations are published one by one"
        )

    @property
    def has_views(self) -> bool:
        return self._api.supports(VIEWS)

    @property
    def _relation_types(self) -> tuple[Kind, ...]:
        return ("table", "view") if self.has_views else ("table",)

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
                for kind in self._relation_types
                for each in self._api.items(self._api.schema_url(schema, f"{kind}s"), "identifiers")
            }
        return {}

    def _pointer(self, name: str) -> Pointer | None:
        for kind in self._relation_types:
            if found := self._api.find(self._api.relation_url(kind, name), {"snapshots": "refs"}):
                return Pointer(kind, found["metadata-location"])
        return None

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

    def _versions(self, change: Change[Pointer]) -> tuple[Metadata | None, Metadata | None]:
        before, after = (each and self._storage.metadata(each.location) for each in (change.before, change.after))
        return before, after

    def _is_in_place(self, change: Change[Pointer]) -> bool:
        before, after = self._versions(change)
        if before is None or after is None or before.is_view != after.is_view:
            return False
        return after.is_view or before.uuid == after.uuid

    def conflicts(self, changes: Changes) -> Sequence[str]:
        def is_between_steps(name: str) -> bool:
            """A replacement by another table is a drop and a create, and a crash can fall between them."""
            change = changes.relations.get(name)
            if change is None or change.before is None or change.after is None or self._pointer(name) is not None:
                return False
            return not self._storage.exists(change.before.location) or not self._is_in_place(change)

        return [name for name in super().conflicts(changes) if not is_between_steps(name)]

    def landed(self, changes: Changes) -> Mapping[str, Pointer | None]:
        main, found = self.get(changes.relations.keys()), {}
        for name, change in changes.relations.items():
            now = main.get(name)
            if now is None or change.after is None or now == change.before:
                is_there = now is None and change.after is None
            else:
                base = change.before if change.before and self._storage.exists(change.before.location) else None
                read = self._storage.metadata
                is_there = replay.has_landed(
                    read(now.location), base and read(base.location), read(change.after.location)
                )
            if is_there:
                found[name] = now
        return found

    def _write_relations(self, changes: Changes) -> None:
        # Every request is made up before the first is sent, so that one that cannot be stops them all.
        for names, send in list(self._steps(changes)):
            try:
                send()
            except HttpRefusedError as error:
                if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    raise
                raise ConflictError(self.conflicts(changes.only(names)) or names) from None

    def _steps(self, changes: Changes) -> Iterator[tuple[list[str], Callable[[], object]]]:
        """Existing tables go first, as they are where a conflict is likeliest."""
        api, at_ms, main = self._api, now_ms(), self.get(changes.relations.keys())
        post = partial(partial, api.client.call, "POST")
        commits: dict[str, dict[str, Any]] = {}
        drops, others = [], []
        for name, change in changes.relations.items():
            schema, table = split_name(name)
            is_in_place = name in main and self._is_in_place(change)
            base, after = self._versions(Change(change.before if is_in_place else None, change.after))
            if name in main and not is_in_place:
                url, keep = api.relation_url(main[name].kind, name), {"purgeRequested": "false"}
                drops.append(([name], partial(api.client.call, "DELETE", url, None, keep)))
            if after is None:
                continue
            if after.is_view and base is not None:
                others.append(([name], post(api.relation_url("view", name), replay.view_commit(base, after, at_ms))))
            elif after.is_view:
                others.append(
                    ([name], post(api.schema_url(schema, "views"), replay.view_creation(table, after, at_ms)))
                )
            else:
                identifier = {"identifier": {"namespace": schema.split("."), "name": table}}
                commit = {**identifier, **replay.table_commit(name, base, after, at_ms)}
                if base is None:
                    others.insert(0, ([name], post(api.relation_url("table", name), commit)))
                else:
                    commits[name] = commit
        if len(commits) > 1 and api.supports(TRANSACTIONS):
            yield list(commits), post(api.url("transactions", "commit"), {"table-changes": list(commits.values())})
        else:
            yield from (([name], post(api.relation_url("table", name), commit)) for name, commit in commits.items())
        yield from drops
        yield from others

    def close(self) -> None:
        self._api.client.close()
