"""The states that a branch can return to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select

from dbt.wap.core.clock import now_ms
from dbt.wap.core.pointers import Changes
from dbt.wap.database.base import Database
from dbt.wap.state.schema import branches, checkpoints

KEPT = 200


@dataclass(frozen=True)
class Checkpoint:
    number: int
    parent: int | None
    is_head: bool
    label: str
    created_ms: int
    changes: Changes
    ledger: Mapping[str, Any]


class Checkpoints:
    def __init__(self, database: Database, branch_id: str) -> None:
        self._database = database
        self._branch_id = branch_id

    def _read(self, **only: object) -> list[Checkpoint]:
        query = select(checkpoints).filter_by(branch_id=self._branch_id, **only).order_by(checkpoints.c.number)
        return [
            Checkpoint(row.number, row.parent, row.is_head, row.label, row.created_ms, changes, row.ledger)
            for row in self._database.read(query)
            for changes in [Changes.from_json(row.changes)]
        ]

    def all(self) -> list[Checkpoint]:
        """Oldest first."""
        return self._read()

    def head(self) -> Checkpoint | None:
        return next(iter(self._read(is_head=True)), None)

    def add(self, parent: int | None, label: str, changes: Changes, ledger: Mapping[str, Any]) -> int:
        last = select(func.max(checkpoints.c.number)).filter_by(branch_id=self._branch_id)
        with self._database.transaction() as connection:
            number = 0 if (found := connection.scalar(last)) is None else int(found) + 1
            row = {"branch_id": self._branch_id, "number": number, "parent": parent, "is_head": True, "label": label}
            contents = {"created_ms": now_ms(), "changes": changes.to_json(), "ledger": ledger}
            connection.execute(checkpoints.insert(), {**row, **contents})
            connection.execute(checkpoints.delete().filter_by(branch_id=self._branch_id, number=number - KEPT))
            self.move_head(number)
        return number

    def move_head(self, number: int) -> None:
        with self._database.transaction() as connection:
            own = checkpoints.update().filter_by(branch_id=self._branch_id)
            connection.execute(own.values(is_head=checkpoints.c.number == number))
            connection.execute(branches.update().filter_by(id=self._branch_id).values(used_ms=now_ms()))

    def clear(self) -> None:
        self._database.write(checkpoints.delete().filter_by(branch_id=self._branch_id))
