"""`dbt-wap spark`."""

import shutil
from pathlib import Path

import click

from dbt.adapters.spark_wap.cli.output import duration, json_option, print_json, progress, working
from dbt.adapters.spark_wap.cli.target import Target, with_target
from dbt.wap.core.errors import WapError
from dbt.wap.lake.spark_workspace import launch_for
from dbt.wap.spark.runtime.launch import needed_jars
from dbt.wap.spark.warm.control import WarmSpark


@click.group()
def spark() -> None:
    """Keep a local Spark warm, or equip a server."""


def _warm(target: Target) -> WarmSpark:
    return WarmSpark(launch_for(target.settings, progress))


@spark.command()
@click.option(
    "--idle",
    callback=duration,
    metavar="TIME",
    default="30m",
    show_default=True,
    help="Exit after this long without use.",
)
@with_target
def start(target: Target, idle: int) -> None:
    """Start a local Spark that this project's later commands find by themselves.

    Only you can use it, and only with the jars, settings and environment that it was started with.

    \b
      dbt-wap spark start --idle 2h
    """
    warm = _warm(target)
    if (found := warm.find()) and found["fingerprint"] == warm.fingerprint:
        click.echo("The warm Spark is running already.")
        return
    warm.stop()
    needed_jars(launch_for(target.settings, progress))  # Here, so that a download shows its progress.
    with working("Starting Spark"):
        warm.start(idle)
    click.echo(f"The warm Spark is running. Stop it: dbt-wap spark stop{target.settings.flags}")


@spark.command()
@with_target
def stop(target: Target) -> None:
    """Stop this project's warm Spark.

    \b
      dbt-wap spark stop
    """
    click.echo("Stopped the warm Spark." if _warm(target).stop() else "No warm Spark is running.")


@spark.command()
@json_option
@with_target
def status(target: Target, as_json: bool) -> None:
    """Say whether this project has a warm Spark, and whether this target would use it.

    \b
      dbt-wap spark status --json
    """
    warm = _warm(target)
    found = warm.find() or {}
    suits = found.get("fingerprint") == warm.fingerprint
    if as_json:
        print_json({"running": bool(found), "usable": suits} | {key: found.get(key) for key in ("pid", "idle_seconds")})
    elif found:
        mismatch = "it has other jars, settings or environment. Renew it: dbt-wap spark start"
        use = "this target uses it" if suits else mismatch
        click.echo(f"A warm Spark is running (process {found['pid']}), and {use}.")
    else:
        click.echo("No warm Spark is running.")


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
        for jar in needed_jars(launch_for(target.settings, progress)):
            # Under one name, a newer release's replaces the older, which would otherwise shadow it.
            name = "dbt-spark-wap.jar" if jar.name.startswith("dbt-spark-wap") else jar.name
            click.echo(shutil.copyfile(jar, folder / name))
    except OSError as error:
        raise WapError(f"Cannot copy the jars into {folder}: {error.strerror or error}.") from error
