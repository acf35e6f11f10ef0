"""Tells OpenLineage what reached main, and what was kept from it. Nothing that happens here changes a run's result."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dbt.wap.core.errors import Notify, UnknownOutcomeError, WapError, needs_extra
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake

if TYPE_CHECKING:
    from openlineage.client.event_v2 import RunEvent

    from dbt.wap.monitor.lineage.events import Events

_VARIABLES = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_FILES = ("openlineage.yml", "~/.openlineage/openlineage.yml")


def announce_publication(lake: Lake, number: int, notify: Notify, outcome: Outcome | None = None) -> None:
    """Call it outside the lock. One that is still pending is left to whoever ends it."""
    _announce(lake, lambda events: events.of_publication(number, outcome), notify)


def announce_rejection(lake: Lake, outcome: Outcome, text: str, notify: Notify) -> None:
    """For a command that failed. If only its maintenance did, the publication stands."""
    if not outcome.released:
        _announce(lake, lambda events: events.of_failure(text, outcome), notify)


def announce_error(lake: Lake, error: WapError, notify: Notify) -> None:
    if not isinstance(error, UnknownOutcomeError):  # That publication has a run of its own, once it ends.
        _announce(lake, lambda events: events.of_failure(str(error), None), notify)


def is_configured() -> bool:
    """Looks where the client would, as importing it takes time."""
    if os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true":
        return False
    if any(value and name.startswith(_VARIABLES) for name, value in os.environ.items()):
        return True
    return any(_is_file(each) for each in _FILES)


def _is_file(path: str) -> bool:
    try:
        return Path(path).expanduser().is_file()
    except (OSError, RuntimeError):  # A container's user may have no home.
        return False


def _announce(lake: Lake, make: Callable[["Events"], Sequence["RunEvent"]], notify: Notify) -> None:
    if not is_configured():
        return
    try:
        with needs_extra("openlineage", "Sending them"):
            from dbt.wap.monitor.lineage.delivery import deliver
            from dbt.wap.monitor.lineage.events import Events
            from dbt.wap.monitor.lineage.parent import parent_run
        if events := make(Events(lake, parent_run(notify))):
            deliver(events, notify)
    except Exception as error:
        cause = str(error) if isinstance(error, WapError) else f"They could not be made ({type(error).__name__})."
        notify(f"No OpenLineage events were sent. {cause}")
