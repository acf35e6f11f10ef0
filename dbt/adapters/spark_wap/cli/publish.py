"""`dbt-wap publish`."""

from contextlib import closing
from dataclasses import replace

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, progress, working
from dbt.adapters.spark_wap.cli.target import BRANCH_NAMES, Target, with_target
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.project.manifest import project_of
from dbt.wap.commands.carry_out import carry_out
from dbt.wap.commands.publish_branch import publish_branch
from dbt.wap.commands.status import describe, required_branch
from dbt.wap.core.author import current_origin
from dbt.wap.core.errors import WapError
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace


@click.command()
@click.argument("branch", required=False, shell_complete=BRANCH_NAMES)
@click.option("--dry-run", is_flag=True, help="Say what would happen, and leave main as it is.")
@click.option("--passing", is_flag=True, help="If the gate stays shut, publish what is tested and not blocked.")
@click.option("--give-up", is_flag=True, help="End an unfinished publication where it stands.")
@json_option
@with_target
def publish(target: Target, branch: str | None, dry_run: bool, passing: bool, give_up: bool, as_json: bool) -> None:
    """Publish BRANCH to main, all at once, if the gate opens.

    The project is parsed, so that tests count as they are defined now, and those that the gate is owed
    are run. Without BRANCH, this is the profile's branch, or the staging branch if the last command
    worked there. If a publication was left unfinished, this finishes it.

    \b
      dbt-wap publish pr-42 --dry-run
      dbt-wap publish staging --passing
    """
    lake = target.lake
    if give_up and (dry_run or passing):
        raise click.UsageError("--give-up goes with no other choice.")
    if not dry_run and _finish_pending(lake, branch, give_up=give_up, as_json=as_json):
        return
    found = lake.branches.get(branch or lake.settings.branch or _last_branch(lake, dry_run=dry_run))
    with working("Reading the project"):
        manifest, adapter = target.parse()
    lake.settings = replace(lake.settings, logs=elementary.logs_in(manifest))
    with closing(SparkWorkspace(lake, found, progress)) as workspace, working("Asking the gate"):
        project, origin = project_of(manifest, adapter.config, workspace.spellings), current_origin(target.root)
        with adapter.tester(workspace, project) as tester:
            outcome, conclusion = publish_branch(
                workspace, project, tester, origin, progress, passing=passing, dry_run=dry_run
            )
    if as_json:
        facts = {"published": outcome.publication is not None, "publication": outcome.publication}
        print_json({**describe(lake, outcome), **facts, "held_back": outcome.held_back, "message": conclusion.text})
    else:
        click.echo(conclusion.text)
    if conclusion.failed:
        raise SystemExit(1)


def _finish_pending(lake: Lake, branch: str | None, *, give_up: bool, as_json: bool) -> bool:
    """Whether that was all that the command was asked for."""
    ended = [carry_out(lake, each.number, progress, give_up=give_up) for each in lake.publications.pending()]
    if give_up and not ended:
        raise WapError("No publication is unfinished, so there is none to give up.")
    ended = [each for each in ended if give_up or each.status == "complete"]
    if not ended or not (give_up or branch is None or lake.branches.stored_name(branch) == ended[-1].branch):
        return False
    last = ended[-1]
    done = last.status == "complete"
    fate = "is finished" if done else "was given up. Main is unchanged"
    text = f"Publication {last.number} from branch {last.branch} {fate}."
    if as_json:
        print_json(
            {"branch": last.branch, "published": done, "publication": last.number if done else None, "message": text}
        )
    else:
        click.echo(text)
    return True


def _last_branch(lake: Lake, *, dry_run: bool) -> str:
    """Publishing someone's named branch because it was used last would be a surprise."""
    last = required_branch(lake, None)
    if last.entry.kind != "staging" and not dry_run:
        raise WapError(
            f"Name the branch to publish. The last one used: dbt-wap publish {last.name}{lake.settings.flags}"
        )
    return last.name
