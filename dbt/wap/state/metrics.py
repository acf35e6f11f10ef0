"""The figures of each write, and what anomaly tests measured on the versions that were published."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select

from dbt.wap.core.clock import now_ms
from dbt.wap.core.evidence import Measure
from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.owners import in_catalog
from dbt.wap.state.schema import observations, publications, writes


@dataclass(frozen=True)
class Write:
    relation: str
    command: int
    at_ms: int
    publication: int | None
    figures: Mapping[str, Any]
    advice: Sequence[str]


class Metrics:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def add_write(self, relation: str, command: int, figures: Mapping[str, Any], advice: Sequence[str]) -> None:
        whose = {"catalog": self._owner.catalog_name, "catalog_id": self._owner.catalog_id}
        row = {**whose, "relation": relation, "command": command, "at_ms": now_ms()}
        self._database.write(writes.insert(), {**row, "figures": figures, "advice": advice})

    def mark_published(self, runs: Collection[tuple[str | None, int]], publication: int) -> None:
        """`runs` are relations, each with a command whose work on it was published."""
        own = (writes.c.relation == bindparam("name")) & (writes.c.command == bindparam("number"))
        update = writes.update().where(own).filter_by(publication=None).values(publication=publication)
        self._database.write(update, [{"name": name, "number": number} for name, number in runs])

    def _writes(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Write]:
        columns = (writes.c[name] for name in Write.__annotations__)
        query = select(*columns).where(in_catalog(writes, self._owner), *conditions).order_by(writes.c.id.desc())
        return [Write(**row) for row in self._database.read(query.limit(limit)).mappings()][::-1]

    def of_relation(self, relation: str, limit: int | None, through: int | None = None) -> list[Write]:
        """The latest, up to the command `through`. Oldest first."""
        bound = [writes.c.command <= through] if through else []
        return self._writes(writes.c.relation == relation, *bound, limit=limit)

    def of_command(self, command: int) -> list[Write]:
        return self._writes(writes.c.command == command)

    def relations(self) -> list[str]:
        query = select(writes.c.relation).where(in_catalog(writes, self._owner)).distinct()
        return sorted(self._database.read(query).scalars())

    def observe(self, publication: int, measures: Iterable[Measure]) -> None:
        """The same data counts once, however many publications pass it by."""
        for series, measure in {each["series"]: each for each in measures if each["value"] is not None}.items():
            if [each["version"] for each in self.history(series, 1)] != [measure["version"]]:
                row = {"series": series, "publication": publication, "measure": measure}
                self._database.write(observations.insert(), row)

    def history(self, series: str, limit: int) -> list[Measure]:
        """The latest of those publications that reached main and have not been undone. Oldest first."""
        own = in_catalog(publications, self._owner)
        standing = select(publications.c.number).filter_by(status="complete").where(own)
        query = select(observations.c.measure).filter_by(series=series).order_by(observations.c.publication.desc())
        with self._database.transaction(write=False) as connection:
            undoings = connection.execute(standing.add_columns(publications.c.undoes).where(publications.c.undoes > 0))
            undone: set[int] = set()
            for number, target in sorted(((row.number, row.undoes) for row in undoings), reverse=True):
                if number not in undone:
                    undone.add(target)
            counts = standing.where(publications.c.number == observations.c.publication).exists()
            query = query.where(counts, observations.c.publication.not_in(undone)).limit(limit)
            return list(connection.scalars(query))[::-1]
