"""Finds the project, profile and target as dbt does, and opens their lake."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from dbt_common.exceptions import DbtBaseException

from dbt.adapters.spark_wap.dbt_internals.invocation import locating_flags
from dbt.adapters.spark_wap.dbt_internals.projects import find_project, parse_project
from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.wap.commands.undo import UndoRefusedError
from dbt.wap.core.errors import ConflictError, WapError
from dbt.wap.core.names import STAGING
from dbt.wap.core.secrets import without_secrets
from dbt.wap.core.settings import Settings
from dbt.wap.lake.lake import Lake

_FOLDER = click.Path(exists=True, file_okay=False)
_OPTIONS = {
    "project-dir": (_FOLDER, "The folder of dbt_project.yml. Default: this one, or the nearest above."),
    "profiles-dir": (_FOLDER, "The folder of profiles.yml. Default: this one, then ~/.dbt."),
    "profile": (str, "The profile, if not the project's own."),
    "target": (str, "The target, if not the profile's default."),
    "vars": (str, "Variables as YAML, as for dbt."),
}


class Failure(click.ClickException):
    exit_code = 2


class Refusal(click.ClickException):
    exit_code = 1


@dataclass(frozen=True)
class Target:
    settings: Settings
    root: Path
    credentials: SparkWapCredentials
    dbt_flags: list[str]  # They lead a dbt command to the same target.

    @functools.cached_property
    def lake(self) -> Lake:
        return Lake(self.settings)

    def close(self) -> None:
        if "lake" in vars(self):
            self.lake.close()

    def parse(self) -> tuple[Any, Any]:
        """The project's manifest as it is now, and its adapter."""
        return parse_project(self.dbt_flags)


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    """Adds dbt's flags to a command, and passes it the opened `Target` first."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = {name: arguments.pop(name.replace("-", "_")) for name in _OPTIONS}
        try:
            with contextlib.closing(_open(options)) as target:
                command(target, **arguments)
        except (ConflictError, UndoRefusedError) as error:
            raise Refusal(str(error)) from None
        except (WapError, DbtBaseException) as error:
            raise Failure(without_secrets(re.sub(r"Runtime Error\s+", "", str(error)))) from None

    for name, (kind, text) in reversed(_OPTIONS.items()):
        variable = name.replace("-", "_").upper()
        variables = None if name == "vars" else [f"DBT_ENGINE_{variable}", f"DBT_{variable}"]
        names = [f"--{name}", *(["-t"] if name == "target" else [])]
        run = click.option(*names, type=kind, envvar=variables, help=text)(run)
    return run


def completing(names: Callable[[Lake], Iterable[str]]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Offers a shell the names that the target's state has. A target that cannot be opened offers none."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        options = {name: context.params.get(name.replace("-", "_")) for name in _OPTIONS}
        with (
            contextlib.suppress(WapError, DbtBaseException),
            context.scope(cleanup=False),
            contextlib.closing(_open(options).lake) as lake,
        ):
            return sorted(name for name in set(names(lake)) if name.startswith(typed))
        return []

    return complete


BRANCH_NAMES = completing(lambda lake: [STAGING, *(entry.name for entry in lake.branches.listed())])
TEST_NAMES = completing(lambda lake: (test.name for test in lake.projects.of_target().tests.values()))
RELATION_NAMES = completing(lambda lake: lake.projects.of_target().builders)


def branch_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--branch", "-b", shell_complete=BRANCH_NAMES, help=f"The branch. Default: {default}.")


def _open(options: dict[str, str | None]) -> Target:
    found = find_project(options)
    if not isinstance(found.credentials, SparkWapCredentials):
        raise WapError(f"Target {found.target} has type {found.credentials.type}, not spark_wap. Use --target.")
    flags = locating_flags(click.get_current_context())
    settings = found.credentials.settings(found.root, found.name, found.target, Path("logs"), flags)
    return Target(settings, found.root, found.credentials, found.flags)
