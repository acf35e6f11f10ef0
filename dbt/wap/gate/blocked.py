"""Which staged relations must not be published or added to, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dbt.wap.core.evidence import UNVERSIONED, Build, Command, Record, TestResult
from dbt.wap.core.project import DataTest, Project

Cause = Literal["rejected", "pending", "removed", "conflict", "partial", "stale", "untested", "derived"]

_CAUSES = {
    "rejected": "rejected by {}",
    "pending": "selected by a command that did not finish building it",
    "removed": "its node {} is no longer in the project",
    "conflict": "someone else changed it on main",
    "partial": "built with --empty or --sample",
    "stale": "built from a version of {} that has been let go",
    "untested": "left untested while its tested neighbours were rebuilt",
    "derived": "built from {}, which cannot be published",
}


@dataclass(frozen=True)
class Spoil:
    cause: Cause
    detail: str = ""  # The test that rejected it, or the relation that it was built from.

    def __str__(self) -> str:
        return _CAUSES[self.cause].format(self.detail)


def spoiled(record: Record, project: Project) -> dict[str, Spoil]:
    """Includes relations that were left pending before anything was written to them."""
    found: dict[str, Spoil] = {}
    for relation, spoil in (
        *_marked(record, project),
        *_rejected(record, project),
        *_removed(record, project),
    ):
        found.setdefault(relation, spoil)
    builds = {relation: build for relation, build in record.builds.items() if relation in record.staged}
    dependents: dict[str, list[str]] = {}
    for relation, build in builds.items():
        for origin in build.staged_inputs:
            dependents.setdefault(origin, []).append(relation)
    for relation in record.staged.keys() & project.partners.keys():
        dependents.setdefault(project.partners[relation], []).append(relation)
    waiting = sorted(found)
    while waiting:
        origin = waiting.pop()
        for relation in dependents.get(origin, ()):
            if relation not in found:
                found[relation] = Spoil("derived", origin)
                waiting.append(relation)
    return found


def _marked(record: Record, project: Project) -> Iterator[tuple[str, Spoil]]:
    for mark in record.marks:
        if mark.kind == "pending":
            can_be_finished = mark.relation in project.builders or mark.relation in record.staged
            if mark.command not in record.live and can_be_finished:
                yield mark.relation, Spoil("pending")
        elif mark.kind != "aside" and mark.kind != "aside_reported" and mark.relation in record.staged:
            yield mark.relation, Spoil(mark.kind, mark.detail)


def _removed(record: Record, project: Project) -> Iterator[tuple[str, Spoil]]:
    for relation, build in record.builds.items():
        if relation in record.staged and build.node_id is not None and relation not in project.builders:
            yield relation, Spoil("removed", build.node_id)


def _rejected(record: Record, project: Project) -> Iterator[tuple[str, Spoil]]:
    for test_id, results in record.results_by_test.items():
        test = project.tests.get(test_id)
        # A test that could not run says nothing about the rows.
        verdicts = [result for result in results if result.status != "error"]
        if test is None or not any(result.status == "fail" for result in verdicts):
            continue
        for relation in verdicts[0].reads if verdicts[0].status == "fail" else ():
            if _still_holds_what_failed(record, relation, verdicts[0]):
                yield relation, Spoil("rejected", test.name)
        for relation, build in record.builds.items():
            if relation in record.staged and _built_from_rejected(build, test, verdicts, project):
                yield relation, Spoil("derived", f"rows that {test.name} rejected")


def _still_holds_what_failed(record: Record, relation: str, failure: TestResult) -> bool:
    staged = record.staged.get(relation)
    if staged is None:
        return False
    read = failure.reads[relation]
    since = record.builds[relation].since if relation in record.builds else 0
    return staged.is_at(read) or (read != staged.base and failure.command >= since)


def _built_from_rejected(build: Build, test: DataTest, verdicts: Sequence[TestResult], project: Project) -> bool:
    """Mending or refreshing an input does not mend what was built from it before."""
    read = dict(build.staged_inputs)
    for node_id in test.parents:
        source = project.nodes.get(node_id)
        if source is None or source.kind != "source" or node_id not in build.inputs:
            continue
        if source.relation is not None and build.inputs[node_id] != UNVERSIONED:
            read[source.relation] = build.inputs[node_id]
        elif verdicts[0].status == "fail" and verdicts[0].command >= build.since:
            return True
    for relation, version in read.items():
        verdict = next((each for each in verdicts if each.reads.get(relation) == version), None)
        if verdict is not None and verdict.status == "fail":
            return True
    return False


def unfinished(record: Record) -> list[Command]:
    """Commands that were interrupted or had a hook fail, and that no later command has done again."""
    broken: list[Command] = []
    for command in record.commands:
        if command.status == "succeeded" and command.ran:
            broken = [earlier for earlier in broken if not redoes(command, earlier)]
        elif command.name == "run-operation":
            # A macro has no nodes to leave pending, so any failure after its first write leaves it half done.
            if command.wrote and command.status not in ("live", "succeeded"):
                broken.append(command)
        elif command.status in ("hook_failed", "interrupted"):
            broken.append(command)
    return broken


def redoes(later: Command, earlier: Command) -> bool:
    """Whether `later` runs the same hooks or macro. Nodes left undone are tracked as pending."""
    if "run-operation" in (later.name, earlier.name):
        return later.signature == earlier.signature
    return later.name in (earlier.name, "build")
