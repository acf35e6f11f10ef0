"""The log of what was published, when, by whom, and on what evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import select

from dbt.wap.catalogs.protocol import Change, Changes, Pointer
from dbt.wap.database import Database
from dbt.wap.record import Build, TestResult
from dbt.wap.state.branches import BranchEntry
from dbt.wap.state.schema import publications, published


@dataclass(frozen=True)
class Origin:
    actor: str
    invocation_id: str | None = None
    git_commit: str | None = None


@dataclass(frozen=True)
class Evidence:
    builds: Mapping[str, Build]
    passes: Sequence[TestResult]


class PublicationLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        branch: BranchEntry,
        staged: Changes,
        applied: Changes,
        evidence: Evidence,
        origin: Origin,
        at_ms: int,
    ) -> int:
        """Returns the publication's number. `applied` points at the published copies of what was `staged`."""
        head = {
            **asdict(origin),
            "catalog": branch.catalog,
            "branch_id": branch.id,
            "branch": branch.name,
            "published_ms": at_ms,
            "schemas": {name: [change.before, change.after] for name, change in applied.schemas.items()},
            "tests": [asdict(result) for result in evidence.passes],
            "settled": False,
        }
        with self._database.transaction() as connection:
            number = int(connection.execute(publications.insert().returning(publications.c.number), head).scalar_one())
            rows = [
                {
                    "publication": number,
                    "relation": name,
                    "before": change.before,
                    "staged": staged.relations[name].after,
                    "after": change.after,
                    "node_id": build.node_id if (build := evidence.builds.get(name)) else None,
                    "inputs": dict(build.inputs) if build else {},
                }
                for name, change in applied.relations.items()
            ]
            if rows:
                connection.execute(published.insert(), rows)
        return number

    def unsettled(self, branch_id: str) -> Iterator[tuple[int, Changes]]:
        """Publications that the branch has yet to take as its base, each as a move from staged to published."""
        heads = select(publications.c.number, publications.c.schemas).filter_by(branch_id=branch_id, settled=False)
        with self._database.transaction(write=False) as connection:
            found = [
                (head, connection.execute(select(published).filter_by(publication=head.number)).all())
                for head in connection.execute(heads.order_by(publications.c.number)).all()
            ]
        for head, rows in found:
            relations = {row.relation: Change(_pointer(row.staged), _pointer(row.after)) for row in rows}
            schemas = {name: Change(after, after) for name, (_, after) in head.schemas.items()}
            yield head.number, Changes(relations, schemas)

    def mark_settled(self, number: int) -> None:
        with self._database.transaction() as connection:
            connection.execute(publications.update().filter_by(number=number).values(settled=True))


def _pointer(json: Any) -> Pointer | None:
    return Pointer(*json) if json else None
