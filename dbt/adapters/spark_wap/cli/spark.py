"""`dbt-wap spark`."""

import shutil
from pathlib import Path

import click

from dbt.adapters.spark_wap.cli.output import progress
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.errors import WapError
from dbt.wap.site import launch_for
from dbt.wap.spark.jvm import needed_jars


@click.group()
def spark() -> None:
    """Keep a local Spark warm, or equip a server."""


@spark.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_target
def jars(target: Target, folder: Path) -> None:
    """Copy the jars that a Spark server or job needs for this target into FOLDER, and print their paths.

    \b
      dbt-wap spark jars "$SPARK_HOME/jars"
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for jar in needed_jars(launch_for(target.lake.settings, progress)):
            # Under one name, a newer release's replaces the older, which would otherwise shadow it.
            name = "dbt-spark-wap.jar" if jar.name.startswith("dbt-spark-wap") else jar.name
            click.echo(shutil.copyfile(jar, folder / name))
    except OSError as error:
        raise WapError(f"Cannot copy the jars into {folder}: {error.strerror or error}.") from error
