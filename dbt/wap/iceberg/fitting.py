"""Gives a batch a table's columns and types, and fails on any value that this would change.

Spark would cut 5.75 to 5 as it stores it. So each value is converted here, and has to read back as it was.
Only `try_cast` can meet a value that does not fit, so ANSI mode makes no difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.types import Array, Field, Map, Struct, Type, exact_digits, holds, is_decimal
from dbt.wap.iceberg.evolution import widened

_FLOATS = ("float", "double")
_TIMES = ("date", "timestamp", "timestamp_ntz")
_LARGEST_BIGINT = 2**63 - 1


@dataclass(frozen=True)
class Advice:
    """The ways out that an error names."""

    table: str
    usual: str
    to_widen: str = ""  # For a column that Iceberg could widen.


@dataclass(frozen=True)
class _Place:
    """Where in a row a value is."""

    advice: Advice
    path: tuple[str, ...] = ()
    is_in_map_key: bool = False

    def inside(self, name: str) -> "_Place":
        return replace(self, path=(*self.path, name))


def projection(table: Sequence[Field], batch: Sequence[Field], advice: Advice) -> list[str]:
    """A select list with the table's columns, by name at every depth. The missing are null."""
    return _members("", batch, table, _Place(advice))


def _members(prefix: str, have: Sequence[Field], want: Sequence[Field], place: _Place) -> list[str]:
    given = {field.name.lower(): field for field in have}

    def member(wanted: Field) -> str:
        source = given.get(wanted.name.lower(), Field(wanted.name, "void"))
        return _fitted(prefix + quote_name(source.name), source.type, wanted.type, place.inside(wanted.name))

    return [f"{member(field)} as {quote_name(field.name)}" for field in want]


def _fitted(value: str, have: Type, want: Type, place: _Place) -> str:
    if have == "void":
        return f"cast(null as {want})"
    if str(have) == str(want):
        return value
    key, item = f"wap_key_{len(place.path)}", f"wap_item_{len(place.path)}"
    if isinstance(have, Struct) and isinstance(want, Struct):
        shaped = f"struct({', '.join(_members(f'{value}.', have.fields, want.fields, place))})"
        kept = {field.name.lower() for field in want.fields}
        lost = [each.name for each in have.fields if place.is_in_map_key and each.name.lower() not in kept]
        is_whole = " and ".join(f"{value}.{quote_name(name)} is null" for name in lost) or "true"
        return f"if({value} is null, null, {_checked(value, shaped, is_whole, have, want, place)})"
    if isinstance(have, Array) and isinstance(want, Array):
        return f"transform({value}, {item} -> {_fitted(item, have.element, want.element, place.inside('element'))})"
    if isinstance(have, Map) and isinstance(want, Map):
        keys = _fitted(key, have.key, want.key, replace(place.inside("key"), is_in_map_key=True))
        values = _fitted(item, have.value, want.value, place.inside("value"))
        if have.key == "void":  # The type of `map()`, which has no entries.
            return f"cast({value} as {want})"
        value = value if keys == key else f"transform_keys({value}, ({key}, {item}) -> {keys})"
        return value if values == item else f"transform_values({value}, ({key}, {item}) -> {values})"
    if holds(want, have):
        return f"cast({value} as {want})"
    if not _are_comparable(have, want):
        return _checked(value, f"cast(null as {want})", "false", have, want, place)
    stored = f"try_cast({value} as {want})"
    return _checked(value, stored, _is_unchanged(value, stored, have, want), have, want, place)


def _are_comparable(have: Type, want: Type) -> bool:
    """The conversions that Spark makes when it stores a value. Text is no number, date or boolean."""
    are_numbers = all(each in _FLOATS or exact_digits(each) for each in (have, want))
    return are_numbers or (have in _TIMES and want in _TIMES) or (want == "string" and isinstance(have, str))


def _is_unchanged(value: str, stored: str, have: Type, want: Type) -> str:
    reads_back = f"try_cast({stored} as {have}) = {value}"
    if want == "string":  # Bytes may be no UTF-8, and the text of an hour that a zone repeats names two instants.
        return {"binary": f"encode({stored}, 'UTF-8') = {value}", "timestamp": reads_back}.get(str(have), "true")
    if "bigint" in (have, want) and (have in _FLOATS or want in _FLOATS):
        # No float is the largest bigint, but Spark casts the one above it to that.
        return f"{reads_back} and {value if have == 'bigint' else stored} <> {_LARGEST_BIGINT}"
    if want == "float" and (have == "double" or is_decimal(have)):  # The float 0.1 stands for the digits that it shows.
        return f"{reads_back} or try_cast(cast({stored} as string) as {have}) = {value}"
    if have in _FLOATS and is_decimal(want) and (digits := exact_digits(want)):
        noise = f"greatest(1e-{digits[1] + 6}, 1e-15 * abs({value}))"
        return f"abs(cast({stored} as double) - {value}) <= {noise}" + (f" or {reads_back}" if have == "float" else "")
    return reads_back


def _checked(value: str, stored: str, condition: str, have: Type, want: Type, place: _Place) -> str:
    if condition == "true":
        return stored
    advice = place.advice
    ways_out = [advice.usual, advice.to_widen if widened(want, have) and not place.is_in_map_key else ""]
    message = [
        quote_string(f"Column {'.'.join(place.path)} of {advice.table} is {want}, and cannot hold the {have} "),
        f"hex({value})" if have == "binary" else f"cast({value} as string)",
        *(["' (time zone '", "current_timezone()", "')'"] if "timestamp" in (have, want) else []),
        quote_string(" ".join([" unchanged.", *filter(None, ways_out)])),
    ]
    return (
        f"case when {value} is null or ({condition}) then {stored} else raise_error(concat({', '.join(message)})) end"
    )
