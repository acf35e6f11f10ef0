"""Tables for people and JSON for programs."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# A pipe has no width, and a name that is cut or wrapped cannot be searched for.
_UNBOUNDED = 100_000

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, default=str, ensure_ascii=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    for row in rows:
        # As `Text`, a value is never read as markup.
        table.add_row(*(Text(_printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=_UNBOUNDED)).print(table)


def _printable(cell: object) -> str:
    text = "NULL" if cell is None else str(cell)
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def progress(text: str) -> None:
    click.echo(text, err=True)


def moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
