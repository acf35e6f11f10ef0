"""`dbt-wap diff`."""

import html
import re
from collections.abc import Iterator, Sequence

import click

from dbt.adapters.spark_wap.cli.names import publication_numbered, relation_among
from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress, working
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, RELATION_NAMES, Target, with_target
from dbt.wap.commands.status import required_branch
from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.public import to_public
from dbt.wap.core.words import printable
from dbt.wap.lake.at_versions import pinned, reading
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.monitor.diff.rows import RowDiff, compare_rows
from dbt.wap.monitor.diff.summary import summarise
from dbt.wap.monitor.tables import Block, blocks


@click.command()
@click.argument("branch", required=False, shell_complete=BRANCH_NAMES)
@click.option("--rows", is_flag=True, help="Also compare the rows, in Spark.")
@click.option(
    "--table", "tables", multiple=True, shell_complete=RELATION_NAMES, help="Only this relation. Can be repeated."
)
@click.option(
    "--key", help="The columns that tell rows apart, with commas. Default: `unique_key`, or a `unique` test's."
)
@click.option(
    "--samples", type=click.IntRange(0, 10_000), default=5, show_default=True, help="Rows to show of each kind."
)
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text", show_default=True)
@json_option
@with_target
def diff(
    target: Target,
    branch: str | None,
    rows: bool,
    tables: tuple[str, ...],
    key: str | None,
    samples: int,
    form: str,
    as_json: bool,
) -> None:
    """Compare BRANCH with the main that it began from.

    In place of a branch, give a publication (7), or two to compare main after each (5..7). If a branch is
    called 7 too, the publication is p7.

    \b
      dbt-wap diff pr-42 --rows --format markdown
      dbt-wap diff 5..7 --table analytics.sales --rows --key sale_id
    """
    lake = target.lake
    title, found, changes = _resolve(lake, branch)
    if tables:
        changed = changes.relations.keys()
        changes = changes.only({relation_among(lake, each, changed, "the changed relations") for each in tables})
    if key and not rows:
        raise click.UsageError("--key needs --rows.")
    summaries = summarise(lake.storage, changes)
    compared: dict[str, RowDiff] = {}
    if rows and changes.relations:
        project = lake.projects.of_branch(found.entry) if found else lake.projects.of_target()
        keys = {name: node.key for name, node in project.builders.items()}
        with reading(lake, found, progress) if found else pinned(lake, changes.relations, progress) as workspace:
            for name in [each.name for each in summaries if each.type == "table" or tables]:
                columns = [each.strip(" `") for each in (key.split(",") if key else keys.get(name, ()))]
                with working(f"Comparing the rows of {name}"):
                    compared[name] = compare_rows(workspace, name, columns, samples, insist=bool(key))
    if as_json:
        listed = [{**to_public(each), "rows": to_public(compared.get(each.name))} for each in summaries]
        print_json({"compared": title, "relations": listed})
    elif form == "markdown":
        click.echo("\n\n".join(_markdown(title, blocks(summaries, compared))))
    else:
        click.echo(title)
        for block in blocks(summaries, compared):
            click.echo(printable(f"\n{block.caption}") if block.caption else "")
            if block.rows:
                print_table(block.headers, block.rows)


def _resolve(lake: Lake, typed: str | None) -> tuple[str, Branch | None, Changes]:
    numbers = re.fullmatch(r"(?:p?(\d+)\.\.)?p?(\d+)", typed or "", re.ASCII)
    if numbers is None or (numbers[1] is None and lake.branches.find(numbers[0])):
        branch = required_branch(lake, typed)
        lake.branches.recover(branch)
        return f"Branch {branch.name} against main", branch, branch.changes()
    last = publication_numbered(lake, numbers[2])
    if numbers[1] is None:
        return f"Publication {last.number}", None, last.changes
    first = publication_numbered(lake, numbers[1])
    if first.number >= last.number:
        raise WapError(f"Give the earlier publication first: {last.number}..{first.number}")
    relations: dict[str, Change[Pointer]] = {}
    for each in lake.publications.between(first.number, last.number):
        for name, change in each.changes.relations.items():
            relations[name] = Change(relations.get(name, change).before, change.after)
    changed = {name: change for name, change in relations.items() if change.before != change.after}
    return f"Main after publication {last.number} against main after {first.number}", None, Changes(changed)


def _markdown(title: str, parts: Sequence[Block]) -> Iterator[str]:
    yield f"### {_escaped(title)}"
    for block in parts:
        if block.caption:
            yield f"**{_escaped(block.caption)}**"
        if block.rows:
            head, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (block.headers, *block.rows))
            yield "\n".join([head, "|---" * len(block.headers) + "|", *rest])


def _escaped(cell: object) -> str:
    """Data stays text: it makes no markup, link or mention. An underscore inside a word is none."""
    text = html.escape(printable(cell), quote=False)
    text = re.sub(r"[\\|*`\[\]~]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"\\{found[0]}", text)
    return text.replace("\n", "<br>").replace("@", "@&#8203;")
