"""The dbt command that is running: its events, flags and selection, and the command that it retries.

They are checked when a command starts, and a command whose last event never comes fails unpublished.
"""

import json
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from dbt_common.events.base_types import EventMsg
from dbt_common.events.event_manager_client import add_callback_to_manager
from dbt_common.invocation import get_invocation_id

from dbt.adapters.spark_wap.dbt_internals.collector import seldom_collecting
from dbt.wap.core.errors import WapError
from dbt.wap.lake.temporary_copy import lasting_folder

# Each event that the adapter follows, with the fields that it reads.
EVENTS = {
    "ConcurrencyLine": (),
    "NodeStart": ("node_info",),
    "NodeFinished": ("node_info", "run_result"),
    "LogHookEndLine": ("status",),
    "EndRunResult": ("success",),
    "ArtifactWritten": ("artifact_path",),
    "CommandCompleted": ("success",),
}
_RETRIED_STATUSES = ("error", "fail", "skipped", "runtime error", "partial success")
_LOCATING_FLAGS = ("project_dir", "profiles_dir", "profile", "target")


@dataclass(frozen=True)
class Retried:
    invocation_id: str
    selection: frozenset[str]
    half_built: frozenset[str]  # Microbatch models of which dbt runs only the batches that failed.


@dataclass(frozen=True)
class Event:
    kind: str
    subject: str = ""  # A node's id, or a file.
    succeeded: bool = False
    status: str = ""
    failures: int = 0


def translate(name: str, data: Any) -> Event | None:
    if name == "ConcurrencyLine":
        return Event("selected")
    if name == "NodeStart":
        return Event("node started", data.node_info.unique_id)
    if name == "NodeFinished":
        result = data.run_result
        return Event("node finished", data.node_info.unique_id, status=result.status, failures=result.num_failures)
    if name == "LogHookEndLine":  # A status that is not known counts as a failure.
        return Event("hook finished", succeeded=data.status == "success")
    if name == "ArtifactWritten" and Path(data.artifact_path).name == "run_results.json":
        return Event("results written", data.artifact_path)
    if name in ("EndRunResult", "CommandCompleted"):
        return Event("nodes finished" if name == "EndRunResult" else "completed", succeeded=data.success)
    return None


def missing_parts() -> list[str]:
    from dbt.events import types

    from dbt import selected_resources

    missing = [] if hasattr(selected_resources, "SELECTED_RESOURCES") else ["the selection"]
    for name, fields in EVENTS.items():
        if not hasattr(types, name) or not all(hasattr(getattr(types, name)().pb_msg, each) for each in fields):
            missing.append(f"the event {name}")
    return missing


class Invocation:
    def __init__(self, context: click.Context, config: Any) -> None:
        self._context = context
        self._args = getattr(config, "args", None) or context.obj["flags"]
        self.id: str = get_invocation_id()
        self.command: str = self._args.which  # For a retry, the command that it retries.
        self.is_partial = bool(self.option("empty") or self.option("sample"))
        self.retried = self._retried(config) if context.command.name == "retry" else None
        self.followed = self._followed(config)

    @classmethod
    def current(cls, config: Any) -> "Invocation | None":
        """None if the adapter is being used by a program, outside any dbt command."""
        context = click.get_current_context(silent=True)
        if context is None or not str(getattr(context.command.callback, "__module__", "")).startswith("dbt.cli"):
            return None
        missing = missing_parts()
        missing += [] if isinstance(context.obj, dict) and "flags" in context.obj else ["the command's flags"]
        if missing:
            raise WapError(
                f"This version of dbt-core does not give the adapter {', '.join(missing)}, so it cannot "
                "publish safely. Install dbt-core 1.11."
            )
        return cls(context, config)

    def listen(self, on_event: Callable[[Event], None], on_close: Callable[[], None]) -> None:
        def callback(message: EventMsg) -> None:
            if event := translate(message.info.name, message.data):
                on_event(event)

        add_callback_to_manager(callback)
        self._context.with_resource(seldom_collecting())
        self._context.call_on_close(on_close)

    def option(self, name: str) -> Any:
        return getattr(self._args, name.upper(), None)

    @property
    def locating_flags(self) -> str:
        return locating_flags(self._context)

    def selection(self) -> frozenset[str]:
        """Valid once dbt has selected. A retry leaves an earlier command's in place, so its own comes from the file."""
        from dbt import selected_resources

        return self.retried.selection if self.retried else frozenset(selected_resources.SELECTED_RESOURCES)

    def _followed(self, config: Any) -> str | None:
        """The invocation whose results a `result:` selector reads."""
        named = getattr(config, "manifest_selectors", {}).get(self.option("selector"))
        if "result:" not in str(self.option("select")) and "'method': 'result'" not in str(named):
            return None
        with suppress(OSError, ValueError, KeyError, TypeError):  # dbt says what is wrong with `--state`.
            path = project_root(config) / self.option("state") / "run_results.json"
            return str(json.loads(path.read_text(encoding="utf-8"))["metadata"]["invocation_id"])
        return None

    def _retried(self, config: Any) -> Retried:
        """Must be read before dbt overwrites run_results.json."""
        path = project_root(config) / (self._context.obj["flags"].state or config.target_path) / "run_results.json"
        try:
            earlier: Mapping[str, Any] = json.loads(path.read_text(encoding="utf-8"))
            statuses = (*_RETRIED_STATUSES, *(["warn"] if self.option("warn_error") else []))
            again = (each["unique_id"] for each in earlier["results"] if each["status"] in statuses)
            selection = frozenset(each for each in again if not each.startswith("operation."))
            batches = {each["unique_id"]: each.get("batch_results") for each in earlier["results"]}
            half_built = frozenset(
                key for key, each in batches.items() if each and each["successful"] and each["failed"]
            )
            return Retried(earlier["metadata"]["invocation_id"], selection, half_built)
        except (OSError, ValueError, KeyError) as error:
            raise WapError(
                f"Cannot tell from {path} which command to retry. Run that command again instead."
            ) from error


def locating_flags(context: click.Context) -> str:
    """The flags on this command line that chose the project and target, to be repeated in advice."""
    flags = {}
    for each in (context.parent, context):
        for name in _LOCATING_FLAGS:
            if each is not None and each.get_parameter_source(name) == ParameterSource.COMMANDLINE:
                value = lasting_folder(str(each.params[name])) if name == "project_dir" else str(each.params[name])
                flags[name] = f" --{name.replace('_', '-')} {shlex.quote(value)}"
    return "".join(flags.values())


def project_root(config: Any) -> Path:
    """`config` is dbt's runtime configuration, or only the profile under `dbt debug`."""
    from dbt.flags import get_flags

    return Path(getattr(config, "project_root", None) or get_flags().PROJECT_DIR or ".").absolute()
