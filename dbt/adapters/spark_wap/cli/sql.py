"""`dbt-wap sql`."""

import sys

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.errors import WapError
from dbt.wap.execution import Executor
from dbt.wap.explain import count
from dbt.wap.names import MAIN
from dbt.wap.site import Site
from dbt.wap.spark.statements import DELETING_PROCEDURES
from dbt.wap.workspace import Workspace


@click.command()
@click.argument("statements")
@click.option("--branch", "-b", help="The branch. Default: the profile's, or else main, which is only read.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    help="The most rows to show; 0 for all.",
)
@json_option
@with_target
def sql(target: Target, statements: str, branch: str | None, limit: int, as_json: bool) -> None:
    """Run Spark SQL on a branch, or read main. With `-`, STATEMENTS are read from standard input.

    What is written on a branch has to pass its tests before it is published.

    \b
      dbt-wap sql "select count(*) from analytics.sales"
      dbt-wap sql --branch staging "select * from analytics.sales where price is null"
    """
    lake = target.lake
    name = branch or lake.settings.branch or MAIN
    found = None if name == MAIN else lake.branch(name)
    if found is not None:
        found.recover()
    site = Site(Workspace(lake, found, writable=found is not None or not lake.settings.wap), progress)
    executor = Executor(site.workspace, site.sessions.shared, holds=DELETING_PROCEDURES)
    try:
        executions = executor.run(
            sys.stdin.read() if statements == "-" else statements, limit=limit + 1 if limit else None
        )
    finally:
        site.sessions.close()
    if not executions:
        raise WapError("There is no statement to run.")
    result = executions[-1].result
    rows, columns = result.rows[: limit or None], [column.name for column in result.columns]
    truncated = len(rows) < len(result.rows)
    written = sorted({relation for each in executions for relation in each.written})
    held = [each.held for each in executions if each.held]
    if as_json:
        facts = {"branch": site.workspace.name, "columns": columns, "rows": rows, "truncated": truncated}
        print_json({**facts, "written": written, "held": held})
        return
    if columns:
        print_table(columns, rows)
        click.echo(f"({'the first ' * truncated}{count(len(rows), 'row')}{'; --limit 0 shows all' * truncated})")
    for procedure in held:
        click.echo(f"{procedure} is held back: it runs on main after the publish.")
    if written or not (columns or held):
        click.echo(f"Wrote {', '.join(written)} on {site.workspace.name}." if written else "Done.")
