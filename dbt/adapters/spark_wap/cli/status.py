"""`dbt-wap status`."""

from dataclasses import asdict
from typing import Any

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, Target, with_target
from dbt.wap.branch import Branch
from dbt.wap.diff.summary import kind_of, verb_of
from dbt.wap.errors import WapError
from dbt.wap.explain import aligned, headline, next_steps, reasons
from dbt.wap.gate import Ask, has_passed, latest_result, required_tests
from dbt.wap.lake import Lake
from dbt.wap.outcome import Outcome
from dbt.wap.publish import inspect, with_conflicts


def current_branch(lake: Lake, name: str | None) -> Branch | None:
    """The one named, or else the profile's, or else the last command's, or else the staging branch."""
    if name := name or lake.settings.branch:
        return lake.branch(name)
    last = lake.register.last_used()
    return Branch(lake, last) if last and last.status == "open" else lake.find_branch(lake.settings.staging_branch)


def required_branch(lake: Lake, name: str | None) -> Branch:
    if (found := current_branch(lake, name)) is None:
        raise WapError(f"Nothing is staged. List the branches: dbt-wap branches{lake.settings.flags}")
    return found


def look_at(branch: Branch) -> Outcome:
    """Judged by the project as its last command saw it, with no parse and no Spark."""
    branch.recover()
    return with_conflicts(branch.lake, inspect(branch, branch.project(), Ask(), views=None))


def describe(lake: Lake, outcome: Outcome) -> dict[str, Any]:
    return {
        "branch": outcome.branch.name,
        "kind": outcome.branch.kind,
        "publish": outcome.branch.publish,
        "state": outcome.state,
        "relations": [_relation(lake, outcome, name) for name in outcome.changes.relations],
        "reasons": [asdict(reason) for reason in reasons(outcome)],
        "held_calls": list(outcome.held_calls),
        "waivers": _waivers(outcome),
        "next": [{"step": step, "command": text} for step, text in next_steps(outcome, lake.settings)],
    }


def _waivers(outcome: Outcome) -> list[dict[str, str]]:
    results = ((test, latest_result(outcome.record, outcome.project, test)) for test in outcome.verdict.passed)
    return [
        {"test": test.name, "actor": result.waiver["actor"], "reason": result.waiver["reason"]}
        for test, result in results
        if result and result.waiver
    ]


def _relation(lake: Lake, outcome: Outcome, name: str) -> dict[str, Any]:
    change, record, project = outcome.changes.relations[name], outcome.record, outcome.project
    metadata = change.after and lake.storage.metadata(change.after.location)
    tests = required_tests(record, project, name)
    spoil = outcome.verdict.spoiled.get(name)
    return {
        "name": name,
        "type": kind_of(change),
        "change": verb_of(change.before, change.after),
        "snapshot_id": str(metadata.snapshot_id) if metadata and metadata.snapshot_id else None,
        "tests_required": len(tests),
        "tests_passed": sum(has_passed(record, project, test) for test in tests),
        "spoiled": spoil and str(spoil),
    }


@click.command()
@click.argument("branch", required=False, shell_complete=BRANCH_NAMES)
@json_option
@with_target
def status(target: Target, branch: str | None, as_json: bool) -> None:
    """Show what is staged on BRANCH, and what holds the gate.

    Without BRANCH, this is the branch of the target's last command. `staging` is the staging branch.

    \b
      dbt-wap status
      dbt-wap status pr-42 --json
    """
    lake = target.lake
    found = current_branch(lake, branch)
    for each in lake.publications.pending():
        progress(f"Publication {each.number} is unfinished. Finish it: dbt-wap publish{lake.settings.flags}")
    if found is None:
        if as_json:
            lists = ("relations", "reasons", "held_calls", "waivers", "next")
            print_json({"branch": None, "state": "empty", **{key: [] for key in lists}})
        else:
            others = " Earlier branches: dbt-wap branches" if lake.branches() else ""
            click.echo(f"Nothing is staged.{others}")
        return
    outcome = look_at(found)
    document = describe(lake, outcome)
    if as_json:
        print_json(document)
        return
    words = {"ready": "ready to publish", "empty": "nothing is staged"}.get(document["state"]) or headline(outcome)
    click.echo(f"Branch {found.name} (publish: {found.entry.publish}): {words}.")
    if document["relations"]:
        click.echo()
        print_table(
            ["relation", "type", "change", "tests passed", "spoiled"],
            (
                [
                    each["name"],
                    each["type"],
                    each["change"],
                    f"{each['tests_passed']} of {each['tests_required']}",
                    each["spoiled"] or "",
                ]
                for each in document["relations"]
            ),
        )
    shown = [
        each for each in reasons(outcome) if each.kind != "spoiled" or each.subject not in outcome.changes.relations
    ]
    lines = [f"  {reason.subject}: {reason.text}" for reason in shown]
    lines += ["  {test}: waived by {actor}: {reason}".format(**each) for each in document["waivers"]]
    lines += [f"  held until the publish: {call.splitlines()[-1].strip()}" for call in outcome.held_calls]
    for block in (lines, aligned(next_steps(outcome, lake.settings))):
        if block:
            click.echo("\n" + "\n".join(block))
