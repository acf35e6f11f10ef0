"""Types of option that several commands take."""

import click

from dbt.wap.durations import FORM, seconds_in


def duration(_: click.Context, __: click.Parameter, text: str) -> int:
    """A callback that gives seconds."""
    if (seconds := seconds_in(text)) is None:
        raise click.BadParameter(f"Give {FORM}.")
    return seconds
