"""The register of branches."""

import time
import uuid
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select

from dbt.wap.database import Database
from dbt.wap.settings import PublishMode, Settings
from dbt.wap.state.schema import branches, commands

BranchKind = Literal["build", "staging", "named", "aside", "scratch"]
BranchStatus = Literal["open", "published", "dropped"]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class BranchEntry:
    id: str  # Names files and schemas, so that no name that a user chose ever does.
    catalog: str
    name: str
    kind: BranchKind
    publish: PublishMode
    status: BranchStatus
    project: str
    target: str
    created_ms: int


class BranchRegister:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def add(self, name: str, kind: BranchKind, publish: PublishMode) -> BranchEntry:
        owner = (self._settings.project, self._settings.target)
        entry = BranchEntry(
            uuid.uuid4().hex[:16], self._settings.catalog.name, name, kind, publish, "open", *owner, now_ms()
        )
        with self._database.transaction() as connection:
            connection.execute(branches.insert(), asdict(entry))
        return entry

    def update(self, branch_id: str, **values: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(branches.update().filter_by(id=branch_id).values(**values))

    def _where(self, *conditions: ColumnElement[bool]) -> list[BranchEntry]:
        query = select(branches).where(branches.c.catalog == self._settings.catalog.name, *conditions)
        with self._database.transaction(write=False) as connection:
            return [
                BranchEntry(**row)
                for row in connection.execute(query.order_by(branches.c.created_ms.desc())).mappings()
            ]

    def open(self) -> list[BranchEntry]:
        """Newest first."""
        return self._where(branches.c.status == "open")

    def find(self, name: str) -> BranchEntry | None:
        return next(iter(self._where(branches.c.status == "open", branches.c.name == name)), None)

    def get(self, branch_id: str) -> BranchEntry:
        return self._where(branches.c.id == branch_id)[0]

    def last_closed(self, name: str) -> BranchEntry | None:
        return next(iter(self._where(branches.c.status != "open", branches.c.name == name)), None)

    def of_invocation(self, invocation_id: str) -> BranchEntry | None:
        used = select(commands.c.branch_id).filter_by(invocation_id=invocation_id)
        return next(iter(self._where(branches.c.id.in_(used))), None)

    def last_used(self) -> BranchEntry | None:
        """The branch of this project and target's latest command, whether or not it is still open."""
        query = (
            select(branches.c.id)
            .join(commands, commands.c.branch_id == branches.c.id)
            .where(branches.c.project == self._settings.project, branches.c.target == self._settings.target)
            .where(branches.c.catalog == self._settings.catalog.name, branches.c.kind != "scratch")
            .order_by(commands.c.number.desc())
            .limit(1)
        )
        return next(iter(self._where(branches.c.id == query.scalar_subquery())), None)
