"""Gives a column its declared or inferred type, and spells its values as Spark reads that type."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.dates import DATE_LIKE, Doubt, Moment, read_moments
from dbt.wap.write.seeds.number_types import NumberType, infer_type, number_type
from dbt.wap.write.seeds.numbers import Habits, Readings, read_numbers, settle

Values = Sequence[str | None]

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}
_MOMENT_TYPES = ("date", "timestamp", "timestamp_ltz", "timestamp_ntz")
_TEXT_ELSEWHERE = ("varchar", "char", "text")  # Spark wants a length, or lacks the type.
_CORRECT = "Correct the value or the type"
_SAMPLED = 100
_POWER_OR_CODE = re.compile(r"\d+E\d+")


@dataclass(frozen=True)
class SeedColumn:
    name: str
    type: str  # A Spark SQL type: the declared one, or the inferred one.
    values: Values  # Text that `try_cast(value as type)` reads exactly.


def type_column(
    column: RawColumn,
    declared: str | None,
    numbers: Readings | str,
    habits: Habits,
    own_format: str | None,
    usual_format: str | None,
) -> SeedColumn:
    """`own_format` is the `date_format` of this column alone, so it says that the column holds dates."""
    kind = (declared or "").strip().lower()
    if kind in _MOMENT_TYPES or (own_format and not declared):
        moments = read_moments(column, own_format or usual_format, is_declared=True)
        if isinstance(moments, Doubt):
            raise column.error(*moments, moments.way_out(column.name))
        kind = kind or _moment_type(moments)
        return SeedColumn(column.name, declared or kind, _moments(column, kind, moments))
    if not declared:
        return SeedColumn(column.name, *_infer(column, numbers, habits, usual_format))
    if target := number_type(kind):
        return SeedColumn(column.name, declared, _numbers(column, target, numbers, habits))
    values = _booleans(column) if kind == "boolean" else column.as_text()
    return SeedColumn(column.name, "string" if kind in _TEXT_ELSEWHERE else declared, values)


def _infer(column: RawColumn, readings: Readings | str, habits: Habits, date_format: str | None) -> tuple[str, Values]:
    texts = column.texts
    if not texts:
        return "string" if any(column.as_text()) else "bigint", column.as_text()
    if not isinstance(readings, str):
        if inferred := infer_type(settle(column, readings, habits, is_declared=False, scale=None)):
            if inferred[0] == "bigint" and (power := next(filter(_POWER_OR_CODE.fullmatch, texts), None)):
                column.note(power, f"is read as {inferred[1][power]}, but may be a code", "Declare it bigint")
            return inferred[0], column.rewritten(inferred[1])
    elif all(text.lower() in ("true", "false") for text in texts):
        return "boolean", _booleans(column)
    elif isinstance(moments := read_moments(column, date_format, is_declared=False), Doubt):
        if _mostly(DATE_LIKE.match, texts) or (date_format and moments.text != texts[0]):
            column.note(moments.text, f"{moments.cause}, so the column stays text", moments.way_out(column.name))
        elif readings and _mostly(_is_number, texts):
            way_out = "Correct it, delete a row of units or totals, declare a numeric type to read `(5)` or `5-`"
            column.note(readings, "is not a number like the others, so the column stays text", way_out)
        elif all(cell.startswith(" ") for cell in column.cells if cell):
            column.note(texts[0], "keeps a space before it, as all its values do", "Delete spaces after delimiters")
    elif finer := next((text for text, moment in moments.items() if len(moment.fraction) > 6), None):
        column.note(finer, "is finer than microseconds, so the column stays text", "Declare it `timestamp` to cut that")
    else:
        return _moment_type(moments), _moments(column, _moment_type(moments), moments)
    return "string", column.as_text()


def _mostly(is_of_kind: Callable[[str], object], texts: Sequence[str]) -> bool:
    return 2 * sum(bool(is_of_kind(text)) for text in texts[:_SAMPLED]) > min(len(texts), _SAMPLED)


def _is_number(text: str, decimal_mark: str | None = None) -> bool:
    return not isinstance(read_numbers([text], True, decimal_mark), str)


def _numbers(column: RawColumn, target: NumberType, readings: Readings | str, habits: Habits) -> Values:
    declared = f"the column is declared {target.name}"
    if isinstance(readings, str):
        cause = "differs in its unit" if _is_number(readings, habits.stated) else "is not a number"
        raise column.error(readings, f"{cause}, and {declared}", _CORRECT)
    numbers, spelled = settle(column, readings, habits, is_declared=True, scale=target.scale), {}
    for text, number in numbers.items():
        try:
            spelled[text] = target.spell(number)
        except ValueError as reason:
            raise column.error(text, f"{reason}, and {declared}", _CORRECT) from None
    if rounded := next((text for text in numbers if target.surprises(numbers[text], spelled[text])), None):
        column.note(rounded, f"is rounded, as {declared}", "Declare a `decimal(p,s)` that holds every digit")
    return column.rewritten(spelled)


def _booleans(column: RawColumn) -> Values:
    for text in column.texts:
        if text.lower() not in _BOOLEANS:
            raise column.error(text, "is not a boolean", "Write true or false")
    return column.rewritten({text: _BOOLEANS[text.lower()] for text in column.texts})


def _moment_type(moments: dict[str, Moment]) -> str:
    return "timestamp" if any(moment.clock for moment in moments.values()) else "date"


def _moments(column: RawColumn, kind: str, moments: dict[str, Moment]) -> Values:
    zoned = {moment.zone: text for text, moment in moments.items() if moment.zone and kind == "timestamp_ntz"}
    if len(zoned) > 1:
        raise column.error([*zoned.values()][1], "has another zone, which timestamp_ntz drops", "Declare it timestamp")
    for text, moment in moments.items():
        has_time = kind == "date" and bool(moment.clock.strip("0:") or moment.fraction)
        losses = {"time": has_time, "zone": moment.zone in zoned, "last digits": len(moment.fraction) > 6}
        if lost := next(filter(losses.get, losses), None):
            column.note(text, f"loses its {lost} as a {kind}", "Shorten it in the file")
            break
    if kind == "date":
        return column.rewritten({text: moment.day for text, moment in moments.items()})
    return column.rewritten(
        {text: each.timestamp.removesuffix(each.zone if zoned else "") for text, each in moments.items()}
    )
