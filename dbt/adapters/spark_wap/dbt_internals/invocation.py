"""Everything that the adapter takes from dbt without a documented interface.

That is: the event callback and its exceptions, click's context, the selection, and a test's rendered arguments.
The first three are checked when a command starts, and a command whose last event never comes fails unpublished.
"""

import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import click
from click.core import ParameterSource
from dbt_common.events.base_types import EventMsg
from dbt_common.events.event_manager_client import add_callback_to_manager
from dbt_common.invocation import get_invocation_id

from dbt.adapters.spark_wap.dbt_internals.collector import seldom_collecting
from dbt.wap.core.errors import WapError

_EVENTS = (
    "ConcurrencyLine",
    "NodeStart",
    "NodeFinished",
    "LogHookEndLine",
    "EndRunResult",
    "CommandCompleted",
)
_RETRIED_STATUSES = ("error", "fail", "skipped", "runtime error", "partial success")
_LOCATING_FLAGS = ("project_dir", "profiles_dir", "profile", "target")


class NotPublished(click.ClickException):
    """Raised from dbt's last event, this makes the exit status 1. The reason has been logged already."""

    def show(self, file: IO[Any] | None = None) -> None:
        pass


@dataclass(frozen=True)
class Retried:
    invocation_id: str
    selection: frozenset[str]


class Invocation:
    def __init__(self, context: click.Context, args: Any) -> None:
        self._context = context
        self._args = args
        self.id: str = get_invocation_id()
        self.command: str = args.which  # For a retry, the command that it retries.

    @classmethod
    def current(cls, config: Any) -> "Invocation | None":
        """None if the adapter is being used by a program, outside any dbt command."""
        context = click.get_current_context(silent=True)
        if context is None or not str(getattr(context.command.callback, "__module__", "")).startswith("dbt.cli"):
            return None
        from dbt.events import types

        from dbt import selected_resources

        missing = [name for name in _EVENTS if not hasattr(types, name)]
        missing += [] if hasattr(selected_resources, "SELECTED_RESOURCES") else ["the selection"]
        missing += [] if isinstance(context.obj, dict) and "flags" in context.obj else ["the command's flags"]
        if missing:
            raise WapError(
                f"This version of dbt-core does not give the adapter {', '.join(missing)}, so it cannot "
                "publish safely. Install dbt-core 1.11."
            )
        return cls(context, getattr(config, "args", None) or context.obj["flags"])

    def listen(self, on_event: Callable[[str, Any], None], on_close: Callable[[], None]) -> None:
        def callback(message: EventMsg) -> None:
            on_event(message.info.name, message.data)

        add_callback_to_manager(callback)
        self._context.with_resource(seldom_collecting())
        self._context.call_on_close(on_close)

    def option(self, name: str) -> Any:
        return getattr(self._args, name.upper(), None)

    @property
    def locating_flags(self) -> str:
        return locating_flags(self._context)

    def selection(self) -> frozenset[str]:
        """Valid once dbt has selected, and not for a retry, which leaves an earlier command's in place."""
        from dbt import selected_resources

        return frozenset(selected_resources.SELECTED_RESOURCES)

    def retried(self, root: Path, target_path: str) -> Retried | None:
        """Must be read before dbt overwrites run_results.json."""
        if self._context.command.name != "retry":
            return None
        path = root / (self._context.obj["flags"].state or target_path) / "run_results.json"
        try:
            earlier: Mapping[str, Any] = json.loads(path.read_text(encoding="utf-8"))
            statuses = (*_RETRIED_STATUSES, *(["warn"] if self.option("warn_error") else []))
            again = (each["unique_id"] for each in earlier["results"] if each["status"] in statuses)
            selection = frozenset(each for each in again if not each.startswith("operation."))
            return Retried(earlier["metadata"]["invocation_id"], selection)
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
                flags[name] = f" --{name.replace('_', '-')} {shlex.quote(str(each.params[name]))}"
    return "".join(flags.values())


def rendered_arguments(test: Any, config: Any, manifest: Any) -> Mapping[str, Any]:
    """A generic test's arguments as its macro would get them, with `ref` and `var` resolved."""
    from dbt.clients.jinja import GENERIC_TEST_KWARGS_NAME, add_rendered_test_kwargs
    from dbt.context.providers import generate_runtime_model_context

    context = generate_runtime_model_context(test, config, manifest)
    add_rendered_test_kwargs(context, test)
    return dict(context[GENERIC_TEST_KWARGS_NAME])
