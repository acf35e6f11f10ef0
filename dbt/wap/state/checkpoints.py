"""The states that a branch can return to, and the versions that it has staged on the way."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import bindparam, func, select

from dbt.wap.catalogs.protocol import Changes
from dbt.wap.database.base import Database
from dbt.wap.state.branches import now_ms
from dbt.wap.state.schema import branches, checkpoints, drafts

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
        with self._database.transaction(write=False) as connection:
            return [
                Checkpoint(row.number, row.parent, row.is_head, row.label, row.created_ms, changes, row.ledger)
                for row in connection.execute(query)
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
        with self._database.transaction() as connection:
            connection.execute(checkpoints.delete().filter_by(branch_id=self._branch_id))


@dataclass(frozen=True)
class Draft:
    branch_id: str
    location: str
    relation: str
    base: str | None  # The version that it was made from.
    clean_ms: int
    created_ms: int


class Drafts:
    def __init__(self, database: Database, catalog: str) -> None:
        self._database = database
        self._catalog = catalog

    def add(self, branch_id: str, new: Iterable[Draft]) -> None:
        with self._database.transaction() as connection:
            known: set[str] = set(connection.scalars(select(drafts.c.location).filter_by(branch_id=branch_id)))
            if rows := {each.location: asdict(each) for each in new if each.location not in known}:
                connection.execute(drafts.insert(), list(rows.values()))

    def older_than(self, cutoff_ms: int) -> list[Draft]:
        """Those noted before then, and all of a branch that has not been used since."""
        old = (drafts.c.created_ms <= cutoff_ms) | (branches.c.used_ms <= cutoff_ms)
        own = branches.c.catalog == self._catalog
        query = select(*(drafts.c[each.name] for each in fields(Draft)))
        with self._database.transaction(write=False) as connection:
            rows = connection.execute(query.where(drafts.c.branch_id == branches.c.id, own, old))
            return [Draft(**row) for row in rows.mappings()]

    def remove(self, branch_id: str, locations: Collection[str]) -> None:
        if locations:
            removal = drafts.delete().filter_by(branch_id=branch_id).where(drafts.c.location == bindparam("gone"))
            with self._database.transaction() as connection:
                connection.execute(removal, [{"gone": each} for each in locations])
