"""`dbt-wap retired`."""

from typing import Any

import click

from dbt.adapters.spark_wap.cli.names import relation_among
from dbt.adapters.spark_wap.cli.output import (
    confirm,
    json_option,
    print_json,
    print_table,
    progress,
    working,
    yes_option,
)
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.wap.commands import retire
from dbt.wap.core.author import current_origin
from dbt.wap.core.clock import moment
from dbt.wap.core.project import SUFFIX
from dbt.wap.core.words import count, some
from dbt.wap.lake.workspace import Workspace


@click.command()
@click.argument("relations", nargs=-1)
@click.option("--drop", is_flag=True, help="Drop them from main, as a publication that can be undone.")
@yes_option
@json_option
@with_target
def retired(target: Target, relations: tuple[str, ...], drop: bool, yes: bool, as_json: bool) -> None:
    """List the relations that this project and target published, and that the project no longer has.

    A model that is only disabled is dropped only if you name it among the RELATIONS.

    \b
      dbt-wap retired
      dbt-wap retired --drop old_orders
    """
    lake = target.lake
    with working("Reading the project"):
        manifest, adapter = target.parse()
    spellings = Workspace(lake, None, writable=False).spellings
    found = retire.retired(lake, project_of(manifest, adapter.config, spellings))
    read_by = retire.readers(lake, found)
    off = (each for nodes in manifest.disabled.values() for each in nodes if getattr(each, "is_relational", False))
    disabled = {spellings.relation(each.schema, each.identifier + suffix) for each in off for suffix in ("", SUFFIX)}
    named = {relation_among(lake, each, found, "the retired relations") for each in relations}
    listed: list[dict[str, Any]] = [
        {
            "name": name,
            "type": pointer.kind,
            "published": moment(lake.publications.of_relation(name, 1)[0].published_ms),
            "disabled": name in disabled,
            "read_by": read_by[name],
        }
        for name, pointer in found.items()
        if name in named or not named
    ]
    going = {each["name"]: found[each["name"]] for each in listed if drop and (named or not each["disabled"])}
    number = None
    if going:
        retire.refuse_if_read(going, read_by)
        is_final = lake.catalog.lending is not None and not lake.catalog.lending.can_rename
        confirm(f"Drop {', '.join(going)} from main?{' On this server that cannot be undone.' * is_final}", yes=yes)
        number = retire.drop(lake, going, current_origin(target.root), progress)
    if as_json:
        print_json({"relations": listed, "dropped": list(going), "publication": number})
    elif going:
        click.echo(f"Dropped {count(len(going), 'relation')} from main, as publication {number}: {some(list(going))}.")
        click.echo(f"Take that back: dbt-wap undo {number}{lake.settings.flags}")
    elif listed:
        rows = (
            (it["name"], it["type"], it["published"], "disabled" if it["disabled"] else "gone", some(it["read_by"]))
            for it in listed
        )
        print_table(["relation", "type", "last published", "its model is", "read by"], rows)
        names = " NAME" * all(each["disabled"] for each in listed)
        click.echo(f"Drop: dbt-wap retired --drop{names}{lake.settings.flags}")
    else:
        click.echo("Main has nothing that this project published and no longer has.")
