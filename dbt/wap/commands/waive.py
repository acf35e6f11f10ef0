"""A person overrules one test, on the record, for the versions that the branch has now or has built upon."""

from dataclasses import replace

from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import TestResult, Waiver
from dbt.wap.core.project import DataTest
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import catch_up_record
from dbt.wap.lake.versions import Versions
from dbt.wap.lake.workspace import Workspace


def waivable(lake: Lake, branch: Branch) -> dict[str, DataTest]:
    """The project's tests by id, and those that failed and have left it. One that was only edited counts once."""
    tests = lake.projects.of_branch(branch.entry).tests
    by_name = {each.name: each for each in tests.values()}
    gone = (
        each.test
        for each in branch.ledger.results(passes=False)
        if each.test.name not in by_name or not each.is_answered_by(by_name[each.test.name])
    )
    return {**{each.id: each for each in gone}, **tests}


def waive(lake: Lake, branch: Branch, test: DataTest, actor: str, reason: str, notify: Notify) -> None:
    """`test` may be one that has left the project since it failed."""
    if not reason.strip():
        raise WapError('A waiver needs a reason, which is kept with the publication: --reason "..."')
    with exclusive(lake, notify, branch, idle=True):
        workspace, project = Workspace(lake, branch), lake.projects.of_branch(branch.entry)
        _, record = catch_up_record(workspace, project)
        verdict = decide(record, project, Ask())
        ids = verdict.results.ids(test)
        failures = [each for each in verdict.results.failures if each.test.id in ids]
        unmet = [each.versions for each in verdict.required if each.test.id == test.id and not each.is_met]
        now = Versions(workspace, project, record.results).of(project.names(test.parents))
        last = verdict.results.latest(test, now)
        if not failures and not unmet and (not test.blocking or last is not None):
            state = "is waived already" if last and last.waiver else "holds nothing back"
            raise WapError(f"{test.name} {state} on branch {branch.name}. See what does: dbt-wap status {branch.name}")
        waiver = Waiver(actor=actor, reason=reason.strip(), at_ms=now_ms())
        command = max((each.number for each in record.commands), default=0)
        found = TestResult(test, "", "warn", 0, {**(last.reads if last else {}), **now}, command, waiver=waiver)
        for reads in unmet:
            branch.ledger.add_result(replace(found, reads=reads))
        for each in failures:
            branch.ledger.add_result(replace(found, reads=each.reads, failures=each.failures, measure=each.measure))
        branch.ledger.add_result(replace(found, failures=last.failures, measure=last.measure) if last else found)
