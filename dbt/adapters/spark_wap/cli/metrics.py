"""`dbt-wap metrics`."""

import csv
import sys
from collections.abc import Sequence
from typing import Any

import click
from rich.filesize import decimal

from dbt.adapters.spark_wap.cli.names import relation_among
from dbt.adapters.spark_wap.cli.output import json_option, limit_option, print_json, print_table
from dbt.adapters.spark_wap.cli.target import RELATION_NAMES, Target, with_target
from dbt.wap.core.clock import moment
from dbt.wap.core.public import public_names
from dbt.wap.monitor.writes import Figures
from dbt.wap.state.metrics import Write

_BARS = "▁▂▃▄▅▆▇█"
_HEAD = ("relation", "time", "run", "publication")
_FATES = ("inserted", "updated", "deleted", "copied", "quarantined")
_FIGURES = public_names(Figures).values()


def _row(write: Write) -> dict[str, Any]:
    head = (write.relation, moment(write.at_ms), f"r{write.command}", write.publication)
    figures = {name: write.figures.get(name) for name in _FIGURES}
    return {**dict(zip(_HEAD, head, strict=True)), **figures, "advice": list(write.advice)}


def _trend(values: Sequence[float | None]) -> str:
    most = max((each or 0 for each in values), default=0) or 1
    return "".join(_BARS[round((each or 0) / most * (len(_BARS) - 1))] for each in values)


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(cell) if isinstance(cell, list) else cell
    return f"'{text}" if isinstance(text, str) and text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


@click.command()
@click.argument("model", required=False, shell_complete=RELATION_NAMES)
@limit_option(20, "writes of each relation")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV instead.")
@json_option
@with_target
def metrics(target: Target, model: str | None, limit: int, as_csv: bool, as_json: bool) -> None:
    """Show what each write of MODEL did, or the trend of every relation. Rejected runs are there too.

    \b
      dbt-wap metrics sales
      dbt-wap metrics --limit 0 --csv > writes.csv
    """
    lake = target.lake
    names = lake.metrics.relations()
    if model is not None:
        names = [relation_among(lake, model, names, "the relations that dbt has written")]
    series = [[_row(each) for each in lake.metrics.of_relation(name, limit or None)] for name in names]
    rows = [row for each in series for row in each]
    if as_json:
        print_json(rows)
    elif as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([[*_HEAD, *_FIGURES, "advice"], *(map(_as_text, row.values()) for row in rows)])
    elif not rows:
        click.echo("dbt has written nothing yet.")
    elif model is None:
        headers = ["relation", "last write", "rows", "size", "files", "rows over time", "written", "seconds"]
        print_table(headers, [_trend_cells(each) for each in series if each])
    else:
        headers = ["run", "time", "publication", "rows", *_FATES, "files", "written", "scanned", "seconds"]
        print_table(headers, map(_write_cells, rows))
        for advice in rows[-1]["advice"]:
            click.echo(f"Advice: {advice}")


def _trend_cells(rows: Sequence[dict[str, Any]]) -> list[str]:
    last = rows[-1]
    sizes = (_number(last["rows"]), decimal(last["bytes"]), _number(last["files"]))
    trends = (_trend([row[key] for row in rows]) for key in ("rows", "records_added", "seconds"))
    return [last["relation"], last["time"], *sizes, *trends]


def _write_cells(row: dict[str, Any]) -> list[object]:
    return [
        *(row["run"], row["time"], row["publication"] or "none", _number(row["rows"])),
        *(_number(row[f"rows_{fate}"]) for fate in _FATES),
        f"+{row['files_added']:,} -{row['files_removed']:,}",
        *(decimal(row["bytes_added"]), decimal(row["bytes_scanned"] or 0), f"{row['seconds']:.1f}"),
    ]
