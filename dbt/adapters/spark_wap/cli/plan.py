"""`dbt-wap plan`."""

from collections import Counter

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress, working
from dbt.adapters.spark_wap.cli.parsed import Parsed
from dbt.adapters.spark_wap.cli.selection import with_selection
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.core.words import count, some
from dbt.wap.lake.at_versions import reading
from dbt.wap.reuse.donors import donors_of
from dbt.wap.reuse.work import Decision

_VERBS = {"reused": "reuse", "promoted": "promote", "refreshed": "refresh", "built": "build", "refused": "fail"}


@click.command()
@with_selection
@json_option
@with_target
def plan(target: Target, selection: list[str], as_json: bool) -> None:
    """Say what `dbt build` would reuse, refresh and build, and why.

    It writes nothing and runs no hook. What reads a relation that is to be built is listed as built or refreshed.
    The build may still reuse it, as when an incremental model finds no new row, or find a refresh too costly.

    \b
      dbt-wap plan --select orders+
      DBT_WAP_REUSE_FROM=pr-7 dbt-wap plan
    """
    lake, parsed = target.lake, Parsed(target, selection)
    nodes = parsed.nodes
    branch = lake.branches.find(lake.settings.branch) if lake.settings.branch else None
    with reading(lake, branch, progress) as workspace, working("Comparing"):
        decisions = parsed.plan(workspace)
    if as_json:
        named = ({"id": key, "name": nodes[key].name, "type": str(nodes[key].resource_type)} for key in decisions)
        print_json([{**facts, **each.to_json()} for facts, each in zip(named, decisions.values(), strict=True)])
    elif decisions:
        rows = [(nodes[key].name, nodes[key].resource_type, *_words(key, each)) for key, each in decisions.items()]
        print_table(["node", "type", "would", "because"], rows)
        totals = Counter(each[2] for each in rows)
        shares = ", ".join(f"{verb} {totals[verb]}" for verb in (*_VERBS.values(), "run") if totals[verb])
        click.echo(f"Of {count(len(rows), 'node')}, a build would {shares}.")
        if any("on-run-start" in each.tags for each in parsed.manifest.nodes.values()):
            click.echo("`on-run-start` was not run. If it changes a setting or an input, more will be built.")
        if lake.settings.reuse_from and not donors_of(lake, branch):
            click.echo(f"`reuse_from` ({some(lake.settings.reuse_from)}) matches no open branch.")
    else:
        click.echo("Nothing is selected.")


def _words(node_id: str, decision: Decision) -> tuple[str, str]:
    is_run = decision.method == "built" and node_id.startswith(("test.", "unit_test."))
    because = f"{decision.donor.name} has it" if decision.donor and decision.is_spared else decision.why.text
    return "run" if is_run else _VERBS[decision.method], because
