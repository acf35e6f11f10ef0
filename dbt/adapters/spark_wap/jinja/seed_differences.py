"""Finds the columns of a seed that dbt's own loader would read otherwise."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.messages import excerpt
from dbt.wap.write.seeds.reader import Seed
from dbt.wap.write.seeds.values import SeedColumn

# dbt's loader is slow, and treats alike the cells that differ only in these digits.
_SHAPE = str.maketrans("23456789", "11111111")
_TYPES = {bool: "boolean", date: "date", datetime: "timestamp", str: "string"}


def differences_from_dbt(seed: Seed, *, has_date_format: bool, has_decimal_mark: bool) -> Iterator[str]:
    """A note for each, unless a setting asked for that reading."""
    for column in seed.columns:
        is_asked_for = (
            has_date_format if column.type in ("date", "timestamp") else has_decimal_mark and column.type != "string"
        )
        if column.name in seed.inferred and not is_asked_for:
            yield from _first_difference(seed.inferred[column.name], column)


def _first_difference(raw: RawColumn, column: SeedColumn) -> list[str]:
    samples: dict[str, tuple[str, str | None]] = {}
    for cell, value in dict(zip(raw.cells, column.values, strict=True)).items():
        samples.setdefault(cell.translate(_SHAPE), (cell, value))
    try:
        (dbt_type,) = _type_tester().run([(cell,) for cell, _ in samples.values()], [column.name])
    except ArithmeticError:  # dbt trips over a code such as `1e9999999`.
        return []
    # dbt opens the file as text, which leaves no carriage return.
    readings = [(cell, value, dbt_type.cast(cell.replace("\r", "\n"))) for cell, value in samples.values()]
    differing = [each for each in readings if not _agree(*each[1:], column.type)]
    if not differing:
        return []
    # Among codes, `007` is a better example than `12`.
    cell, value, theirs = min(differing, key=lambda each: str(each[2]) == each[1])
    ours = "stays text" if column.type == "string" else f"is read as the {column.type} {value}"
    other = "keeps the text" if theirs == cell else f"reads {excerpt('null' if theirs is None else str(theirs))}"
    return [str(raw.error(cell.strip(), f"{ours}, where dbt {other}", "Declare the type that you mean"))]


def _agree(value: str | None, theirs: object, kind: str) -> bool:
    if theirs is None or value is None:
        return theirs is value
    if isinstance(theirs, Decimal):  # dbt keeps 28 digits, as the plus does.
        return kind not in _TYPES.values() and (value == "NaN" or theirs == +Decimal(value))
    return _TYPES[type(theirs)] == kind and (kind != "string" or theirs == value)


@cache
def _type_tester() -> Any:
    from dbt_common.clients.agate_helper import build_type_tester

    return build_type_tester(())
