"""The `dbt-wap` command."""

import click

from dbt.adapters.spark_wap.__version__ import version
from dbt.adapters.spark_wap.cli.branches import branch, branches
from dbt.adapters.spark_wap.cli.publish import publish
from dbt.adapters.spark_wap.cli.sql import sql
from dbt.adapters.spark_wap.cli.status import status


@click.group(
    commands=[status, branches, branch, sql, publish],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(version)
def main() -> None:
    """Inspect and publish the branches on which dbt builds.

    Finds the project, profile and target as dbt does. Exits with 0 when done, 1 when the gate stays shut
    or there is a conflict, and 2 on any other error.
    """
