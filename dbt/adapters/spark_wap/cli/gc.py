"""`dbt-wap gc`."""

import re

import click
from rich.filesize import decimal

from dbt.adapters.spark_wap.cli.output import confirm, json_option, print_json, progress, working, yes_option
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.explain import count
from dbt.wap.gc import Garbage, collect, find_garbage
from dbt.wap.state.branches import now_ms

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _age_ms(_: click.Context, __: click.Parameter, text: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,6})([smhdw])", text, re.ASCII)):
        raise click.BadParameter("Give a number and a unit, such as 7d, 12h or 30m.")
    return int(found[1]) * _UNIT_SECONDS[found[2]] * 1000


def _amount(garbage: Garbage) -> str:
    branches = f"{len(garbage.branches)} branch{'' if len(garbage.branches) == 1 else 'es'}"
    return f"{branches} and {count(len(garbage.files), 'file')} ({decimal(garbage.data_bytes)} of data)"


@click.command()
@click.option(
    "--older-than",
    "age_ms",
    default="7d",
    show_default=True,
    metavar="AGE",
    callback=_age_ms,
    help="Spare what has been used since.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@yes_option
@json_option
@with_target
def gc(target: Target, age_ms: int, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Drop the catalog's old branches, and delete the files that only unpublished versions lead to.

    It spares every file that main, an open branch, a checkpoint or an undo could need.

    \b
      dbt-wap gc --dry-run
      dbt-wap gc --older-than 30d --yes
    """
    lake, cutoff_ms = target.lake, now_ms() - age_ms
    with working("Looking for old branches and their files"):
        garbage = find_garbage(lake, cutoff_ms)
    names = "".join(f"\n  {each.name} ({each.entry.project}, {each.entry.target})" for each in garbage.branches)
    if not dry_run:
        if garbage.branches or garbage.files:
            confirm(f"Remove {_amount(garbage)}?{names}\nThat cannot be undone.", yes=yes)
        with working("Deleting"):
            garbage = collect(lake, garbage, cutoff_ms, progress)
    if as_json:
        facts = {"branches": [each.name for each in garbage.branches], "files": garbage.files}
        print_json({"dry_run": dry_run, **facts, "data_bytes": garbage.data_bytes})
        return
    click.echo(
        f"Would remove {_amount(garbage)}.{names}" if dry_run else f"Removed {_amount(garbage)}. Main is unchanged."
    )
    if lake.settings.catalog.type == "nessie":
        click.echo("On Nessie, files are left to its own collector, nessie-gc, which knows every reference.")
