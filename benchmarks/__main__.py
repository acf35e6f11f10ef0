"""Prints the tables of docs/performance.md."""

import tempfile
from pathlib import Path

import click

from benchmarks import checks, large, refresh, reuse, scale, small, vended, year

# `checks` is last, as its Spark lives as long as this process.
PARTS = {
    "small": (small.run, 5),
    "large": (large.run, 3),
    "scale": (scale.run, 3),
    "unchanged": (reuse.small_build, 5),
    "reuse": (reuse.large_project, 1),
    "promote": (reuse.promotion, 3),
    "refresh": (refresh.run, 3),
    "year": (year.history, 3),
    "wide": (year.wide, 3),
    "vended": (vended.run, 3),
    "checks": (checks.run, 6),
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rounds", type=click.IntRange(min=1))
def main(parts: tuple[str, ...], rounds: int | None) -> None:
    for name in parts or PARTS:
        run, usual = PARTS[name]
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), rounds or usual)


main()
