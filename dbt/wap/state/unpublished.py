"""Versions that were staged and not published, which is where `gc` looks for files."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields

from sqlalchemy import bindparam, select

from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.owners import in_catalog
from dbt.wap.state.schema import branches, drafts


@dataclass(frozen=True)
class Draft:
    branch_id: str
    location: str
    relation: str
    base: str | None  # The version that it was made from.
    clean_ms: int
    created_ms: int


class Drafts:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def add(self, branch_id: str, new: Iterable[Draft]) -> None:
        with self._database.transaction() as connection:
            known: set[str] = set(connection.scalars(select(drafts.c.location).filter_by(branch_id=branch_id)))
            if rows := {each.location: asdict(each) for each in new if each.location not in known}:
                connection.execute(drafts.insert(), list(rows.values()))

    def older_than(self, cutoff_ms: int) -> list[Draft]:
        """Those noted before then, and all of a branch that has not been used since."""
        old = (drafts.c.created_ms <= cutoff_ms) | (branches.c.used_ms <= cutoff_ms)
        own = in_catalog(branches, self._owner)
        query = select(*(drafts.c[each.name] for each in fields(Draft)))
        rows = self._database.read(query.where(drafts.c.branch_id == branches.c.id, own, old))
        return [Draft(**row) for row in rows.mappings()]

    def remove(self, branch_id: str, locations: Collection[str]) -> None:
        removal = drafts.delete().filter_by(branch_id=branch_id).where(drafts.c.location == bindparam("gone"))
        self._database.write(removal, [{"gone": each} for each in locations])
