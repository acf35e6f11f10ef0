"""Puts the gate's answer into words: what happened, whether main changed, and what to type next."""

from collections.abc import Iterator
from dataclasses import dataclass

from dbt.wap.core.graph import reachable
from dbt.wap.core.settings import Settings
from dbt.wap.core.words import aligned, count, some
from dbt.wap.gate.advice import next_steps
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.ties import Ties

_MOST_LINES = 12


@dataclass(frozen=True)
class Reason:
    kind: str
    subject: str
    text: str

    def to_json(self) -> dict[str, str]:
        return {"kind": self.kind, "subject": self.subject, "text": self.text}


def reasons(outcome: Outcome) -> Iterator[Reason]:
    """Everything that holds the gate shut, the most telling first."""
    verdict = outcome.verdict
    for name in outcome.conflicts:
        who = (
            "maintenance (compaction) rewrote its files"
            if name in outcome.maintained
            else "another run or program changed it"
        )
        yield Reason("conflict", name, f"{who} on main after this branch took its version")
    unanswered = {each.test.id for each in verdict.required if each.result is None and each.reader is None}
    for result in verdict.failed:
        found = result.measure["note"] if result.measure else count(result.failures, "row")
        if result.test.id in unanswered:
            found += " (what it reads has changed since, and was not tested again)"
        elif replaced := outcome.record.replaced(result):
            nodes = outcome.project.nodes  # An ephemeral model is known by its id.
            found += f", in the earlier {some([nodes[each].selector if each in nodes else each for each in replaced])}"
        if any(each.waiver for each in verdict.results.of(result.test)):
            found += " (its waiver was for another version)"
        yield Reason("failed", result.test.name, found)
    for name in outcome.errors:
        yield Reason("error", name, "ended in an error, whose cause is in this log")
    for command in verdict.unfinished:
        fate = {"hook_failed": "had a hook fail", "failed": "failed after it had written"}
        yield Reason("unfinished", f"dbt {command.name}", fate.get(command.status, "was interrupted"))
    for name, problem in verdict.broken_views.items():
        yield Reason("view", name, f"this view was not rebuilt, and {problem}")
    for name, fault in sorted(verdict.blocked.items()):
        yield Reason("spoiled", name, fault.words(name))
    for command in verdict.running:
        yield Reason("running", f"dbt {command.name}", "is still running on this branch")
    failed = {result.test.id for result in verdict.failed}
    for test in verdict.awaited:
        if test.id not in failed:
            yield Reason("awaited", test.name, "has not passed on the staged version")


def headline(outcome: Outcome) -> str:
    """Why the gate is shut, in a few words."""
    verdict = outcome.verdict
    if outcome.conflicts:
        return f"conflict on {some(outcome.conflicts)}"
    if verdict.failed:
        errors = f", and {count(len(outcome.errors), 'error')}" if outcome.errors else ""
        return f"{count(len(verdict.failed), 'test')} failed{errors}"
    if verdict.command_failed:
        return "the command failed"
    if verdict.unfinished:
        return f"an earlier `dbt {verdict.unfinished[0].name}` did not finish"
    if verdict.broken_views:
        return f"it would break {count(len(verdict.broken_views), 'view')}"
    if verdict.blocked:
        return f"{count(len(verdict.blocked), 'relation')} blocked"
    if verdict.running:
        return "another command is running on the branch"
    return f"{count(len(verdict.awaited), 'test')} awaited"


def summary(outcome: Outcome, settings: Settings, *, rehearsal: bool = False) -> str:
    """The closing lines of a command."""
    verdict, name = outcome.verdict, outcome.branch.name
    staged = sorted(outcome.changes.relations)
    if outcome.publication is not None or (rehearsal and outcome.changes and outcome.may_publish):
        return "\n".join([_published(outcome), *_unkept(outcome)])
    if verdict.is_open and not outcome.changes and (outcome.released or not outcome.held_calls):
        return "Nothing to publish: nothing is staged. Main is unchanged."
    if not staged and verdict.failed and not verdict.blocked:
        return "Nothing is staged, so the tests that failed read main's own data. Main is unchanged."
    if verdict.is_open and not outcome.conflicts:
        lines = [f"Ready, and not published: publishing is manual on branch {name}. Main is unchanged."]
    elif verdict.rejects or outcome.conflicts:
        lines = [f"Not published: {headline(outcome)}. Main is unchanged."]
    else:
        lines = [f"Staged, not published yet: {headline(outcome)}. Main is unchanged."]
    found = list(reasons(outcome))
    if outcome.held_back:
        found = [Reason("held", each, why) for each, why in outcome.held_back.items()]
    if verdict.rejects:  # Tests that were skipped, and all that follows from a failure, would bury the cause.
        found = [reason for reason in found if reason.kind != "awaited"]
    if verdict.command_failed and verdict.failed:
        found = [reason for reason in found if reason.kind != "spoiled"]
    lines += [f"  {reason.subject}: {reason.text}" for reason in found[:_MOST_LINES]]
    if len(found) > _MOST_LINES:
        lines.append(f"  and {len(found) - _MOST_LINES} more: dbt-wap status {name}{settings.flags}")
    steps = [("Branch", f"{name} ({count(len(staged), 'relation')} staged)"), *next_steps(outcome, settings)]
    return "\n".join(lines + aligned(steps))


def _published(outcome: Outcome) -> str:
    changes, passed = outcome.passing, outcome.verdict.passed
    what = count(len(changes.relations), "relation") if changes.relations else count(len(changes.schemas), "schema")
    verb = "Would publish" if outcome.publication is None else "Published"
    head = f"{verb} {what} to main from branch {outcome.branch.name}"
    if outcome.held_back:
        lines = [f"  {name}: {reason}" for name, reason in outcome.held_back.items()]
        return "\n".join([f"{head}: {some(list(changes.relations))}.", "Held back:", *lines])
    waived = sum(result.waiver is not None for result in passed)
    otherwise = "the tests downstream passed" if outcome.verdict.required else "no test was required"
    tests = f"{count(len(passed) - waived, 'required test')} passed" if passed else otherwise
    return f"{head}: {tests}{f', {waived} waived' if waived else ''}."


def _unkept(outcome: Outcome) -> Iterator[str]:
    """Rows that are gone from their source, and that main has only in a table which its next run may replace."""
    record, project = outcome.record, outcome.project
    if all(record.steps[each.step].relation == each.relation for each in record.writes):  # No hook has written.
        return
    ties, published = Ties(record, project), outcome.passing.relations.keys() & project.builders.keys()
    for name, number in {record.steps[each].relation or "": each for each in sorted(ties.used_up)}.items():
        keepers = project.keepers(name, for_good=True) - {name} if name in published else set()
        if keepers and (waiting := sorted(keepers - ties.relations(reachable([number], ties.readers)))):
            loader, sources = project.builders[name].selector, some(sorted(ties.used_up[number]))
            yield (
                f"Build {some([project.builders[each].selector for each in waiting])} before {loader} runs again: "
                f"a hook has used up {sources}, and those rows may now be in {loader} alone."
            )
