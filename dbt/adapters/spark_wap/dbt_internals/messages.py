"""How the engine's words reach dbt's log, and its errors reach dbt."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbt_common import ui
from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import DbtDatabaseError, DbtRuntimeError, EventCompilationError

from dbt.wap.core.errors import SparkError, WapError


@contextmanager
def user_errors() -> Iterator[None]:
    """dbt shows its own exceptions without a traceback."""
    try:
        yield
    except SparkError as error:
        raise DbtDatabaseError(str(error)) from None
    except WapError as error:
        raise DbtRuntimeError(str(error)) from None


def info(text: str) -> None:
    fire_event(Note(msg=text), level=EventLevel.INFO)


def success(text: str) -> None:
    info(ui.green(text))


def warning(text: str) -> None:
    """Never raises: under `--warn-error` that would break off a command between two steps."""
    try:
        fire_event(Note(msg=ui.warning_tag(text)), level=EventLevel.WARN)
    except EventCompilationError:
        info(ui.warning_tag(text))


def error(text: str) -> None:
    first, *rest = text.split("\n")
    fire_event(Note(msg="\n".join([ui.red(first), *rest])), level=EventLevel.ERROR)
