"""`dbt-wap undo`."""

import click

from dbt.adapters.spark_wap.cli.names import publication_numbered
from dbt.adapters.spark_wap.cli.output import confirm, json_option, print_json, progress, working, yes_option
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.undo import dependants, latest_own, plan_undo
from dbt.wap.commands.undo import undo as undo_publication
from dbt.wap.core.author import current_origin
from dbt.wap.core.clock import moment
from dbt.wap.core.words import count, some


@click.command()
@click.argument("publication", required=False)
@yes_option
@json_option
@with_target
def undo(target: Target, publication: str | None, yes: bool, as_json: bool) -> None:
    """Put every relation of PUBLICATION back as it was before, as a new publication that can itself be undone.

    Without PUBLICATION, this is the latest of this project, target and schema. It is refused if later work would
    be lost, or the earlier files have expired.

    \b
      dbt-wap undo
      dbt-wap undo 7 --yes
    """
    lake = target.lake
    with exclusive(lake, progress):
        found = publication_numbered(lake, publication) if publication else latest_own(lake)
    with working("Checking the earlier versions"):
        changes = plan_undo(lake, found, progress)
    if not yes:
        again = f", which undid {found.undoes}" if found.undoes else ""
        progress(f"Publication {found.number}{again}, by {found.origin.actor} at {moment(found.published_ms)}:")
        for name, change in changes.relations.items():
            progress(f"  {name} {'is dropped, and its files kept' if change.after is None else 'goes back'}")
    if later := dependants(lake, found):
        progress(
            f"Published later, and perhaps built from what goes back or tested against it: {some(later)}. "
            f"An undo runs no test. Undo those too, or afterwards: dbt build{lake.settings.flags}"
        )
    confirm(f"Undo publication {found.number} on main?", yes=yes)
    number = undo_publication(lake, found, changes, current_origin(target.root), progress)
    moved = count(len(changes.relations), "relation")
    if as_json:
        print_json({"publication": number, "undoes": found.number, "relations": list(changes.relations)})
        return
    click.echo(f"Undid publication {found.number}: {moved} went back, as publication {number}.")
    click.echo(f"Take that back: dbt-wap undo {number}{lake.settings.flags}")
