"""Gives each column its declared or inferred type, and spells its values as Spark reads that type."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.dates import FRACTION_DIGITS, read_moments
from dbt.wap.write.seeds.number_types import DoesNotFit, FloatType, IntegerType, NumberType, infer_type, number_type
from dbt.wap.write.seeds.numbers import Habits, Readings, are_codes, habits_of_file, read_both_ways, settle

Values = Sequence[str | None]

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}
_NOT_FINITE = {
    "nan": "NaN",
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity"), "Infinity"),
    **dict.fromkeys(("-inf", "-infinity"), "-Infinity"),
}
_MOMENT_TYPES = ("date", "timestamp", "timestamp_ltz", "timestamp_ntz")
_CORRECT = "Correct the value or the type"


@dataclass(frozen=True)
class SeedColumn:
    name: str
    type: str  # A Spark SQL type: the declared one verbatim, or the inferred one.
    values: Values  # Text that `try_cast(value as type)` reads exactly.


def type_columns(columns: Sequence[RawColumn], declared: Mapping[str, str], delimiter: str) -> Iterator[SeedColumn]:
    """Columns are typed together because they share a decimal mark."""
    readings = [_readings(column, declared.get(column.name)) for column in columns]
    habits = habits_of_file(filter(None, readings), delimiter)
    for column, numbers in zip(columns, readings, strict=True):
        if column.name in declared:
            own = declared[column.name]
            yield SeedColumn(column.name, own, _as_declared(column, own, numbers, habits))
        else:
            yield SeedColumn(column.name, *_infer(column, numbers, habits))


def _readings(column: RawColumn, declared: str | None) -> Readings | None:
    """The column as numbers, if it is declared numeric or evidently is."""
    if declared is None:
        found = read_both_ways(column.texts)
        return None if isinstance(found, str) or are_codes(column.texts) else found
    target = number_type(declared)
    if target is None:
        return None
    special = _NOT_FINITE if isinstance(target, FloatType) else {}
    found = read_both_ways([text for text in column.texts if text.lower() not in special])
    if isinstance(found, str):
        cause = "is not a number" if isinstance(read_both_ways([found]), str) else "differs in its unit"
        raise column.error(found, f"{cause}, and the column is declared {declared}", _CORRECT)
    return found


def _infer(column: RawColumn, readings: Readings | None, habits: Habits) -> tuple[str, Values]:
    if not column.texts:
        values = column.as_text()
        return "string" if any(values) else "bigint", values
    if readings:
        if inferred := infer_type(settle(column, readings, habits)):
            name, numbers = inferred
            return name, column.rewritten(numbers)
    elif all(text.lower() in ("true", "false") for text in column.texts):
        return "boolean", _booleans(column)
    elif not isinstance(moments := read_moments(column, declared=False), str):
        if not any(moment.clock for moment in moments.values()):
            return "date", column.rewritten({text: moment.day for text, moment in moments.items()})
        if all(len(moment.fraction) <= FRACTION_DIGITS for moment in moments.values()):
            return "timestamp", column.rewritten({text: moment.timestamp for text, moment in moments.items()})
    return "string", column.as_text()


def _as_declared(column: RawColumn, declared: str, readings: Readings | None, habits: Habits) -> Values:
    name = declared.strip().lower()
    if readings and (target := number_type(name)):
        return _numbers(column, declared, target, readings, habits)
    if name == "boolean":
        return _booleans(column)
    return _moments(column, name) if name in _MOMENT_TYPES else column.as_text()


def _numbers(column: RawColumn, declared: str, target: NumberType, readings: Readings, habits: Habits) -> Values:
    numbers = settle(column, readings, habits, whole=isinstance(target, IntegerType))
    spelled = {}
    for text in column.texts:
        try:
            spelled[text] = target.spell(numbers[text]) if text in numbers else _NOT_FINITE[text.lower()]
        except DoesNotFit as reason:
            raise column.error(text, f"{reason}, and the column is declared {declared}", _CORRECT) from None
    return column.rewritten(spelled)


def _booleans(column: RawColumn) -> Values:
    for text in column.texts:
        if text.lower() not in _BOOLEANS:
            raise column.error(text, "is not a boolean", "Write true or false")
    return column.rewritten({text: _BOOLEANS[text.lower()] for text in column.texts})


def _moments(column: RawColumn, name: str) -> Values:
    moments = read_moments(column, declared=True)
    if isinstance(moments, str):
        example = "2024-12-31" if name == "date" else "2024-12-31 23:59:00"
        raise column.error(moments, f"is not a valid {name}", f"Write it like {example}")
    if name == "date":
        # Declaring `date` over timestamps is how dbt projects ask for the day alone.
        return column.rewritten({text: moment.day for text, moment in moments.items()})
    for text, moment in moments.items():
        if len(moment.fraction) > FRACTION_DIGITS:
            raise column.error(text, "is finer than the microseconds that Spark stores", "Round it")
        if moment.zone and name == "timestamp_ntz":
            raise column.error(text, "has a zone, which timestamp_ntz would drop", "Declare it timestamp")
    return column.rewritten({text: moment.timestamp for text, moment in moments.items()})
