"""`dbt-wap status`."""

from typing import Any

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, Target, with_target
from dbt.wap.commands.status import current_branch, describe, look_at, reminder
from dbt.wap.core.words import aligned
from dbt.wap.gate.advice import next_steps
from dbt.wap.gate.explain import headline, reasons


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
            others = " Earlier branches: dbt-wap branches" if lake.branches.listed() else ""
            click.echo(f"Nothing is staged.{others}")
        return
    outcome = look_at(lake, found)
    document = describe(lake, outcome)
    if as_json:
        print_json(document)
        return
    words = {"ready": "ready to publish", "empty": "nothing is staged"}.get(document["state"]) or headline(outcome)
    click.echo(f"Branch {found.name} (publish: {found.entry.publish}): {words}.")
    if document["relations"]:
        click.echo()
        print_table(["relation", "type", "change", "tests passed", "blocked"], map(_cells, document["relations"]))
    shown = [
        each for each in reasons(outcome) if each.kind != "spoiled" or each.subject not in outcome.changes.relations
    ]
    lines = [f"  {reason.subject}: {reason.text}" for reason in shown]
    lines += ["  {test}: waived by {actor}: {reason}".format(**each) for each in document["waivers"]]
    lines += [f"  held until the publish: {call.splitlines()[-1].strip()}" for call in outcome.held_calls]
    for block in (lines, [*aligned(next_steps(outcome, lake.settings)), *reminder(lake, outcome)]):
        if block:
            click.echo("\n" + "\n".join(block))


def _cells(relation: dict[str, Any]) -> list[object]:
    passed = f"{relation['tests_passed']} of {relation['tests_required']}"
    return [relation["name"], relation["type"], relation["change"], passed, relation["spoiled"] or ""]
