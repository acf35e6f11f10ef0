"""What is staged on a branch, and what holds its gate."""

from typing import Any

from dbt.wap.audit.assess import assess
from dbt.wap.core.errors import WapError
from dbt.wap.gate.advice import next_steps
from dbt.wap.gate.decide import Ask
from dbt.wap.gate.explain import reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.workspace import Workspace
from dbt.wap.monitor.diff.summary import kind_of, verb_of
from dbt.wap.publish.conflicts import with_conflicts

_IN_JSON = {"Fix": "Mend"}  # Programs know the step by this name.


def current_branch(lake: Lake, name: str | None) -> Branch | None:
    """The one named, or else the profile's, or else the last command's, or else the staging branch."""
    if name := name or lake.settings.branch:
        return lake.branches.get(name)
    last = lake.register.last_used()
    return (
        lake.branches.at(last) if last and last.status == "open" else lake.branches.find(lake.settings.staging_branch)
    )


def required_branch(lake: Lake, name: str | None) -> Branch:
    if (found := current_branch(lake, name)) is None:
        raise WapError(f"Nothing is staged. List the branches: dbt-wap branches{lake.settings.flags}")
    return found


def look_at(lake: Lake, branch: Branch) -> Outcome:
    """Judged by the project as its last command saw it, with no parse and no Spark."""
    lake.branches.recover(branch)
    outcome = assess(Workspace(lake, branch), lake.projects.of_branch(branch.entry), Ask(), views=None)
    is_publishing = any(each.branch_id == branch.entry.id for each in lake.publications.pending())
    return outcome if is_publishing else with_conflicts(lake, outcome)  # Main may have a part of its own work.


def reminder(lake: Lake, outcome: Outcome) -> list[str]:
    """Names the flags of the last command and of the last that wrote. Their values stay out, as alerts carry this."""
    commands = [each for each in outcome.record.commands if each.signature]
    numbers = {each.number for each in (*[each for each in commands if each.writes][-1:], *commands[-1:])}
    flags = lake.branches.at(outcome.branch).ledger.flags_of(numbers)
    labels = {label for label, _ in next_steps(outcome, lake.settings)} if flags else set()
    builds, lines = not labels.isdisjoint(["Fix", "Give up"]), []
    if "--vars" in flags and (builds or "Test" in labels):
        lines.append("Give dbt the same --vars again.")
    if builds and (others := [each for each in flags if each != "--vars"]):  # `dbt test` does not know those.
        lines.append(f"Give each run that you repeat the same {', '.join(others)} again.")
    return lines


def describe(lake: Lake, outcome: Outcome) -> dict[str, Any]:
    return {
        "branch": outcome.branch.name,
        "kind": outcome.branch.kind,
        "publish": outcome.branch.publish,
        "state": outcome.state,
        "relations": [_relation(lake, outcome, name) for name in outcome.changes.relations],
        "reasons": [reason.to_json() for reason in reasons(outcome)],
        "held_calls": list(outcome.held_calls),
        "waivers": _waivers(outcome),
        "next": [
            {"step": _IN_JSON.get(step, step), "command": text} for step, text in next_steps(outcome, lake.settings)
        ],
    }


def _waivers(outcome: Outcome) -> list[dict[str, str]]:
    waived = ((each.test.name, each.waiver) for each in outcome.verdict.passed if each.waiver)
    return [{"test": name, "actor": waiver["actor"], "reason": waiver["reason"]} for name, waiver in waived]


def _relation(lake: Lake, outcome: Outcome, name: str) -> dict[str, Any]:
    change, fault = outcome.changes.relations[name], outcome.verdict.blocked.get(name)
    metadata = (
        lake.storage.metadata(change.after.location)
        if change.after and lake.storage.exists(change.after.location)
        else None
    )
    required = outcome.verdict.holding.get(name, ())
    tests = {each.test.id for each in required}
    return {
        "name": name,
        "type": kind_of(change),
        "change": verb_of(change.before, change.after),
        "snapshot_id": str(metadata.snapshot_id) if metadata and metadata.snapshot_id else None,
        "tests_required": len(tests),
        "tests_passed": len(tests - {each.test.id for each in required if not each.is_met}),
        "spoiled": fault and fault.words(name),
    }
