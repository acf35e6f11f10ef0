"""The `dbt-wap` command."""

import click

from dbt.adapters.spark_wap.__version__ import version
from dbt.adapters.spark_wap.cli.branches import branch, branches
from dbt.adapters.spark_wap.cli.diff import diff
from dbt.adapters.spark_wap.cli.failures import failures, waive
from dbt.adapters.spark_wap.cli.gc import gc
from dbt.adapters.spark_wap.cli.log import history, log, show
from dbt.adapters.spark_wap.cli.maintain import maintain
from dbt.adapters.spark_wap.cli.metrics import metrics
from dbt.adapters.spark_wap.cli.plan import plan
from dbt.adapters.spark_wap.cli.profile import profile
from dbt.adapters.spark_wap.cli.publish import publish
from dbt.adapters.spark_wap.cli.report import report
from dbt.adapters.spark_wap.cli.retired import retired
from dbt.adapters.spark_wap.cli.spark import spark
from dbt.adapters.spark_wap.cli.sql import sql
from dbt.adapters.spark_wap.cli.status import status
from dbt.adapters.spark_wap.cli.undo import undo
from dbt.adapters.spark_wap.cli.verify import verify


@click.group(
    commands=[
        status,
        failures,
        diff,
        plan,
        verify,
        sql,
        waive,
        publish,
        undo,
        log,
        show,
        history,
        branches,
        branch,
        gc,
        maintain,
        retired,
        spark,
        metrics,
        profile,
        report,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(version)
def main() -> None:
    """Inspect, repair, publish and undo the work of dbt on Iceberg.

    It finds the project, profile and target as dbt does.

    \b
    After a failed build:
      dbt-wap status
      dbt-wap failures not_null_sales_price

    \b
    Exit status:
      0  done
      1  the gate stays shut, a conflict, an undo is refused, `verify` finds a difference, or you said no
      2  any other error

    \b
    Shell completion (also zsh and fish):
      eval "$(_DBT_WAP_COMPLETE=bash_source dbt-wap)"
    """
