"""The history of dbt commands, with what each staged and what its tests found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, null, select

from dbt.wap.core.author import Origin
from dbt.wap.core.pointers import Changes
from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.owners import in_catalog, may_be_own
from dbt.wap.state.schema import branches, commands, runs


@dataclass(frozen=True)
class Run:
    number: int
    command: str
    branch: str
    project: str
    target: str
    origin: Origin
    started_ms: int
    finished_ms: int | None
    state: str  # As `dbt-wap status` would have said when it ended, or `published`, `running` or `interrupted`.
    headline: str
    publication: int | None
    document: Mapping[str, Any]  # Empty in a listing, and for a command that never ended.

    @property
    def changes(self) -> Changes:
        return Changes.from_json(self.document["changes"]) if self.document else Changes()


class RunLog:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def add(
        self, command: int, state: str, headline: str, publication: int | None, document: Mapping[str, Any]
    ) -> None:
        row = {"command": command, "state": state, "headline": headline, "publication": publication}
        self._database.write(runs.insert(), {**row, "document": document})

    def _where(self, condition: ColumnElement[bool], *, limit: int | None = None, whole: bool = True) -> list[Run]:
        facts = (commands.c[name] for name in _COMMAND_FACTS)
        owner = (branches.c.name.label("branch"), branches.c.project, branches.c.target)
        ending = (runs.c.state, runs.c.headline, runs.c.publication, runs.c.document if whole else null())
        query = (
            select(*facts, *owner, *ending)
            .join_from(commands, branches, commands.c.branch_id == branches.c.id)
            .outerjoin(runs, runs.c.command == commands.c.number)
            .where(in_catalog(branches, self._owner), condition)
            .order_by(commands.c.number.desc())
        )
        return [_run(row) for row in self._database.read(query.limit(limit))]

    def get(self, number: int) -> Run | None:
        return next(iter(self._where(commands.c.number == number)), None)

    def of_publication(self, number: int) -> Run | None:
        return next(iter(self._where(runs.c.publication == number)), None)

    def unpublished(self, limit: int | None) -> list[Run]:
        """Newest first, without their documents."""
        return self._where(runs.c.publication.is_(None), limit=limit, whole=False)

    def own(self, limit: int, branch: str | None = None) -> list[Run]:
        """The latest of a branch, or else of the owner. Newest first."""
        mine = may_be_own(branches, branches.c.name, self._owner)
        return self._where(branches.c.name == branch if branch else mine, limit=limit)


_COMMAND_FACTS = ("number", "name", "status", "actor", "invocation_id", "git_commit", "started_ms", "finished_ms")


def _run(row: Row[Any]) -> Run:
    unrecorded = {"live": "running", "succeeded": "error"}.get(row.status, "interrupted")
    return Run(
        number=row.number,
        command=row.name,
        branch=row.branch,
        project=row.project,
        target=row.target,
        origin=Origin(row.actor, row.invocation_id or None, row.git_commit),
        started_ms=row.started_ms,
        finished_ms=row.finished_ms,
        state=row.state or unrecorded,
        headline=row.headline or "",
        publication=row.publication,
        document=row[-1] or {},
    )
