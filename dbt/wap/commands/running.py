"""A dbt command between its start and its finish, and the entry that it leaves in the history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from dbt.wap.audit.assess import assess
from dbt.wap.audit.owed import OwedTests, Tester, owed
from dbt.wap.audit.results import TestRecorder
from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.reusing import Reusing
from dbt.wap.commands.tidy import tidy
from dbt.wap.core.clock import now_ms
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import CommandStatus, Step, StepKind
from dbt.wap.core.words import count
from dbt.wap.gate.advice import next_steps
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.explain import headline, reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.required import has_tested
from dbt.wap.gate.ties import START_HOOKS
from dbt.wap.lake import checkpoints
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.versions import Versions
from dbt.wap.monitor.graph import states_of
from dbt.wap.write.begin import Begun, Request
from dbt.wap.write.builds import BuildRecorder


class Running:
    def __init__(self, workspace: SparkWorkspace, begun: Begun, request: Request, progress: Notify) -> None:
        self.workspace, self.request, self._progress = workspace, request, progress
        self.branch, self.project, self.command = begun.branch, begun.project, begun.command
        workspace.command = self.command.number
        self.notes = list(begun.notes)  # For its last lines.
        self.errors: list[str] = []  # The names of the nodes and tests that ended in an error.
        versions = Versions(workspace, self.project, self.branch.ledger.results(passes=False))
        kind: StepKind = "macro" if request.name == "run-operation" else "hooks"
        name = self.command.signature if kind == "macro" else START_HOOKS
        own = Step(self.command.number, kind, name, "planned", sampled=request.partial)
        self.builds = BuildRecorder(workspace, versions, self.project, own, begun.steps, begun.lacking)
        self.tests = TestRecorder(workspace, versions, self.project, self.command.number, sampled=request.partial)
        self.reusing = Reusing(workspace, self.builds)
        self._metrics = workspace.lake.metrics

    @cached_property
    def tests_of(self) -> Mapping[str, int]:
        """How many of its tests read each relation."""
        tests = (self.project.tests[each] for each in self.command.selection & self.project.tests.keys())
        return Counter(name for test in tests for name in self.project.reads(test.parents))

    def note_write(self, node_id: str, figures: Mapping[str, Any], advice: Sequence[str]) -> None:
        for relation in self.project.relations([node_id]):
            self._metrics.add_write(relation, self.command.number, figures, advice)

    def hooks_succeeded(self, status: CommandStatus) -> bool:
        return status == "succeeded" or (status == "failed" and self.command.name != "run-operation")

    def runs_owed_tests(self, outcome: Outcome) -> bool:
        is_test = self.command.name in ("build", "test") and not self.request.partial
        return is_test and has_tested(outcome.record, self.project)

    def run_owed(self, outcome: Outcome, ask: Ask, views: ViewCheck, tester: Tester) -> Ask:
        """In two rounds, since a test that has run here becomes required on what was built from its source before."""
        lines: list[str] = []
        tried: set[tuple[str, str]] = set()
        for _ in range(2):
            wanted = owed(outcome.verdict, passing=ask.passing)
            if wanted := [each for each in wanted if (each.test.id, digest(each.versions)) not in tried]:
                tests = OwedTests(self.workspace, outcome, self.tests, tester, self._progress)
                lines += tests.run(wanted)
                self.errors += tests.errors
                tried |= {(each.test.id, digest(each.versions)) for each in wanted}
                ran = {each.test.id for each in wanted}
                ask = replace(ask, compiled={key: each for key, each in ask.compiled.items() if key not in ran})
                outcome = assess(self.workspace, self.project, ask, views)
        if lines:
            self.notes.append("\n".join([f"The gate also ran {count(len(lines), 'test')}:", *lines]))
        return ask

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
        "tests": running.tests.history,
        "flags": list(running.request.flags),
        "states": states_of(outcome, running.reusing.methods),
        "next": [] if outcome.released else next_steps(outcome, lake.settings),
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
