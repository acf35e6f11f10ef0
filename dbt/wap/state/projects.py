"""Each project as a branch, and as a target, last saw it, for commands that do not parse."""

from sqlalchemy import select

from dbt.wap.core.digest import sha256
from dbt.wap.core.evidence import BranchEntry
from dbt.wap.core.project import Project
from dbt.wap.core.settings import Settings
from dbt.wap.database.base import Database
from dbt.wap.state.schema import projects


class Projects:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._name = settings.project
        owner = f"{settings.catalog.name}\0{settings.target}\0{settings.schema}"
        self._target_id = sha256(owner)[:32]

    def _read(self, holder: str, without: str | None = None) -> Project:
        query = select(projects.c.document).filter_by(branch_id=holder).where(projects.c.name != without)
        whole = Project()
        with self._database.transaction(write=False) as connection:
            for row in connection.execute(query.order_by(projects.c.name)):
                whole |= Project.from_json(row.document)
        return whole

    def of_target(self) -> Project:
        return self._read(self._target_id)

    def of_branch(self, branch: BranchEntry) -> Project:
        """Every project that has run there."""
        return self._read(branch.id) or self.of_target()

    def adopt(self, branch: BranchEntry, current: Project) -> Project:
        """Stores the current project, and returns it with the others that ran on the branch, which keep their tests."""
        document = current.to_json()
        with self._database.transaction() as connection:
            for holder in (branch.id, self._target_id):
                key = {"branch_id": holder, "name": self._name}
                connection.execute(projects.delete().filter_by(**key))
                connection.execute(projects.insert(), {**key, "document": document})
        return self._read(branch.id, without=self._name) | current
