"""Finds the project, profile and target as dbt does, and opens their lake."""

import contextlib
import functools
import re
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from dbt_common.exceptions import DbtBaseException

from dbt.adapters.spark_wap.dbt_internals.invocation import locating_flags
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

    def parse(self) -> Any:
        """The project's manifest as it is now."""
        from dbt.cli.main import dbtRunner

        parsed = dbtRunner().invoke(["parse", "--log-level", "none", "--no-write-json", *self.dbt_flags])
        if not parsed.success:
            raise WapError(f"The project does not parse, so its tests are unknown.\n{parsed.exception}")
        return parsed.result


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    """Adds dbt's flags to a command, and passes it the opened `Target` first."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = {name: arguments.pop(name.replace("-", "_")) for name in _OPTIONS}
        try:
            target = _open(options)
            try:
                command(target, **arguments)
            finally:
                target.close()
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


BRANCH_NAMES = completing(lambda lake: [STAGING, *(entry.name for entry in lake.branches())])
TEST_NAMES = completing(lambda lake: (test.name for test in lake.memory.project().tests.values()))
RELATION_NAMES = completing(lambda lake: lake.memory.project().builders)


def _open(options: dict[str, str | None]) -> Target:
    from dbt.cli.resolvers import default_profiles_dir, default_project_dir
    from dbt.config.project import load_raw_project
    from dbt.config.renderer import ProfileRenderer
    from dbt.config.runtime import load_profile
    from dbt.config.utils import parse_cli_vars
    from dbt.flags import set_flags
    from dbt_common.clients.system import get_env
    from dbt_common.context import set_invocation_context

    root = Path(options["project-dir"] or default_project_dir()).absolute()
    profiles = Path(options["profiles-dir"] or default_profiles_dir()).absolute()
    if not (root / "dbt_project.yml").is_file():
        raise WapError(f"There is no dbt_project.yml in {root}. Run this in a dbt project, or pass --project-dir.")
    set_invocation_context(get_env())
    set_flags(Namespace(PROFILES_DIR=str(profiles), PROJECT_DIR=str(root), LOG_CACHE_EVENTS=False))
    variables = parse_cli_vars(options["vars"] or "{}")
    profile = load_profile(str(root), variables, options["profile"], options["target"])
    if not isinstance(profile.credentials, SparkWapCredentials):
        raise WapError(
            f"Target {profile.target_name} has type {profile.credentials.type}, not spark_wap. Use --target."
        )
    name = str(ProfileRenderer(variables).render_value(load_raw_project(str(root)).get("name")))
    flags = locating_flags(click.get_current_context())
    settings = profile.credentials.settings(root, name, profile.target_name, Path("logs"), flags)
    given = {**options, "project-dir": str(root), "profiles-dir": str(profiles)}
    dbt_flags = [part for key, value in given.items() if value for part in (f"--{key}", value)]
    return Target(settings, root, profile.credentials, dbt_flags)
