"""The record as rows of the state database. These names are stored, whatever the classes call their fields."""

from collections.abc import Mapping
from typing import Any

from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command, Mark, Step, TestResult, Version, Write
from dbt.wap.core.project import DataTest

Row = Mapping[Any, Any]


def command_row(command: Command, author: Origin) -> dict[str, Any]:
    facts = {"name": command.name, "status": command.status, "selection": sorted(command.selection)}
    flags = {"signature": command.signature, "narrows": command.narrows, "wrote": command.wrote, "ran": command.ran}
    who = {"actor": author.actor, "invocation_id": author.invocation_id or "", "git_commit": author.git_commit}
    return {**facts, **flags, **who}


def command_from(row: Row) -> Command:
    flags = row["signature"], row["narrows"], row["wrote"], row["ran"]
    return Command(row["number"], row["name"], row["status"], frozenset(row["selection"]), *flags)


def step_row(step: Step) -> dict[str, Any]:
    facts = {
        "number": step.number,
        "command": step.command,
        "kind": step.kind,
        "name": step.name,
        "status": step.status,
    }
    return {**facts, "relation": step.relation, "inputs": step.inputs, "sampled": step.sampled, "taken": step.taken}


def step_from(row: Row) -> Step:
    facts = row["relation"], row["inputs"], row["sampled"], row["taken"], row["number"]
    return Step(row["command"], row["kind"], row["name"], row["status"], *facts)


def write_row(write: Write) -> dict[str, Any]:
    facts = {"step": write.step, "relation": write.relation, "version": write.version, "published": write.published}
    reads = sorted(write.reads)
    return {**facts, "reads": {"at_least": reads, "not_steps": sorted(write.out_of_reach)} if write.is_blind else reads}


def write_from(row: Row) -> Write:
    is_blind = isinstance(row["reads"], dict)
    reads = frozenset((name, Version(*each)) for name, each in (row["reads"]["at_least"] if is_blind else row["reads"]))
    gone = frozenset(row["reads"]["not_steps"] if is_blind else ())
    return Write(row["step"], row["relation"], Version(*row["version"]), reads, row["published"], is_blind, gone)


def result_row(result: TestResult) -> dict[str, Any]:
    asked = {"asked": sorted(result.asked)} if result.asked else {}
    test = {"test_id": result.test.id, "test": result.test.to_json() | asked, "compiled": result.compiled}
    found = {"status": result.status, "failures": result.failures, "waiver": result.waiver, "measure": result.measure}
    scope = {"reads": result.reads, "rejects": sorted(result.rejects), "siblings": sorted(result.siblings)}
    return {**test, **found, **scope, "command": result.command}


def result_from(row: Row) -> TestResult:
    reads = {name: Version(*each) for name, each in row["reads"].items()}
    found = DataTest.from_json(row["test"]), row["compiled"], row["status"], row["failures"], reads, row["command"]
    scope, asked = (frozenset(row["rejects"]), frozenset(row["siblings"])), frozenset(row["test"].get("asked", ()))
    return TestResult(*found, *scope, row["id"], row["waiver"], row["measure"], asked)


def mark_row(mark: Mark) -> dict[str, Any]:
    return {"relation": mark.relation, "kind": mark.kind, "command": mark.command, "detail": mark.detail}


def mark_from(row: Row) -> Mark:
    return Mark(row["relation"], row["kind"], row["command"], row["detail"])
