"""A SQLite database that many threads and processes use at once."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from dbt.wap.errors import WapError

BUSY_SECONDS = 60


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        """Without `create`, a missing file is an error: it must never pass for an empty catalog."""
        self.path = path
        self._create = create
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        self._ambient = threading.local()

    def _connect(self) -> sqlite3.Connection:
        if self._create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        uri = f"file:{quote(str(self.path))}?mode={'rwc' if self._create else 'rw'}"
        connection = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                connection.execute("pragma journal_mode=wal")
                return connection
            except sqlite3.OperationalError as error:
                # Changing the journal mode does not wait for other connections as statements do.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        """Joins this thread's open transaction if there is one. Writers take turns, across processes."""
        if (connection := getattr(self._ambient, "connection", None)) is not None:
            yield connection
            return
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("begin immediate" if write else "begin")
                self._ambient.connection, self._ambient.actions = connection, []
                try:
                    yield connection
                    connection.commit()
                finally:
                    self._ambient.connection = None
            for action in self._ambient.actions:
                action()
        except DBAPIError as error:
            raise WapError(f"Cannot use the database {self.path}: {error.orig}.") from error
        except OSError as error:
            raise WapError(f"Cannot use {error.filename or self.path}: {error.strerror}.") from error

    def after_commit(self, action: Callable[[], None]) -> None:
        """Holds back something that cannot be undone until the open transaction has committed."""
        self._ambient.actions.append(action)

    def close(self) -> None:
        self._engine.dispose()
