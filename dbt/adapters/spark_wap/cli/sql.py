"""`dbt-wap sql`."""

import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

import click

from dbt.adapters.spark_wap.cli.output import cut, json_option, limit_option, print_json, print_rows, progress, working
from dbt.adapters.spark_wap.cli.target import Target, branch_option, with_target
from dbt.wap.commands.by_hand import record_by_hand
from dbt.wap.core.errors import WapError
from dbt.wap.core.names import MAIN
from dbt.wap.core.statements import DELETING_PROCEDURES, Statement, split
from dbt.wap.lake import checkpoints
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.write.execute import Execution, Executor


@click.command()
@click.argument("statements")
@branch_option("the profile's, or else main, which is only read")
@limit_option(100, "rows")
@json_option
@with_target
def sql(target: Target, statements: str, branch: str | None, limit: int, as_json: bool) -> None:
    """Run Spark SQL on a branch, or read main. With `-`, STATEMENTS are read from standard input.

    Each statement that writes leaves a checkpoint, and what it wrote has to pass its tests before it is published.

    \b
      dbt-wap sql "select count(*) from analytics.sales"
      dbt-wap sql --branch staging "delete from analytics.sales where price is null"
    """
    lake = target.lake
    script = list(split(sys.stdin.read() if statements == "-" else statements))
    if not script:
        raise WapError("There is no statement to run.")
    name = branch or lake.settings.branch or MAIN
    found = None if name == MAIN else lake.branches.get(name)
    if found is not None:
        lake.branches.recover(found)
    workspace = SparkWorkspace(lake, found, progress, writable=found is not None or not lake.settings.wap)
    executor = Executor(workspace, workspace.sessions.shared, holds=DELETING_PROCEDURES)
    if found is not None and any(each.may_write for each in script):
        checkpoints.catch_up(lake, found)
        executor = replace(executor, writing=partial(record_by_hand(workspace, progress).writing, None))
    with closing(workspace), working("Running in Spark"):
        done = [_run(lake, executor, each, each is script[-1], limit) for each in script]
    result = done[-1][0].result
    written = sorted({relation for each, _ in done for relation in each.written})
    held = [each.held for each, _ in done if each.held]
    checkpoint = max((number for _, number in done if number is not None), default=None)
    if as_json:
        facts = {"written": written, "held": held, "checkpoint": checkpoint}
        print_json({"branch": workspace.name, **cut(result, limit), **facts})
        return
    if result.columns:
        print_rows(result, limit)
    for procedure in held:
        click.echo(f"{procedure} is held back: it runs on main after the publish.")
    if written or not (result.columns or held):
        marked = "" if checkpoint is None else f" That is checkpoint {checkpoint}."
        click.echo((f"Wrote {', '.join(written)} on {workspace.name}." if written else "Done.") + marked)


def _run(lake: Lake, executor: Executor, statement: Statement, fetch: bool, limit: int) -> tuple[Execution, int | None]:
    branch = executor.workspace.branch if statement.may_write else None
    if branch is not None:
        checkpoints.catch_up(lake, branch)
    (execution,) = executor.run(statement.sql, fetch=fetch, limit=limit + 1 if limit else None)
    return execution, checkpoints.mark(lake, branch, statement.sql) if branch else None
