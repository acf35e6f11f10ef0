"""`dbt-wap report`."""

from functools import partial
from pathlib import Path

import click

from dbt.adapters.spark_wap.cli.names import run_numbered
from dbt.adapters.spark_wap.cli.output import progress, working
from dbt.adapters.spark_wap.cli.parsed import Parsed
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.commands.failing_rows import failing_rows
from dbt.wap.commands.impact import impact_of
from dbt.wap.core.errors import WapError
from dbt.wap.lake.at_versions import pinned
from dbt.wap.monitor.report.page import Report


@click.command()
@click.argument("run", required=False)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Default: target/wap_report.html."
)
@click.option(
    "--samples",
    type=click.IntRange(0, 1000),
    default=0,
    help="Show this many failing rows of each test, and values in profiles. They may be sensitive.",
)
@click.option("--profiles/--no-profiles", default=True, help="Profile and compare the changed tables, in Spark.")
@with_target
def report(target: Target, run: str | None, output: Path | None, samples: int, profiles: bool) -> None:
    """Write one HTML file on RUN that works offline. RUN is an id from `dbt-wap log`; by default, the latest.

    \b
      dbt-wap report
      dbt-wap report r12 --samples 10 --output rejected.html
    """
    lake = target.lake
    found = [run_numbered(lake, run)] if run else lake.runs.own(1)
    if not found:
        raise WapError("This project has no run on this target yet. Start with: dbt build")
    changes = found[0].changes
    before, after = (partial(pinned, lake, each.relations, progress) for each in (changes.reversed(), changes))
    follow = partial(
        impact_of, project=lake.projects.of_target(), compile=Parsed(target).sql_of, before=before, after=after
    )
    with working("Writing the report"):
        page = Report(lake, found[0], samples, profiles, progress, failing_rows, follow).render()
    path = output or target.root / "target" / "wap_report.html"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise WapError(f"Cannot write {path}: {error.strerror}.") from error
    click.echo(path)
