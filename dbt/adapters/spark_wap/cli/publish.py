"""`dbt-wap publish`."""

import click

from dbt.adapters.spark_wap.cli.output import json_option, print_json, progress
from dbt.adapters.spark_wap.cli.status import current_branch, describe
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.adapters.spark_wap.conclusion import Conclusion, after_publish
from dbt.adapters.spark_wap.manifest import project_of
from dbt.wap.errors import WapError
from dbt.wap.explain import summary
from dbt.wap.gate import Ask
from dbt.wap.origin import current_origin
from dbt.wap.publish import inspect
from dbt.wap.publish import publish as publish_branch
from dbt.wap.site import Site
from dbt.wap.workspace import Workspace


@click.command()
@click.argument("branch", required=False)
@json_option
@with_target
def publish(target: Target, branch: str | None, as_json: bool) -> None:
    """Publish BRANCH to main, all at once, if the gate opens.

    The project is parsed, so that tests count as they are defined now. Without BRANCH, this is the
    profile's branch, or the staging branch if the last command worked there.

    \b
      dbt-wap publish pr-42
    """
    lake = target.lake
    found = lake.branch(branch or lake.settings.branch or _only_candidate(target))
    site = Site(Workspace(lake, found), progress)
    try:
        project = found.project(project_of(target.parse(), target.credentials, site.workspace.spellings))
        found.recover()
        inspect(found, project, Ask(), site.views)  # Any Spark work is done here, and not under the lock.
        outcome = publish_branch(found, project, Ask(), site.views, current_origin(target.root))
        text = summary(outcome, lake.settings)
        conclusion = after_publish(site, outcome, text) if outcome.released else Conclusion(text, failed=True)
    finally:
        site.sessions.close()
    if as_json:
        facts = {"published": outcome.publication is not None, "publication": outcome.publication}
        print_json({**describe(lake, outcome), **facts, "message": conclusion.text})
    else:
        click.echo(conclusion.text)
    if conclusion.failed:
        raise SystemExit(1)


def _only_candidate(target: Target) -> str:
    """Publishing someone's named branch because it was used last would be a surprise."""
    last = current_branch(target.lake, None)
    if last is None:
        raise WapError("Nothing is staged. List the branches: dbt-wap branches")
    if last.entry.kind != "staging":
        raise WapError(
            f"Name the branch to publish. The last one used: dbt-wap publish {last.name}{target.lake.settings.flags}"
        )
    return last.name
