"""PostgreSQL: a schema for each branch, and advisory locks for turns and leases."""

import contextlib
import os
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from sqlalchemy import Connection, Engine, Table, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.schema import CreateSchema, DropSchema

from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError, needs_extra
from dbt.wap.database.base import Annex, Database

_TURN = "turn"
_LONGEST_WAIT = "15min"
# The server notices within two minutes that a machine has vanished, and frees its turn and leases.
_SESSION = "set tcp_keepalives_idle = 60; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 6"


def _key(name: str) -> int:
    return int.from_bytes(bytes.fromhex(sha256(f"dbt-spark-wap {name}"))[:8], "big", signed=True)


class Postgres(Database):
    def __init__(self, url: str) -> None:
        try:
            self._url = make_url(url).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            raise WapError(
                "The PostgreSQL URL cannot be read. Write it as postgresql://user:password@host:5432/database, "
                "with special characters in the password percent-encoded."
            ) from None
        waiting = {} if "connect_timeout" in self._url.query else {"connect_timeout": 20}
        with needs_extra("postgres", "PostgreSQL"):
            engine = create_engine(self._url, max_overflow=-1, pool_pre_ping=True, connect_args=waiting)
        super().__init__(f"postgresql://{self._address}", engine)

    @property
    def _address(self) -> str:
        host = self._url.host or "localhost"
        return f"{f'[{host}]' if ':' in host else host}:{self._url.port or 5432}/{quote(self._url.database or '')}"

    def _begin(self, connection: Connection, *, write: bool) -> None:
        if write:
            turn = f"set local lock_timeout = '{_LONGEST_WAIT}'; select pg_advisory_xact_lock({_key(_TURN)})"
            connection.exec_driver_sql(f"set transaction isolation level read committed; {_SESSION}; {turn}")
        else:
            connection.exec_driver_sql("set transaction isolation level repeatable read")

    def exclude_writers(self, *tables: Table) -> None:
        with self.transaction() as connection:
            names = ", ".join(map(connection.dialect.identifier_preparer.format_table, tables))
            connection.exec_driver_sql(f"lock table {names} in exclusive mode")

    def _parameters(self) -> dict[str, str]:
        return {key: str(value) for key, value in self._url.query.items() if key not in ("user", "password")}

    def jdbc_options(self, schema: str | None) -> Mapping[str, str]:
        parameters = urlencode({**self._parameters(), **({"currentSchema": schema} if schema else {})})
        login = {
            "jdbc.user": self._url.username or self._url.query.get("user") or os.environ.get("PGUSER"),
            "jdbc.password": self._url.password or self._url.query.get("password") or os.environ.get("PGPASSWORD"),
        }
        uri = f"jdbc:postgresql://{self._address}{'?' if parameters else ''}{parameters}"
        # Each of Spark's sessions has a pool of its own, and runs one statement at a time.
        return {"uri": uri, "clients": "1", **{key: str(value) for key, value in login.items() if value}}

    def sqlalchemy_url(self, schema: str | None) -> str:
        parameters = urlencode({**self._parameters(), **({"options": f"-csearch_path={schema}"} if schema else {})})
        user = self.jdbc_options(None).get("jdbc.user")
        login = f"{quote(user, safe='')}@" if user else ""
        return f"postgresql+psycopg://{login}{self._address}{'?' if parameters else ''}{parameters}"

    def annex(self, name: str, *, create: bool) -> Annex:
        exists = text("select exists (select from pg_namespace where nspname = :name)").bindparams(name=f"wap_{name}")
        if create and not self.read(exists).scalar():
            self.write(CreateSchema(f"wap_{name}", if_not_exists=True))
        return Annex(self, f"wap_{name}")

    def drop_annex(self, name: str) -> None:
        self.write(DropSchema(f"wap_{name}", cascade=True, if_exists=True))

    def leases(self) -> "AdvisoryLeases":
        return AdvisoryLeases(self, self._engine)


class AdvisoryLeases:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database = database
        self._engine = engine
        self._holder: Connection | None = None

    def take(self, key: str) -> None:
        with self._database.transaction():  # For its wording of errors.
            if self._holder is None:
                self._holder = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._holder.exec_driver_sql(_SESSION)
            self._holder.execute(text("select pg_advisory_lock(:key)"), {"key": _key(key)})

    def is_held(self, key: str) -> bool:
        held = text(
            "select exists (select from pg_locks where locktype = 'advisory' and granted and objsubid = 1 "
            "and (classid::bigint << 32 | objid::bigint) = :key)"
        )
        with self._database.transaction(write=False) as connection:
            return bool(connection.scalar(held, {"key": _key(key)}))

    def release_all(self) -> None:
        holder, self._holder = self._holder, None
        if holder is not None:
            with contextlib.suppress(DBAPIError):
                holder.exec_driver_sql("select pg_advisory_unlock_all()")
            holder.close()
