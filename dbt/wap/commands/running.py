"""A dbt command between its start and its finish, and the entry that it leaves in the history."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dbt.wap.audit.results import TestRecorder
from dbt.wap.commands.tidy import tidy
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Command, CommandStatus
from dbt.wap.core.project import Project
from dbt.wap.core.public import to_public
from dbt.wap.gate.explain import headline, reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake import checkpoints
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.writes import Figures
from dbt.wap.state.metrics import Metrics
from dbt.wap.write.begin import Request
from dbt.wap.write.builds import BuildRecorder


@dataclass(frozen=True)
class Running:
    workspace: SparkWorkspace
    branch: Branch
    command: Command
    request: Request
    project: Project
    builds: BuildRecorder
    tests: TestRecorder
    metrics: Metrics
    errors: list[str] = field(default_factory=list)  # The names of the nodes and tests that ended in an error.

    def note_write(self, node_id: str, figures: Figures, advice: Sequence[str]) -> None:
        for relation in self.project.relations([node_id]):
            self.metrics.add_write(relation, self.command.number, to_public(figures), advice)

    def end(self, status: CommandStatus) -> None:
        """Call it under the lock."""
        if self.command.number not in self.branch.ledger.live_commands():
            raise WapError(
                f"This command lost its lease on branch {self.branch.name}, so others may have changed what "
                "it built. Run it again."
            )
        self.branch.ledger.update_command(self.command.number, status=status, finished_ms=now_ms())


def write_history(lake: Lake, running: Running, outcome: Outcome, notify: Notify) -> None:
    branch, command = running.branch, running.command
    document = {
        "changes": outcome.changes.to_json(),
        "reasons": [reason.to_json() for reason in reasons(outcome)],
        "tests": running.tests.tests,
    }
    words = "" if outcome.verdict.is_open and not outcome.conflicts else headline(outcome)
    try:
        with lake.lock():
            lake.runs.add(command.number, outcome.state, words, outcome.publication, document)
            if command.writes and not outcome.released and lake.register.get(branch.entry.id):
                checkpoints.mark(lake, branch, f"dbt {command.name}")
            tidy(lake)
    except WapError as error:  # What has been decided stands.
        notify(f"This run could not be added to the history. {error}")
