"""The receipts of each branch, and main's, which are those of the branches that were published."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import bindparam, select

from dbt.wap.core.digest import digest
from dbt.wap.core.receipts import Receipt
from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.schema import adoptions, receipts


class Shelf:
    """One holder's receipts, as they were when it was read."""

    def __init__(self, documents: Mapping[str, str]) -> None:
        self._documents = documents

    def get(self, key: str) -> Receipt | None:
        return Receipt.from_text(key, self._documents[key]) if key in self._documents else None

    def __iter__(self) -> Iterator[Receipt]:
        return (Receipt.from_text(*each) for each in self._documents.items())


class Receipts:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self.main = digest("main", owner.catalog_id)

    def of(self, holder: str) -> Shelf:
        rows = self._database.read(select(receipts.c.key, receipts.c.document).filter_by(holder=holder))
        return Shelf({row.key: row.document for row in rows})

    def are_none(self) -> bool:
        return self._database.read(select(receipts.c.holder).limit(1)).first() is None

    def add(self, holder: str, new: Iterable[Receipt]) -> None:
        self._store(
            holder,
            [
                {"key": each.key, "location": each.location, "made_ms": each.made_ms, "document": each.to_text()}
                for each in new
            ],
        )

    def publish(self, branch_id: str, locations: Collection[str]) -> None:
        """Gives main those of tests, and those that made one of these versions."""
        rows = self._database.read(select(receipts).filter_by(holder=branch_id)).mappings()
        going = [dict(each) for each in rows if each["location"] is None or each["location"] in locations]
        self._remove(branch_id, going)
        self._store(self.main, going)

    def _store(self, holder: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            with self._database.transaction():
                self._remove(holder, rows)
                self._database.write(receipts.insert(), [{**each, "holder": holder} for each in rows])

    def _remove(self, holder: str, rows: list[dict[str, Any]]) -> None:
        removal = receipts.delete().filter_by(holder=holder).where(receipts.c.key == bindparam("gone"))
        self._database.write(removal, [{"gone": each["key"]} for each in rows])

    def note_adoption(self, donor_id: str, branch_id: str) -> None:
        if branch_id not in self.adopters([donor_id]):
            self._database.write(adoptions.insert(), {"donor_id": donor_id, "branch_id": branch_id})

    def adopters(self, donor_ids: Collection[str]) -> set[str]:
        rows = self._database.read(select(adoptions.c.branch_id).where(adoptions.c.donor_id.in_(donor_ids)))
        return {row.branch_id for row in rows}
