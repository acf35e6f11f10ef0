"""Tables for people and JSON for programs."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dbt.wap.core.clock import DURATION_FORM, seconds_in
from dbt.wap.core.words import count, printable
from dbt.wap.spark.sessions.session import Result

# A pipe has no width, and a name that is cut or wrapped cannot be searched for.
_UNBOUNDED = 100_000
_COLOURS = {
    **dict.fromkeys(("published", "ready", "pass", "added"), "green"),
    **dict.fromkeys(("awaiting", "running", "warn", "waived", "changed", "pending"), "yellow"),
    **dict.fromkeys(("rejected", "conflict", "interrupted", "fail", "error", "dropped", "partial"), "red"),
}
_COLOURED_COLUMNS = ("state", "change", "result")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def limit_option(default: int, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    text = f"The most {what} to show; 0 for all."
    return click.option(
        "--limit", type=click.IntRange(min=0, max=2**31 - 2), default=default, show_default=True, help=text
    )


def print_json(document: object) -> None:
    click.echo(json.dumps(_strict(document), indent=2, default=str, ensure_ascii=False))


def _strict(value: object) -> object:
    """JSON has no NaN, and only text as keys."""
    if isinstance(value, Mapping):
        return {str(key): _strict(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_strict(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    for row in rows:
        # As `Text`, a value is never read as markup.
        cells = [Text(printable(cell)) for cell in row]
        for header, cell in zip(headers, cells, strict=True):
            cell.style = _COLOURS.get(cell.plain, "") if header in _COLOURED_COLUMNS else ""
        table.add_row(*cells)
    console = Console()
    (console if console.is_terminal else Console(width=_UNBOUNDED)).print(table)


def cut(result: Result, limit: int) -> dict[str, object]:
    """The JSON fields of a query that was run with one row more than `limit`."""
    rows = result.rows[: limit or None]
    return {"columns": [each.name for each in result.columns], "rows": rows, "truncated": len(rows) < len(result.rows)}


def print_rows(result: Result, limit: int) -> None:
    rows = result.rows[: limit or None]
    truncated = len(rows) < len(result.rows)
    print_table([column.name for column in result.columns], rows)
    click.echo(f"({'the first ' * truncated}{count(len(rows), 'row')}{'; --limit 0 shows all' * truncated})")


def progress(text: str) -> None:
    click.echo(text, err=True)


def working(text: str) -> AbstractContextManager[object]:
    """A spinner, on a terminal alone."""
    console = Console(stderr=True)
    return console.status(Text(text)) if console.is_terminal else nullcontext()


def confirm(question: str, *, yes: bool) -> None:
    if not yes:
        click.confirm(f"{question} (--yes skips this question)", abort=True, err=True)


def duration(_: click.Context, __: click.Parameter, text: str) -> int:
    """A callback that gives seconds."""
    if (seconds := seconds_in(text)) is None:
        raise click.BadParameter(f"Give {DURATION_FORM}.")
    return seconds
