"""Carries a branch's pointers to each Spark session, and the session's commits back, so that Spark needs no database.

The other end is Relayed.java.
"""

import gzip
import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dbt.wap.catalogs.branch_store import JdbcBranch
from dbt.wap.catalogs.rest.lending import Lending
from dbt.wap.catalogs.shared.jdbc import base_catalog_name
from dbt.wap.core.errors import SparkError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.pointers import Change, Changes, Listing, Pointer
from dbt.wap.spark.sessions.relay import Ask, ClashError

T = TypeVar("T")


@dataclass
class RelayedBranch:
    """What the sessions of one command share."""

    pointers: JdbcBranch
    lending: Lending
    fence: str | None
    base_is_used: bool = False  # A temporary view may read it in a statement that does not name it.
    _described: dict[str, dict[str, Any]] = field(default_factory=dict)

    def relay(self, ask: Ask) -> "SessionRelay":
        return SessionRelay(self, ask)

    def describe(self, pointer: Pointer) -> dict[str, Any]:
        location, loans = pointer.location, self.lending.loans
        if location not in self._described:
            found: dict[str, Any] = {"location": location}
            if pointer.kind == "view":
                found["document"] = json.dumps(self.lending.notes.get("view", location))
            elif folder := loans.folder_of(location):
                found["lender"] = [*split_name(loans.folders[folder]), folder]
            self._described[location] = found
        return self._described[location]


@dataclass
class _Told:
    relations: dict[str, Pointer] = field(default_factory=dict)
    schemas: dict[str, Mapping[str, str]] = field(default_factory=dict)
    spares: dict[str, str] = field(default_factory=dict)


class SessionRelay:
    def __init__(self, branch: RelayedBranch, ask: Ask) -> None:
        self._branch, self._ask = branch, ask
        self._catalog = branch.pointers.catalog_name
        self._told: dict[str, _Told] = {}  # By catalog.
        self._turn = threading.Lock()  # The threads of `dbt source freshness` share a session.

    def tell(self, code: str | None) -> None:
        branch, base = self._branch, base_catalog_name(self._catalog)
        branch.base_is_used |= code is None or base.lower() in code.lower()
        with self._turn:
            now = branch.pointers.read()
            self._tell(self._catalog, now, branch.lending.spares(now.relations))
            if branch.base_is_used:
                self._tell(base, branch.pointers.base.read(), {})

    def _tell(self, catalog: str, now: Listing, spares: dict[str, str]) -> None:
        told = self._told.get(catalog, _Told())
        news = {
            "relations": [
                {"name": split_name(name), **(self._branch.describe(each) if each else {})}
                for name, each in _news(told.relations, now.relations)
            ],
            "schemas": _news(told.schemas, now.schemas),
            "spares": [[split_name(name), it and split_name(it)] for name, it in _news(told.spares, spares)],
        }
        if catalog not in self._told or any(news.values()):
            self._ask(catalog, "__wap_tell_" + gzip.compress(json.dumps(news).encode(), 1).hex())
            self._told[catalog] = _Told(dict(now.relations), dict(now.schemas), spares)

    def collect(self) -> None:
        branch, lending = self._branch, self._branch.lending
        with self._turn:
            done, told = json.loads(self._ask(self._catalog, "__wap_collect")), self._told[self._catalog]
            for schema, table, folder in done["placeholders"]:
                lending.note_placeholder(relation_name(schema, table), folder)
            relations = {relation_name(*each["name"]): self._pointer(each) for each in done["relations"]}
            changes = Changes(_moved(told.relations, relations), _moved(told.schemas, done["schemas"]))
        if changes or done["placeholders"]:
            lending.notes.save()  # First, so that no pointer leads to something unknown.
        if changes:
            self._store(changes, branch)

    def _pointer(self, committed: Mapping[str, Any]) -> Pointer | None:
        if document := committed.get("document"):
            self._branch.lending.notes.put("view", committed["location"], json.loads(document))
        return Pointer("view" if document else "table", committed["location"]) if "location" in committed else None

    @staticmethod
    def _store(changes: Changes, branch: RelayedBranch) -> None:
        with branch.pointers.exclusively():
            if branch.fence and branch.pointers.has_schema(branch.fence):
                raise SparkError("This dbt command has ended or lost its lease, so it cannot write. Run it again.")
            now = branch.pointers.get(changes.relations.keys())
            if moved := [name for name, each in changes.relations.items() if now.get(name) != each.before]:
                raise ClashError(
                    f"Something else wrote {', '.join(moved)} on this branch at the same time, so what this step "
                    "wrote was not kept. Run it again."
                )
            branch.pointers.apply(changes)


def _news(told: Mapping[str, T], now: Mapping[str, T]) -> list[tuple[str, T | None]]:
    return [(name, now.get(name)) for name in told.keys() | now.keys() if told.get(name) != now.get(name)]


def _moved(told: dict[str, T], committed: Mapping[str, T | None]) -> dict[str, Change[T]]:
    """Notes them as told, as the session does."""
    changes = {name: Change(told.pop(name, None), after) for name, after in committed.items()}
    told.update({name: after for name, after in committed.items() if after is not None})
    return {name: each for name, each in changes.items() if each.before != each.after}
