"""`dbt-wap branches` and `dbt-wap branch`."""

import click
import yaml

from dbt.adapters.spark_wap.cli.output import confirm, json_option, print_json, print_table, progress, yes_option
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, Target, with_target
from dbt.wap.commands.engine_config import ADVICE, ENGINES, WITHOUT_LOANS, settings_for
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.reset import reset_branch
from dbt.wap.commands.status import look_at
from dbt.wap.core.clock import moment
from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import PublishMode
from dbt.wap.core.words import count, printable
from dbt.wap.lake import checkpoints
from dbt.wap.lake.branch import Branch

_name = click.argument("name", shell_complete=BRANCH_NAMES)


@click.command()
@json_option
@with_target
def branches(target: Target, as_json: bool) -> None:
    """List the catalog's open branches, newest first.

    \b
      dbt-wap branches --json
    """
    rows = []
    for entry in target.lake.branches.listed():
        try:
            outcome = look_at(target.lake, target.lake.branches.at(entry))
            state, staged = outcome.state, len(outcome.changes.relations)
        except WapError:  # One damaged branch must not hide the others. `status` gives the cause.
            state, staged = "unreadable", 0
        facts = {"branch": entry.name, "kind": entry.kind, "state": state, "staged": staged, "publish": entry.publish}
        rows.append({**facts, "project": entry.project, "target": entry.target, "opened": moment(entry.created_ms)})
    if as_json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), (list(row.values()) for row in rows))
    else:
        click.echo("There are no open branches.")


@click.group()
def branch() -> None:
    """Create, reset, share or drop a branch."""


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
        if lake.branches.stored_name(name) == lake.settings.staging_branch:
            raise WapError("The staging branch is opened by `dbt run` and `dbt seed`. Choose another name.")
        if lake.branches.find(name):
            raise WapError(f"Branch {name} exists already. See it: dbt-wap status {name}{lake.settings.flags}")
        lake.branches.open(name, "named", publish)
    click.echo(f"Opened branch {name} from main. Build on it: DBT_WAP_BRANCH={name} dbt build{lake.settings.flags}")


@branch.command()
@_name
@yes_option
@with_target
def drop(target: Target, name: str, yes: bool) -> None:
    """Discard the branch NAME and what is staged on it. Main is not touched, and no data file is deleted.

    \b
      dbt-wap branch drop staging --yes
    """
    lake = target.lake
    found = lake.branches.get(name)
    if not yes:
        lake.branches.recover(found)
        staged = count(len(found.changes().relations), "staged relation")
        confirm(f"Drop branch {found.name} and its {staged}?", yes=yes)
    unchanged = "" if lake.publications.pending() else " Main is unchanged."
    with exclusive(lake, progress, found, idle=True):
        lake.branches.close(found, "dropped")
    click.echo(f"Dropped branch {found.name}.{unchanged}")


@branch.command("checkpoints")
@_name
@json_option
@with_target
def list_checkpoints(target: Target, name: str, as_json: bool) -> None:
    """List the states that the branch NAME can be reset to, since its last publish.

    \b
      dbt-wap branch checkpoints pr-42
    """
    rows = [
        {
            "checkpoint": each.number,
            "current": each.is_head,
            "parent": each.parent,
            "time": moment(each.created_ms),
            "staged": len(each.changes.relations),
            "after": each.label,
        }
        for each in _caught_up(target, name).checkpoints.all()
    ]
    if as_json:
        print_json(rows)
        return
    shown = ("checkpoint", "time", "staged", "after")
    print_table(["", *shown], (["*" * bool(row["current"]), *(row[key] for key in shown)] for row in rows))


@branch.command()
@_name
@click.option("--back", type=click.IntRange(min=1), help="Go back this many checkpoints.")
@click.option("--to", type=click.IntRange(min=0), metavar="CHECKPOINT", help="Go to this one, earlier or later.")
@with_target
def reset(target: Target, name: str, back: int | None, to: int | None) -> None:
    """Return the branch NAME to a checkpoint. Tests that passed on those versions count again.

    Each writing statement and each writing dbt command leaves one. Later checkpoints stay, so nothing is lost.

    \b
      dbt-wap branch reset pr-42 --back 1
      dbt-wap branch reset pr-42 --to 3
    """
    if (back is None) == (to is None):
        raise click.UsageError("Give either --back or --to.")
    found = _caught_up(target, name)
    was = checkpoints.find(target.lake, found, back=0, to=None)
    then = checkpoints.find(target.lake, found, back=back, to=to)
    reset_branch(target.lake, found, then.number, progress)
    click.echo(f"Branch {found.name} is at checkpoint {then.number} ({printable(then.label)}). Main is unchanged.")
    click.echo(f"Take that back: dbt-wap branch reset {found.name} --to {was.number}{target.settings.flags}")


def _caught_up(target: Target, name: str) -> Branch:
    lake = target.lake
    found = lake.branches.recover(lake.branches.get(name))
    if (head := found.checkpoints.head()) and head.changes == found.changes():
        return found
    with lake.lock():
        if not lake.branches.is_in_use(found):
            checkpoints.catch_up(lake, found)
    return found


@branch.command()
@_name
@click.option("--engine", type=click.Choice(ENGINES), default="spark", show_default=True, help="Who joins the branch.")
@click.option("--schema", "schemas", multiple=True, help="On REST, Hive and Glue: also bring this schema's relations.")
@json_option
@with_target
def conf(target: Target, name: str, engine: str, schemas: tuple[str, ...], as_json: bool) -> None:
    """Print the settings with which another program works on the branch NAME.

    What it writes there has to pass the project's tests before it is published. Secrets are left as placeholders.

    \b
      dbt-wap branch conf load > branch.conf && spark-submit --properties-file branch.conf job.py
      dbt-wap branch conf load --engine pyiceberg --json
    """
    found = _caught_up(target, name)
    settings = settings_for(engine, target.lake, found, schemas)
    if as_json:
        print_json(settings)
    elif engine == "pyiceberg":
        click.echo(yaml.safe_dump({"catalog": {target.settings.catalog.name: settings}}), nl=False)
    else:
        click.echo("".join(f"{key}={value}\n" for key, value in settings.items()), nl=False)
    progress(ADVICE[engine])
    if target.lake.catalog.lending:
        progress(WITHOUT_LOANS)
