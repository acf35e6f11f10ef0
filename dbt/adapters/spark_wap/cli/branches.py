"""`dbt-wap branches` and `dbt-wap branch`."""

import click

from dbt.adapters.spark_wap.cli.output import json_option, moment, print_json, print_table
from dbt.adapters.spark_wap.cli.status import look_at, state_of
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.branch import Branch
from dbt.wap.errors import WapError
from dbt.wap.explain import count
from dbt.wap.settings import PublishMode


@click.command()
@json_option
@with_target
def branches(target: Target, as_json: bool) -> None:
    """List the catalog's open branches, newest first."""
    rows = []
    for entry in target.lake.branches():
        try:
            outcome = look_at(Branch(target.lake, entry))
            state, staged = state_of(outcome), len(outcome.changes.relations)
        except WapError:  # One damaged branch must not hide the others. `status` gives the cause.
            state, staged = "unreadable", 0
        facts = {
            "branch": entry.name,
            "kind": entry.kind,
            "state": state,
            "staged": staged,
            "publish": entry.publish,
        }
        rows.append({**facts, "project": entry.project, "target": entry.target, "opened": moment(entry.created_ms)})
    if as_json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), (list(row.values()) for row in rows))
    else:
        click.echo("There are no open branches.")


@click.group()
def branch() -> None:
    """Create or drop a branch."""


@branch.command()
@click.argument("name")
@click.option(
    "--publish",
    type=click.Choice(["manual", "auto"]),
    default="manual",
    show_default=True,
    help="With auto, a dbt command publishes it once the gate opens.",
)
@with_target
def create(target: Target, name: str, publish: PublishMode) -> None:
    """Open the branch NAME from main. No data is copied.

    \b
      dbt-wap branch create pr-42
    """
    lake = target.lake
    with lake.lock():
        if lake.stored_name(name) == lake.settings.staging_branch:
            raise WapError("The staging branch is opened by `dbt run` and `dbt seed`. Choose another name.")
        if lake.find_branch(name):
            raise WapError(f"Branch {name} exists already. See it: dbt-wap status {name}{lake.settings.flags}")
        lake.open_branch(name, "named", publish)
    click.echo(f"Opened branch {name} from main. Build on it: DBT_WAP_BRANCH={name} dbt build{lake.settings.flags}")


@branch.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@with_target
def drop(target: Target, name: str, yes: bool) -> None:
    """Let go of the branch NAME and what is staged on it. Main is not touched, and no data file is deleted.

    \b
      dbt-wap branch drop staging --yes
    """
    lake = target.lake
    found = lake.branch(name)
    if not yes:
        staged = count(len(found.changes().relations), "staged relation")
        click.confirm(f"Drop branch {found.name} and its {staged}? (--yes skips this question)", abort=True)
    with lake.lock():
        found.reap()
        if found.ledger.live_commands():
            raise WapError(f"A dbt command is running on branch {found.name}. Wait for it, or stop it.")
        lake.close_branch(found, "dropped")
    click.echo(f"Dropped branch {found.name}. Main is unchanged.")
