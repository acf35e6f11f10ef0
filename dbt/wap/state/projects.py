"""Each project as a branch, and as a target, last saw it, for commands that do not parse."""

from sqlalchemy import select

from dbt.wap.core.digest import sha256
from dbt.wap.core.evidence import BranchEntry
from dbt.wap.core.project import Project
from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.schema import projects


class Projects:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._name = owner.project
        self._target_id, self._in_format_1 = (
            sha256(f"{catalog}\0{owner.target}\0{owner.schema}")[:32]
            for catalog in (owner.catalog_id, owner.catalog_name)
        )

    def _read(self, holder: str, without: str | None = None) -> Project:
        query = select(projects.c.document).filter_by(branch_id=holder).where(projects.c.name != without)
        whole = Project()
        for row in self._database.read(query.order_by(projects.c.name)):
            whole |= Project.from_json(row.document)
        return whole

    def of_target(self) -> Project:
        return self._read(self._target_id) or self._read(self._in_format_1)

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
