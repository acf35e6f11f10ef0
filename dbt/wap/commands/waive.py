"""A person overrules one test, on the record, for the versions that the branch has now."""

from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import TestResult, Waiver
from dbt.wap.core.project import DataTest
from dbt.wap.gate.decide import has_passed, latest_result
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import record_of
from dbt.wap.lake.workspace import Workspace, take


def waive(lake: Lake, branch: Branch, test: DataTest, actor: str, reason: str, notify: Notify) -> TestResult:
    if not reason.strip():
        raise WapError('A waiver needs a reason, which is kept with the publication: --reason "..."')
    with exclusive(lake, notify, branch, idle=True):
        project, record = lake.projects.of_branch(branch.entry), record_of(lake.storage, branch, branch.changes())
        last = latest_result(record, project, test)
        if not test.blocking or has_passed(record, project, test):
            state = "is waived already" if last and last.waiver else "holds nothing back"
            raise WapError(f"{test.name} {state} on branch {branch.name}. See what does: dbt-wap status {branch.name}")
        take(lake, branch, project.reads(test.parents))
        versions, _ = Workspace(lake, branch).versions(project.reads(test.parents))
        result = TestResult(
            test.id,
            test.definition,
            "warn",
            last.failures if last else 0,
            versions,
            max((command.number for command in record.commands), default=0),
            Waiver(actor=actor, reason=reason.strip(), at_ms=now_ms()),
            last.measure if last else None,
        )
        branch.ledger.add_result(result)
    return result
