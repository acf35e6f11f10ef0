"""Records what a person writes on a branch with `dbt-wap sql`."""

from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.errors import Notify
from dbt.wap.core.evidence import Step
from dbt.wap.gate.record import BY_HAND
from dbt.wap.lake.record import catch_up_record
from dbt.wap.lake.versions import Versions
from dbt.wap.lake.workspace import Workspace
from dbt.wap.write.builds import BuildRecorder


def record_by_hand(workspace: Workspace, notify: Notify) -> BuildRecorder:
    """The whole script is one step."""
    lake, branch = workspace.lake, workspace.branch
    assert branch is not None
    project = lake.projects.of_branch(branch.entry)
    with exclusive(lake, notify, branch):
        if not branch.ledger.live_commands():
            catch_up_record(workspace, project)
        command = max((each.number for each in branch.ledger.commands()), default=0)
    versions = Versions(workspace, project, branch.ledger.results(passes=False))
    return BuildRecorder(workspace, versions, project, Step(command, "outside", BY_HAND, "done"))
