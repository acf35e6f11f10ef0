"""`dbt-wap gc`."""

import click
from rich.filesize import decimal

from dbt.adapters.spark_wap.cli.output import confirm, duration, json_option, print_json, progress, working, yes_option
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.commands.gc import Garbage, collect, find_garbage
from dbt.wap.core.clock import now_ms
from dbt.wap.core.words import count


def _amount(garbage: Garbage) -> str:
    branches = f"{len(garbage.branches)} branch{'' if len(garbage.branches) == 1 else 'es'}"
    if garbage.tables:
        branches += f", {count(len(garbage.tables), 'hidden table')}"
    return f"{branches} and {count(len(garbage.files), 'file')} ({decimal(garbage.data_bytes)} of data)"


@click.command()
@click.option(
    "--older-than",
    "age",
    default="7d",
    show_default=True,
    metavar="AGE",
    callback=duration,
    help="Spare what has been used since.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@yes_option
@json_option
@with_target
def gc(target: Target, age: int, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Drop the catalog's old branches, and delete the files that only unpublished versions lead to.

    It spares every file that main, an open branch, a checkpoint or an undo could need.

    \b
      dbt-wap gc --dry-run
      dbt-wap gc --older-than 30d --yes
    """
    lake, cutoff_ms = target.lake, now_ms() - age * 1000
    with working("Looking for old branches and their files"):
        garbage = find_garbage(lake, cutoff_ms)
    names = "".join(f"\n  {each.name} ({each.entry.project}, {each.entry.target})" for each in garbage.branches)
    names += "".join(f"\n  {each}" for each in garbage.tables)
    if not dry_run:
        if garbage.branches or garbage.files or garbage.tables:
            confirm(f"Remove {_amount(garbage)}?{names}\nThat cannot be undone.", yes=yes)
        with working("Deleting"):
            garbage = collect(lake, garbage, cutoff_ms, progress)
    if as_json:
        facts = {"branches": [each.name for each in garbage.branches], "files": garbage.files}
        facts |= {"tables": list(garbage.tables)} if lake.catalog.lending else {}
        print_json({"dry_run": dry_run, **facts, "data_bytes": garbage.data_bytes})
        return
    click.echo(
        f"Would remove {_amount(garbage)}.{names}" if dry_run else f"Removed {_amount(garbage)}. Main is unchanged."
    )
    if lake.catalog.capabilities.has_own_branches or (lake.catalog.lending and lake.catalog.lending.api.is_nessie):
        click.echo("On Nessie, files are left to its own collector, nessie-gc, which knows every reference.")
