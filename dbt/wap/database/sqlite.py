"""SQLite: a file for each catalog, and file locks as leases. All that use it must be on one machine."""

import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout
from sqlalchemy import Connection, QueuePool, Table, create_engine

from dbt.wap.database.base import Annex, Database

_BUSY_SECONDS = 60


class Sqlite(Database):
    def __init__(self, path: Path, *, create: bool) -> None:
        """Without `create`, a missing file is an error: it must never pass for an empty catalog."""
        engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        super().__init__(str(path), engine)
        self.path = path
        self._create = create
        self._annexes: dict[str, Sqlite] = {}

    def _connect(self) -> sqlite3.Connection:
        if self._create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        uri = f"file:{quote(str(self.path))}?mode={'rwc' if self._create else 'rw'}"
        connection = sqlite3.connect(
            uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                connection.execute("pragma journal_mode=wal")
                return connection
            except sqlite3.OperationalError as error:
                # Changing the journal mode does not wait for other connections as statements do.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _begin(self, connection: Connection, *, write: bool) -> None:
        connection.exec_driver_sql("begin immediate" if write else "begin")

    def exclude_writers(self, *tables: Table) -> None:
        """A writing transaction has the whole file already."""

    def jdbc_options(self, schema: str | None) -> Mapping[str, str]:
        waiting = str(_BUSY_SECONDS * 1000)
        return {"uri": f"jdbc:sqlite:{self.path}", "jdbc.journal_mode": "WAL", "jdbc.busy_timeout": waiting}

    def sqlalchemy_url(self, schema: str | None) -> str:
        return f"sqlite:///{self.path}"

    def _annex_file(self, name: str) -> Path:
        return Path(f"{self.path}.wap", "branches", f"{name}.db")

    def annex(self, name: str, *, create: bool) -> Annex:
        if name not in self._annexes:
            self._annexes[name] = Sqlite(self._annex_file(name), create=create)
        return Annex(self._annexes[name])

    def drop_annex(self, name: str) -> None:
        if annex := self._annexes.pop(name, None):
            annex.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._annex_file(name)}{suffix}").unlink(missing_ok=True)

    def leases(self) -> "FileLeases":
        return FileLeases(Path(f"{self.path}.wap", "leases"))

    def close(self) -> None:
        for annex in self._annexes.values():
            annex.close()
        super().close()


class FileLeases:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, FileLock] = {}

    def _lock(self, key: str) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / f"{key}.lock", timeout=0, thread_local=False)

    def take(self, key: str) -> None:
        self._held[key] = self._lock(key)
        self._held[key].acquire()

    def is_held(self, key: str) -> bool:
        try:
            with self._lock(key) as lock:
                Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            return True
        return False

    def release_all(self) -> None:
        while self._held:
            _, lock = self._held.popitem()
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)
