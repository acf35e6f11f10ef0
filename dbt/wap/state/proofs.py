"""The snapshots on which a check is known to hold. They are facts about files, so they belong to no branch."""

from collections.abc import Sequence

from sqlalchemy import select

from dbt.wap.core.clock import now_ms
from dbt.wap.database.base import Database
from dbt.wap.state.schema import passes

_KEPT = 20


class Passes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, key: str) -> list[Sequence[int | None]]:
        """Newest first."""
        return list(self._database.read(select(passes.c.snapshots).filter_by(key=key)).scalar() or ())

    def add(self, key: str, snapshots: Sequence[int | None]) -> None:
        with self._database.transaction() as connection:
            kept = [snapshots, *(each for each in self.of(key) if each != snapshots)][:_KEPT]
            connection.execute(passes.delete().filter_by(key=key))
            connection.execute(passes.insert(), {"key": key, "snapshots": kept, "used_ms": now_ms()})
