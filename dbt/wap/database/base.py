"""A database that many threads, processes and machines use at once."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, Executable, Result, Table
from sqlalchemy.exc import DBAPIError

from dbt.wap.core.errors import UnknownOutcomeError, WapError


class Leases(Protocol):
    """Tells a live command from a dead one. A lease ends with its process, however that ends."""

    def take(self, key: str) -> None: ...

    def is_held(self, key: str) -> bool: ...

    def release_all(self) -> None: ...


@dataclass(frozen=True)
class Annex:
    """Room for one more JDBC catalog, whose tables have the same names as main's."""

    database: "Database"
    schema: str | None = None


class Database(ABC):
    def __init__(self, label: str, engine: Engine) -> None:
        self.label = label  # For messages, so it holds no password.
        self._engine = engine
        self._ambient = threading.local()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        """Joins this thread's open transaction if there is one. Writers take turns, across processes."""
        if (connection := getattr(self._ambient, "connection", None)) is not None:
            yield connection
            return
        actions: list[Callable[[], None]] = []
        try:
            with self._engine.connect() as connection:
                self._begin(connection, write=write)
                self._ambient.connection, self._ambient.actions = connection, actions
                try:
                    yield connection
                    self._commit(connection, write=write)
                finally:
                    self._ambient.connection = None
            for action in actions:
                action()
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            advice = " Check that its disk has free space." * ("disk" in cause)  # SQLite may only say "I/O error".
            raise WapError(f"Cannot use the database {self.label}: {cause}.{advice}") from None
        except OSError as error:
            raise WapError(f"Cannot use {error.filename or self.label}: {error.strerror or error}.") from error

    def read(self, query: Executable) -> Result[Any]:
        """Runs one query, and fetches all its rows before the transaction ends."""
        with self.transaction(write=False) as connection:
            return connection.execute(query).freeze()()

    def write(self, statement: Executable, values: Mapping[str, Any] | list[dict[str, Any]] | None = None) -> None:
        """Runs one statement. Given a list, it runs once for each item, and so not at all for an empty one."""
        if values != []:
            with self.transaction() as connection:
                connection.execute(statement, values)

    def _commit(self, connection: Connection, *, write: bool) -> None:
        try:
            connection.commit()
        except DBAPIError as error:
            if write and error.connection_invalidated:
                raise UnknownOutcomeError(
                    f"The connection to {self.label} was lost while it committed, so either all of this step "
                    "took effect or none of it did. See which: dbt-wap log"
                ) from None
            raise

    def after_commit(self, action: Callable[[], None]) -> None:
        """Holds back something that cannot be undone until the open transaction has committed."""
        self._ambient.actions.append(action)

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _begin(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def exclude_writers(self, *tables: Table) -> None:
        """Until the open transaction ends, keeps out even those that take no turn, such as Spark."""

    @abstractmethod
    def jdbc_options(self, schema: str | None) -> Mapping[str, str]:
        """The options with which Iceberg's JDBC catalog connects."""

    @abstractmethod
    def sqlalchemy_url(self, schema: str | None) -> str:
        """The URL with which pyiceberg connects, without the password."""

    @abstractmethod
    def annex(self, name: str, *, create: bool) -> Annex: ...

    @abstractmethod
    def drop_annex(self, name: str) -> None: ...

    @abstractmethod
    def leases(self) -> Leases: ...
