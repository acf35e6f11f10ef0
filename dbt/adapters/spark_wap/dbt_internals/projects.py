"""Finds a project, its profile and its target as a dbt command would, without running one."""

import json
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from dbt.wap.core.errors import WapError


@dataclass(frozen=True)
class FoundProject:
    root: Path
    name: str
    target: str
    credentials: Any
    flags: list[str]  # They lead a dbt command to the same target.


def find_project(options: Mapping[str, str | None]) -> FoundProject:
    """`options` are dbt's own, by the names of their flags."""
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
    try:
        profile = load_profile(str(root), variables, options["profile"], options["target"])
    except (TypeError, AttributeError) as error:  # dbt does not check its outer levels.
        raise WapError(
            f"{profiles / 'profiles.yml'} is not laid out as a profile ({error}). "
            "Under the profile's name it needs `target`, and `outputs` with a mapping for each target."
        ) from None
    name = str(ProfileRenderer(variables).render_value(load_raw_project(str(root)).get("name")))
    given = {**options, "project-dir": str(root), "profiles-dir": str(profiles)}
    flags = [part for key, value in given.items() if value for part in (f"--{key}", value)]
    return FoundProject(root, name, profile.target_name, profile.credentials, flags)


def parse_project(flags: Sequence[str]) -> tuple[Any, Any]:
    """The manifest, and the adapter that dbt made for it."""
    manifest = _invoke(
        ["parse", *flags], "The project does not parse, so its tests are unknown. Give `--vars` if it needs any."
    )
    return manifest, _adapter_for(manifest)


def select_nodes(manifest: Any, flags: Sequence[str]) -> tuple[list[str], Any]:
    """The ids that `dbt build` would select, and the adapter that dbt has made anew."""
    kinds = [part for each in ("model", "seed", "snapshot", "test", "unit_test") for part in ("--resource-type", each)]
    with redirect_stdout(StringIO()):
        arguments = ["ls", *kinds, "--output", "json", "--output-keys", "unique_id", *flags]
        lines = _invoke(arguments, "dbt cannot select that.", manifest)
    return [json.loads(each)["unique_id"] for each in lines], _adapter_for(manifest)


def build_without_tests(flags: Sequence[str]) -> None:
    kinds = [part for each in ("model", "seed", "snapshot") for part in ("--resource-type", each)]
    _invoke(["build", *kinds, *flags], "The full build failed, so there is nothing to compare with.")


def _invoke(arguments: Sequence[str], failure: str, manifest: Any = None) -> Any:
    """It leaves `target/` as the last dbt command did, for `dbt retry`."""
    from dbt.cli.main import dbtRunner

    done: Any = dbtRunner(manifest).invoke([*arguments, "--log-level", "none", "--no-write-json"])
    if not done.success:
        errors = [each.message for each in getattr(done.result, "results", ()) if each.status == "error"]
        raise WapError("\n".join([failure, *map(str, errors or [done.exception])]))
    return done.result


def _adapter_for(manifest: Any) -> Any:
    from dbt.adapters.factory import get_adapter_by_type

    adapter = get_adapter_by_type("spark_wap")
    adapter.set_macro_resolver(manifest)
    manifest.build_flat_graph()
    return adapter
