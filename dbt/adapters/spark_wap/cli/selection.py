"""dbt's flags for choosing nodes."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_OPTIONS = {
    "select": "The nodes, as for dbt. Quote several, or repeat the flag.",
    "exclude": "Nodes to leave out.",
    "selector": "A selector of selectors.yml.",
    "state": "The folder of the manifest that `state:` compares with.",
}


def with_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command `selection`, as flags for dbt."""

    @functools.wraps(command)
    def run(*first: Any, **arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        given["state"] = [str(Path(each).absolute()) for each in given["state"]]
        flags = [part for name, values in given.items() for each in values for part in (f"--{name}", each)]
        command(*first, selection=flags, **arguments)

    for name, text in reversed(_OPTIONS.items()):
        run = click.option(f"--{name}", *["-s"] * (name == "select"), multiple=True, help=text)(run)
    return run
