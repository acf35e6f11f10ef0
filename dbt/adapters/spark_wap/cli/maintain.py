"""`dbt-wap maintain`."""

from collections.abc import Sequence
from contextlib import closing

import click
from rich.filesize import decimal

from dbt.adapters.spark_wap.cli.names import relation_among
from dbt.adapters.spark_wap.cli.output import (
    confirm,
    duration,
    json_option,
    print_json,
    print_table,
    progress,
    working,
    yes_option,
)
from dbt.adapters.spark_wap.cli.target import RELATION_NAMES, Target, with_target
from dbt.wap.commands.maintain import Maintenance, Upkeep, own_relations
from dbt.wap.core.errors import WapError
from dbt.wap.core.public import to_public
from dbt.wap.core.words import count, printable, some


@click.command()
@click.argument("relations", nargs=-1, shell_complete=RELATION_NAMES)
@click.option(
    "--keep",
    default="7d",
    show_default=True,
    metavar="AGE",
    callback=duration,
    help="How far back undo and time travel have to reach.",
)
@click.option(
    "--grace",
    default="3d",
    show_default=True,
    metavar="AGE",
    callback=duration,
    help="Delete no younger file, as another program may be about to commit it.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@yes_option
@json_option
@with_target
def maintain(
    target: Target, relations: tuple[str, ...], keep: int, grace: int, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Compact main's tables, expire their old snapshots, and delete the files that nothing needs.

    Without RELATIONS, it takes all that this project builds or once built. No row changes. It spares whatever an open
    branch, a running command, a refresh, or an undo within --keep needs. It is safe to stop it and run it again.

    \b
      dbt-wap maintain --dry-run
      dbt-wap maintain --keep 30d --yes
      dbt-wap maintain raw.events
    """
    lake = target.lake
    names = own_relations(lake)
    if relations:
        known = {*names, *lake.outline.relations}
        names = sorted({relation_among(lake, each, known, "main's relations") for each in relations})
    with closing(Maintenance(lake, keep * 1000, grace * 1000, progress)) as maintenance:
        if dry_run or not yes:
            with working("Looking at the tables and their files"):
                found = list(maintenance.run(names, dry_run=True))
            if not dry_run and any(each.has_work for each in found):
                progress("\n".join(f"  {printable(it.name)}: {_words([it], 'would')}" for it in found if it.has_work))
                confirm("Go on? Deleted files cannot be brought back.", yes=False)
                yes = True
        if yes and not dry_run:
            found = []
            for number, each in enumerate(maintenance.run(names, dry_run=False), 1):
                found.append(each)
                if each.has_work:
                    progress(f"{number} of {len(names)} {printable(each.name)}: {_words([each], 'did')}")
    if as_json:
        print_json(
            {"dry_run": dry_run, "relations": list(map(to_public, found)), "bytes": sum(it.size for it in found)}
        )
    else:
        _print(found, dry_run)
    if failed := [each for each in found if each.error]:
        listed = "".join(f"\n  {each.name}: {each.error}" for each in failed)
        raise WapError(f"{count(len(failed), 'relation')} could not be maintained. No row has changed.{listed}")


def _words(found: Sequence[Upkeep], tense: str) -> str:
    rewritten = sum(each.small_files + each.delete_files for each in found)
    snapshots, files, size = (sum(getattr(each, key) for each in found) for key in ("snapshots", "files", "size"))
    compact, expire, delete = (
        ("compact", "expire", "delete") if tense == "would" else ("compacted", "expired", "deleted")
    )
    parts = [f"{compact} {count(rewritten, 'file')}"] * bool(rewritten)
    parts += [f"{expire} {count(snapshots, 'snapshot')}"] * bool(snapshots)
    return ", ".join(parts + [f"{delete} {count(files, 'file')} ({decimal(size)})"] * bool(files))


def _print(found: Sequence[Upkeep], dry_run: bool) -> None:
    if (busy := [each for each in found if each.has_work]) and dry_run:
        print_table(
            ["relation", "small files", "delete files", "old snapshots", "unneeded files", "to be freed"],
            (
                (
                    it.name + " (dropped)" * it.is_dropped,
                    it.small_files,
                    it.delete_files,
                    it.snapshots,
                    it.files,
                    decimal(it.size),
                )
                for it in busy
            ),
        )
    for note in dict.fromkeys(note for each in found for note in each.notes):
        click.echo(printable(f"{some([each.name for each in found if note in each.notes])}: {note.rstrip('.')}."))
    if young := sum(each.young_size for each in found):
        click.echo(f"Another {decimal(young)} is not needed, and stays until it is older than --grace.")
    if busy:
        click.echo(
            f"Would {_words(busy, 'would')}." if dry_run else f"Done: {_words(busy, 'did')}. No row has changed."
        )
    else:
        click.echo(f"Nothing to do for {count(len(found), 'relation')}.")
