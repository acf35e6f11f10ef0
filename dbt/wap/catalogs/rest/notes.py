"""What has to be remembered about a catalog that owns the storage. No credential is among it."""

import json
import secrets
import threading
import zlib
from collections.abc import Collection
from functools import cached_property
from typing import Any

from sqlalchemy import BigInteger, Column, LargeBinary, MetaData, String, Table, bindparam, inspect, select

from dbt.wap.core.clock import now_ms
from dbt.wap.core.digest import sha256
from dbt.wap.database.base import Database

_DAY_MS = 86_400_000
_KEPT_DAYS = 30


class Notes:
    """They are in an annex, so that on SQLite they last as a branch's pointers do, even if a command's turn fails."""

    def __init__(self, database: Database, catalog: str) -> None:
        annex = database.annex("notes", create=True)
        self._database, self._catalog = annex.database, catalog
        self._table = Table(
            "wap_notes",
            MetaData(schema=annex.schema),
            Column("catalog", String(255), primary_key=True),
            Column("kind", String(20), primary_key=True),  # `folder`, `view`, `in place` or `mark`.
            Column("digest", String(64), primary_key=True),
            Column("note", LargeBinary, nullable=False),  # The key and the value, as compressed JSON.
            Column("used_ms", BigInteger, nullable=False),
        )
        self._unsaved: dict[tuple[str, str], Any] = {}
        self._lock = threading.Lock()
        self._create()

    def _create(self) -> None:
        with self._database.transaction(write=False) as connection:
            if inspect(connection).has_table(self._table.name, self._table.schema):
                return
        with self._database.transaction() as connection:
            self._table.create(connection, checkfirst=True)

    def _of(self, kind: str) -> Any:
        return (self._table.c.catalog == self._catalog) & (self._table.c.kind == kind)

    def _stored(self, kind: str, key: str) -> Any:
        return self._database.read(
            select(self._table).where(self._of(kind), self._table.c.digest == sha256(key))
        ).first()

    def get(self, kind: str, key: str) -> Any:
        if (value := self._unsaved.get((kind, key))) is not None:
            return value
        row = self._stored(kind, key)
        return row and _decoded(row.note)[1]

    def all(self, kind: str) -> dict[str, Any]:
        return dict(map(_decoded, self._database.read(select(self._table.c.note).where(self._of(kind))).scalars()))

    def put(self, kind: str, key: str, value: Any) -> None:
        """It is stored by `save`: this may run in a thread for which the holder of the lake's lock is waiting."""
        row = self._stored(kind, key)
        is_same = row and _decoded(row.note)[1] == value and row.used_ms > now_ms() - _DAY_MS
        with self._lock:
            if not is_same or (kind, key) in self._unsaved:
                self._unsaved[kind, key] = value

    def save(self) -> None:
        with self._lock:
            unsaved = dict(self._unsaved)
        if not unsaved:
            return
        keys = [{"of": kind, "key": sha256(key)} for kind, key in unsaved]
        rows = [
            {"kind": kind, "digest": sha256(key), "note": zlib.compress(json.dumps([key, value]).encode())}
            for (kind, key), value in unsaved.items()
        ]
        with self._database.transaction():
            ours = self._table.delete().filter_by(catalog=self._catalog, kind=bindparam("of"), digest=bindparam("key"))
            self._database.write(ours, keys)
            self._database.write(self._table.insert().values(catalog=self._catalog, used_ms=now_ms()), rows)
        with self._lock:
            self._unsaved = {key: value for key, value in self._unsaved.items() if unsaved.get(key) != value}

    @cached_property
    def mark(self) -> str:
        """Tells the hidden tables of this state database from those of any other."""
        if self.get("mark", "") is None:
            with self._database.transaction():
                self.put("mark", "", self.get("mark", "") or secrets.token_hex(3))
                self.save()
        return str(self.get("mark", ""))

    def old_views(self) -> list[str]:
        query = select(self._table.c.note).where(
            self._of("view"), self._table.c.used_ms < now_ms() - _KEPT_DAYS * _DAY_MS
        )
        return [_decoded(each)[0] for each in self._database.read(query).scalars()]

    def forget_views(self, locations: Collection[str]) -> None:
        statement = self._table.delete().where(self._of("view"), self._table.c.digest == bindparam("key"))
        self._database.write(statement, [{"key": sha256(each)} for each in locations])


def _decoded(note: bytes) -> tuple[str, Any]:
    key, value = json.loads(zlib.decompress(note))
    return key, value
