"""The register of branches."""

import re
import secrets
from dataclasses import asdict, fields

from sqlalchemy import ColumnElement, select

from dbt.wap.core.clock import now_ms
from dbt.wap.core.evidence import BranchEntry, BranchKind
from dbt.wap.core.settings import Owner, PublishMode
from dbt.wap.database.base import Database
from dbt.wap.state.owners import in_catalog, may_be_own, stamp
from dbt.wap.state.schema import branches, commands


class BranchRegister:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def add(self, name: str, kind: BranchKind, publish: PublishMode) -> BranchEntry:
        owner = self._owner
        branch_id, now = f"{re.sub('[^a-z0-9]', '_', name.lower())[:24]}_{secrets.token_hex(6)}", now_ms()
        entry = BranchEntry(
            branch_id, owner.catalog_name, name, kind, publish, "open", owner.project, owner.target, now, now, now
        )
        self._database.write(branches.insert(), asdict(entry) | stamp(owner))
        return entry

    def update(self, branch_id: str, **values: object) -> None:
        if "used_ms" in values:  # A branch of format 1 belongs to the first catalog that works on it.
            values["catalog_id"] = self._owner.catalog_id
        self._database.write(branches.update().filter_by(id=branch_id).values(**values))

    def _where(self, *conditions: ColumnElement[bool]) -> list[BranchEntry]:
        query = select(*(branches.c[each.name] for each in fields(BranchEntry)))
        query = query.where(in_catalog(branches, self._owner), *conditions).order_by(branches.c.created_ms.desc())
        return [BranchEntry(**row) for row in self._database.read(query).mappings()]

    def open(self) -> list[BranchEntry]:
        """Newest first."""
        return self._where(branches.c.status == "open")

    def surely_own(self) -> list[BranchEntry]:
        """The owner's open branches, without those of format 1. Newest first."""
        return self._where(branches.c.status == "open", *(branches.c[k] == v for k, v in stamp(self._owner).items()))

    def find(self, name: str) -> BranchEntry | None:
        return next(iter(self._where(branches.c.status == "open", branches.c.name == name)), None)

    def get(self, branch_id: str) -> BranchEntry | None:
        """None once it is closed."""
        return next(iter(self._where(branches.c.status == "open", branches.c.id == branch_id)), None)

    def last_closed(self, name: str) -> BranchEntry | None:
        return next(iter(self._where(branches.c.status != "open", branches.c.name == name)), None)

    def of_invocation(self, invocation_id: str) -> BranchEntry | None:
        used = select(commands.c.branch_id).filter_by(invocation_id=invocation_id)
        return next(iter(self._where(branches.c.id.in_(used))), None)

    def last_used(self) -> BranchEntry | None:
        """The branch of the owner's latest command, whether or not it is still open."""
        query = (
            select(branches.c.id)
            .join(commands, commands.c.branch_id == branches.c.id)
            .where(may_be_own(branches, branches.c.name, self._owner))
            .where(in_catalog(branches, self._owner), branches.c.kind != "scratch")
            .order_by(commands.c.number.desc())
            .limit(1)
        )
        return next(iter(self._where(branches.c.id == query.scalar_subquery())), None)
