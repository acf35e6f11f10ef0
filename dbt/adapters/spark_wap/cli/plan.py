"""`dbt-wap plan`."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import Any

import click
from dbt_common.exceptions import DbtBaseException

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress, working
from dbt.adapters.spark_wap.cli.selection import with_selection
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.adapters.spark_wap.dbt_internals.data_tests import as_test_command, compile_node
from dbt.adapters.spark_wap.dbt_internals.projects import select_nodes
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.project.definitions import Compiled, Definitions, choice_of, refresh_of
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.wap.commands.plan import plan as forecast
from dbt.wap.core.receipts import Why
from dbt.wap.core.words import count, some
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.reuse.donors import donors_of
from dbt.wap.reuse.work import Decision, Work

_VERBS = {"reused": "reuse", "promoted": "promote", "refreshed": "refresh", "built": "build", "refused": "fail"}


@click.command()
@with_selection
@json_option
@with_target
def plan(target: Target, selection: list[str], as_json: bool) -> None:
    """Say what `dbt build` would reuse, refresh and build, and why.

    It writes nothing and runs no hook. What reads a relation that is to be built is listed as built or refreshed.
    The build may still reuse it, as when an incremental model finds no new row, or find a refresh too dear.

    \b
      dbt-wap plan --select orders+
      DBT_WAP_REUSE_FROM=pr-7 dbt-wap plan
    """
    lake = target.lake
    with working("Reading the project"):
        manifest, _ = target.parse()
        selected, adapter = select_nodes(manifest, [*target.dbt_flags, *selection])
    nodes = {**manifest.nodes, **manifest.unit_tests}
    lake.settings = replace(lake.settings, logs=elementary.logs_in(manifest))
    branch = lake.branches.find(lake.settings.branch) if lake.settings.branch else None
    with closing(SparkWorkspace(lake, branch, progress, writable=False)) as workspace, working("Comparing"):
        project = project_of(manifest, adapter.config, workspace.spellings)
        definitions = Definitions(manifest, adapter.config, workspace, project, workspace.sessions.shared)

        def describe(node_id: str) -> Work:
            choice_of(node := nodes[node_id])
            try:
                with adapter.connection_named(node_id):
                    return definitions.work(node, _compiled(adapter, manifest, node), full_refresh=False)
            except DbtBaseException as error:
                return Work(node_id, bar=Why("unreadable", f"it does not compile here: {' '.join(str(error).split())}"))

        refreshing = {
            each for each in selected if each in manifest.nodes and refresh_of(manifest.nodes[each]) != "full"
        }
        with adapter.tester(workspace, project), as_test_command("build"):
            decisions = forecast(workspace, project, selected, describe, refreshing)
    if as_json:
        named = ({"id": key, "name": nodes[key].name, "type": str(nodes[key].resource_type)} for key in decisions)
        print_json([{**facts, **each.to_json()} for facts, each in zip(named, decisions.values(), strict=True)])
    elif decisions:
        rows = [(nodes[key].name, nodes[key].resource_type, *_words(key, each)) for key, each in decisions.items()]
        print_table(["node", "type", "would", "because"], rows)
        totals = Counter(each[2] for each in rows)
        shares = ", ".join(f"{verb} {totals[verb]}" for verb in (*_VERBS.values(), "run") if totals[verb])
        click.echo(f"Of {count(len(rows), 'node')}, a build would {shares}.")
        if any("on-run-start" in each.tags for each in manifest.nodes.values()):
            click.echo("`on-run-start` was not run. If it changes a setting or an input, more will be built.")
        if lake.settings.reuse_from and not donors_of(lake, branch):
            click.echo(f"`reuse_from` ({some(lake.settings.reuse_from)}) matches no open branch.")
    else:
        click.echo("Nothing is selected.")


def _compiled(adapter: Any, manifest: Any, node: Any) -> Compiled:
    describe = adapter.wap.reuse.describe
    found: Compiled
    if node.resource_type == "seed":
        found = describe("", adapter.wap.load_seed().contents)
    else:
        done = compile_node(adapter, manifest, node)
        expected = [done.config.expected_rows, done.config.expected_sql] if node.resource_type == "unit_test" else None
        found = describe(done.compiled_code, expected)
    return found


def _words(node_id: str, decision: Decision) -> tuple[str, str]:
    is_run = decision.method == "built" and node_id.startswith(("test.", "unit_test."))
    because = f"{decision.donor.name} has it" if decision.donor and decision.is_spared else decision.why.text
    return "run" if is_run else _VERBS[decision.method], because
