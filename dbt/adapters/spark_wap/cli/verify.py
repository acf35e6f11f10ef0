"""`dbt-wap verify`."""

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, working
from dbt.adapters.spark_wap.cli.selection import with_selection
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.adapters.spark_wap.dbt_internals.projects import build_without_tests
from dbt.adapters.spark_wap.lifecycle.events import TRIAL
from dbt.wap.commands.verify import Verification
from dbt.wap.core.errors import WapError
from dbt.wap.core.public import to_public
from dbt.wap.core.words import count, some


@click.command()
@with_selection
@click.option(
    "--ignore", multiple=True, metavar="COLUMN", help="Leave out a column, such as a run's time. Can be repeated."
)
@click.option("--full-refresh", is_flag=True, help="Build incremental models afresh, and not on main's rows.")
@json_option
@with_target
def verify(target: Target, selection: list[str], ignore: tuple[str, ...], full_refresh: bool, as_json: bool) -> None:
    """Check that main is what a build without reuse would give.

    It builds on a throw-away branch, with hooks and without tests, compares each relation with main's both ways,
    and deletes what it built. It exits with 1 if any differs.

    \b
      dbt-wap verify
      dbt-wap verify --select orders+ --ignore loaded_at
    """
    found = Verification(ignore)
    token = TRIAL.set(found.take)
    try:
        with working("Building in full, and comparing"):
            build_without_tests([*target.dbt_flags, *selection, *["--full-refresh"] * full_refresh])
    finally:
        TRIAL.reset(token)
        found.clean_up(target.lake)
    if not found.compared:
        raise WapError("No model, seed or snapshot is selected, so nothing was compared.")
    if unknown := [each for each in ignore if each.lower() not in found.columns]:
        click.echo(f"--ignore names a column that none of them has: {some(unknown)}", err=True)
    differing = [each for each in found.compared if each.difference]
    total = count(len(found.compared), "relation")
    if as_json:
        print_json({"equal": not differing, "relations": list(map(to_public, found.compared))})
    elif differing:
        print_table(["relation", "difference"], [(each.name, each.difference) for each in differing])
        click.echo(
            f"Main differs from a full build in {len(differing)} of {total}. Main is unchanged.\n"
            f"If an input has changed since the last build, or a model reads the clock, this says so: "
            f"dbt-wap plan{target.settings.flags}"
        )
    else:
        click.echo(f"Main equals a full build: {total} compared.")
    if differing:
        raise SystemExit(1)
