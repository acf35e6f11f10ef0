"""`dbt-wap diff`."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import click
from click.core import ParameterSource

from dbt.adapters.spark_wap.cli.names import publication_numbered, relation_among
from dbt.adapters.spark_wap.cli.output import json_option, print_json, print_table, progress, working
from dbt.adapters.spark_wap.cli.parsed import Parsed
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, RELATION_NAMES, Target, with_target
from dbt.wap.commands import review
from dbt.wap.commands.impact import Opener, impact_of
from dbt.wap.commands.status import look_at, required_branch
from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.public import to_public
from dbt.wap.core.words import count, printable
from dbt.wap.lake.at_versions import pinned, reading
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.comment import Comment
from dbt.wap.monitor.diff.impact import changed_columns
from dbt.wap.monitor.diff.rows import RowDiff, compare_rows
from dbt.wap.monitor.diff.summary import summarise
from dbt.wap.monitor.tables import Block, blocks, impact_blocks

_MOST_COMPARED = 20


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
@click.option("--quick", is_flag=True, help="Leave out what needs Spark or a parse, unless --rows asks for it.")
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
    quick: bool,
    as_json: bool,
) -> None:
    """Compare BRANCH with the main that it began from, and say what its changed columns feed.

    In place of a branch, give a publication (7), or two to compare main after each (5..7). If a branch is
    called 7 too, the publication is p7.

    As markdown it is a comment for a pull request, with no row's value unless you give --samples or --rows.

    \b
      dbt-wap diff pr-42 --format markdown > comment.md
      dbt-wap diff 5..7 --table analytics.sales --rows --key sale_id
    """
    lake, parsed, is_comment = target.lake, Parsed(target), form == "markdown" and not as_json
    title, found, changes = _resolve(lake, branch)
    project = lake.projects.of_branch(found.entry) if found else lake.projects.of_target()

    def after() -> AbstractContextManager[SparkWorkspace]:
        return reading(lake, found, progress) if found else pinned(lake, changes.relations, progress)

    def before() -> AbstractContextManager[SparkWorkspace]:
        return pinned(lake, changes.reversed().relations, progress)

    chosen = {relation_among(lake, each, changes.relations.keys(), "the changed relations") for each in tables}
    if key and not rows and not is_comment:
        raise click.UsageError("--key needs --rows.")
    summaries = summarise(lake.storage, changes.only(chosen) if tables else changes)
    if not rows and click.get_current_context().get_parameter_source("samples") == ParameterSource.DEFAULT:
        samples = 0
    keyed = {name for name, node in project.builders.items() if node.key}
    wanted = (it for it in summaries if it.type == "table" or tables or (it.has_other_sql and it.name in keyed))
    names = [each.name for each in wanted if rows or is_comment]
    if not rows:  # Nobody asked for these, so they must not take long, or fail.
        changed = {each.name for each in summaries if each.change == "changed" and each.readable and not quick}
        names = [each for each in names if each in changed]
    uncompared = [] if rows else names[_MOST_COMPARED:]
    compared = _compare(after, project, names[: len(names) - len(uncompared)], key, samples)
    with working("Following the changed columns"):
        impacts = (
            [] if quick else impact_of(changed_columns(summaries, compared), project, parsed.sql_of, before, after)
        )
    details = blocks(summaries, compared)
    if as_json:
        listed = [{**to_public(each), "rows": to_public(compared.get(each.name))} for each in summaries]
        print_json({"compared": title, "relations": listed, **({"impact": to_public(impacts)} if impacts else {})})
    elif is_comment:
        more = [Block(f"The rows of {count(len(uncompared), 'more table')} were not compared. To do so: --rows")]
        comment = Comment(title, sections=[details[:1], impact_blocks(impacts), details[1:], more * bool(uncompared)])
        click.echo(
            (_reviewed(comment, target, found, None if quick else parsed, samples) if found else comment).render()
        )
    else:
        click.echo(title)
        for block in (*details, *impact_blocks(impacts)):
            click.echo(printable(f"\n{block.caption}") if block.caption else "")
            if block.rows:
                print_table(block.headers, block.rows)


def _compare(
    opener: Opener, project: Project, names: Sequence[str], key: str | None, samples: int
) -> dict[str, RowDiff]:
    if not names:
        return {}
    keys, compared = {name: node.key for name, node in project.builders.items()}, {}
    with opener() as workspace:
        for name in names:
            columns = [each.strip(" `") for each in (key.split(",") if key else keys.get(name, ()))]
            with working(f"Comparing the rows of {name}"):
                compared[name] = compare_rows(workspace, name, columns, samples, insist=bool(key))
    return compared


def _reviewed(comment: Comment, target: Target, branch: Branch, parsed: Parsed | None, samples: int) -> Comment:
    lake, outcome = target.lake, look_at(target.lake, branch)
    forecast: list[Block] = []
    try:
        if parsed and parsed.nodes:
            lake.settings = replace(lake.settings, branch=None, reuse_from=(branch.name,))
            with reading(lake, None, progress) as main, working("Planning the build after the merge"):
                forecast = review.forecast_blocks(parsed.plan(main), outcome.project)
    except WapError as error:
        forecast = [Block(f"What a build would reuse after the merge is unknown. {error}")]
    return replace(
        comment,
        verdict=review.verdict_of(outcome),
        reasons=review.reason_blocks(outcome, with_values=bool(samples)),
        graph=review.graph_of(lake, outcome),
        sections=[*comment.sections, forecast],
    )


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
