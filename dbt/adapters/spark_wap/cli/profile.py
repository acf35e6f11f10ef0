"""`dbt-wap profile`."""

import click
import yaml

from dbt.adapters.spark_wap.cli.names import relation_among
from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress, working
from dbt.adapters.spark_wap.cli.target import RELATION_NAMES, Target, branch_option, with_target
from dbt.wap.core.names import MAIN, split_name
from dbt.wap.core.project import Project
from dbt.wap.core.public import to_public
from dbt.wap.core.statements import Statement
from dbt.wap.lake.at_versions import reading
from dbt.wap.lake.on_demand import take_for_statement
from dbt.wap.monitor.profile import Profile, suggested_tests
from dbt.wap.monitor.profile import profile as profile_rows
from dbt.wap.monitor.tables import profile_blocks


@click.command()
@click.argument("relation", shell_complete=RELATION_NAMES)
@branch_option("the profile's, or else main")
@click.option("--suggest", is_flag=True, help="Print dbt YAML for tests that hold on these rows.")
@json_option
@with_target
def profile(target: Target, relation: str, branch: str | None, suggest: bool, as_json: bool) -> None:
    """Describe RELATION: completeness, distinct values, ranges, quantiles, correlations and mutual information.

    \b
      dbt-wap profile analytics.sales
      dbt-wap profile sales --suggest
    """
    lake = target.lake
    named = branch or lake.settings.branch or MAIN
    with reading(lake, None if named == MAIN else lake.branches.get(named), progress) as workspace:
        name = relation_among(lake, relation, workspace.outline().relations.keys(), f"the relations on {named}")
        source = workspace.sql_name(name)
        take_for_statement(workspace, Statement(source))
        with working(f"Profiling {name}"):
            found = profile_rows(workspace.sessions.shared(), source)
    if suggest:
        document = _suggestions(lake.projects.of_target(), name, found)
        if as_json:
            print_json(document)
        else:
            click.echo(yaml.safe_dump(document, sort_keys=False, allow_unicode=True), nl=False)
    elif as_json:
        print_json({"relation": name, **to_public(found)})
    else:
        for block in profile_blocks(name, found, with_values=True):
            click.echo(f"{block.caption}\n")
            print_table(block.headers, block.rows)
            click.echo()


def _suggestions(project: Project, name: str, found: Profile) -> dict[str, object]:
    columns = []
    for each in found.columns:
        quote = {} if each.name.isidentifier() and each.name.isascii() else {"quote": True}
        if tests := suggested_tests(found, each):
            columns.append({"name": each.name, **quote, "data_tests": tests})
    if node := project.builders.get(name):
        section = {"seed": "seeds", "snapshot": "snapshots"}.get(node.verb, "models")
        return {section: [{"name": node.selector, "columns": columns}]}
    schema, table = split_name(name)
    return {"sources": [{"name": schema, "tables": [{"name": table, "columns": columns}]}]}
