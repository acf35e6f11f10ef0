"""Puts the gate's answer into words: what happened, whether main changed, and what to type next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dbt.wap.core.project import Node
from dbt.wap.core.settings import Settings
from dbt.wap.core.words import aligned, count
from dbt.wap.gate.decide import latest_result
from dbt.wap.gate.outcome import Outcome

_MOST_LINES = 12
_MOST_NAMES = 8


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
        who = "maintenance (compaction) rewrote its files" if name in outcome.maintained else "someone else changed it"
        yield Reason("conflict", name, f"{who} on main after this branch took its version")
    for test, result in verdict.failed:
        yield Reason("failed", test.name, result.measure["note"] if result.measure else count(result.failures, "row"))
    for name in outcome.errors:
        yield Reason("error", name, "ended in an error, which dbt's log has")
    for command in verdict.unfinished:
        fate = {"hook_failed": "had a hook fail", "failed": "failed after it had written"}
        yield Reason("unfinished", f"dbt {command.name}", fate.get(command.status, "was interrupted"))
    for name, problem in verdict.broken_views.items():
        yield Reason("view", name, f"this view was not rebuilt, and {problem}")
    for name, spoil in sorted(verdict.spoiled.items()):
        yield Reason("spoiled", name, str(spoil))
    for command in verdict.running:
        yield Reason("running", f"dbt {command.name}", "is still running on this branch")
    failed = {test.id for test, _ in verdict.failed}
    for test in verdict.awaited:
        if test.id not in failed:
            yield Reason("awaited", test.name, "has not passed on the staged version")


def headline(outcome: Outcome) -> str:
    """Why the gate is shut, in a few words."""
    verdict = outcome.verdict
    if outcome.conflicts:
        return f"conflict on {_some(outcome.conflicts, ', ')}"
    if verdict.failed:
        errors = f", and {count(len(outcome.errors), 'error')}" if outcome.errors else ""
        return f"{count(len(verdict.failed), 'test')} failed{errors}"
    if verdict.command_failed:
        return "the command failed"
    if verdict.unfinished:
        return f"an earlier `dbt {verdict.unfinished[0].name}` did not finish"
    if verdict.broken_views:
        return f"it would break {count(len(verdict.broken_views), 'view')}"
    if verdict.spoiled:
        return f"spoiled work in {count(len(verdict.spoiled), 'relation')}"
    if verdict.running:
        return "another command is running on the branch"
    return f"{count(len(verdict.awaited), 'test')} awaited"


def next_steps(outcome: Outcome, settings: Settings) -> list[tuple[str, str]]:
    """Labelled commands that lead from here to a publish."""
    verdict, branch, flags = outcome.verdict, outcome.branch, settings.flags
    usual = branch.name == settings.staging_branch and not settings.branch
    on_branch = "" if usual else f"DBT_WAP_BRANCH={branch.name} "
    steps = []
    for test, _ in verdict.failed[:1]:
        steps.append(("Look", f"dbt-wap failures {test.name} --branch {branch.name}{flags}"))
    if verdict.is_open and not outcome.conflicts:
        return [("Publish", f"dbt-wap publish {branch.name}{flags}")] if outcome.changes or outcome.held_calls else []
    if not verdict.rejects and not outcome.conflicts:
        if verdict.running:
            return [("Then", f"dbt-wap status {branch.name}{flags}")]
        names = [test.name for test in verdict.awaited]
        return [("Test", f"{on_branch}dbt test{_select(names)}{flags}")]

    if _may_be_mended(outcome):  # To rebuild would start from main, and lose the repair.
        return [("Test", f"{on_branch}dbt test{flags}   (what was rejected has changed since)")]
    pending_only = all(spoil.cause in ("pending", "derived") for spoil in verdict.spoiled.values())
    retries = verdict.command_failed or (branch.kind == "build" and verdict.spoiled and not outcome.conflicts)
    if retries and pending_only and not verdict.failed and not verdict.unfinished:
        return [*steps, ("Retry", f"dbt retry{flags}{'   (once the cause is mended)' * verdict.command_failed}")]
    names = [*outcome.conflicts, *verdict.spoiled, *verdict.broken_views]
    nodes = [outcome.project.builders.get(name) for name in names]
    if branch.kind == "build":
        if verdict.broken_views:
            steps.append(("Mend", f"{on_branch}dbt build{_select(_selectors(nodes))}{flags}"))
        else:
            steps.append(
                ("Mend", f"dbt build{flags}   (as before, once the cause is mended: it starts again from main)")
            )
    elif nodes or verdict.unfinished:
        known = [node for node in nodes if node is not None]
        commands = [
            f"{on_branch}dbt {verb}{_select(_selectors(node for node in known if node.verb == verb))}{flags}"
            for verb in ("seed", "snapshot", "run")
            if any(node.verb == verb for node in known)
        ]
        again = {command.name for command in verdict.unfinished} - {node.verb for node in known} - {"test"}
        commands += [f"{on_branch}dbt {name}{' MACRO' * (name == 'run-operation')}{flags}" for name in sorted(again)]
        if all(name in outcome.project.builders or _is_refilled(outcome, name) for name in names):
            steps.append(("Mend", " && ".join([*commands, f"{on_branch}dbt test{flags}"])))
        steps.append(("Give up", f"dbt-wap branch drop {branch.name}{flags}"))
    if verdict.command_failed and verdict.failed:
        steps.append(("Retry", f"dbt retry{flags}   (if the test was wrong: it rebuilds nothing that was built)"))
    return steps


def _may_be_mended(outcome: Outcome) -> bool:
    verdict = outcome.verdict
    causes = {spoil.cause for spoil in verdict.spoiled.values()}
    others = verdict.failed or verdict.command_failed or verdict.unfinished or verdict.broken_views or outcome.conflicts
    return "rejected" in causes and causes <= {"rejected", "derived"} and not others


def _is_refilled(outcome: Outcome, name: str) -> bool:
    """Whether rebuilding nodes would restart this table, which no node builds."""
    build = outcome.record.builds.get(name)
    return any(test.stores == name for test in outcome.project.tests.values()) or bool(
        build and build.node_id is None and build.staged_inputs.keys() <= outcome.verdict.spoiled.keys()
    )


def _selectors(nodes: Iterable[Node | None]) -> list[str]:
    return sorted({node.selector for node in nodes if node is not None})


def _select(names: Sequence[str]) -> str:
    return f" --select {' '.join(names)}" if 0 < len(names) <= _MOST_NAMES else ""


def _some(names: Sequence[str], separator: str) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return separator.join(names[:_MOST_NAMES]) + more


def summary(outcome: Outcome, settings: Settings, *, rehearsal: bool = False) -> str:
    """The closing lines of a command."""
    verdict, name = outcome.verdict, outcome.branch.name
    staged = sorted(outcome.changes.relations)
    if outcome.publication is not None or (rehearsal and outcome.changes and outcome.may_publish):
        return _published(outcome)
    if verdict.is_open and not outcome.changes and (outcome.released or not outcome.held_calls):
        return "Nothing to publish: nothing is staged. Main is unchanged."
    if not staged and verdict.failed and not verdict.spoiled:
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
        return "\n".join([f"{head}: {_some(list(changes.relations), ', ')}.", "Held back:", *lines])
    results = [latest_result(outcome.record, outcome.project, test) for test in passed]
    waived = sum(result is not None and result.waiver is not None for result in results)
    tests = f"{count(len(passed) - waived, 'required test')} passed" if passed else "no test was required"
    return f"{head}: {tests}{f', {waived} waived' if waived else ''}."
