"""Which Spark type holds a column's numbers, and how to spell them for it."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from dbt.wap.write.seeds.numbers import Numbers

_MAX_PRECISION = 38
# A double gives back any number that has at most this many digits.
_DOUBLE_DIGITS = 15
_DECIMAL = re.compile(r"(?:decimal|dec|numeric)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?")


class DoesNotFit(Exception):
    """Its message completes a sentence about the value."""


@dataclass(frozen=True)
class IntegerType:
    bits: int

    def spell(self, number: str) -> str:
        sign, whole, fraction = _parts(number)
        if fraction:
            raise DoesNotFit("is not a whole number")
        limit = 1 << (self.bits - 1)
        spelled = _join(sign, whole, "")
        if len(whole) > _MAX_PRECISION or not -limit <= int(spelled) < limit:
            raise DoesNotFit(f"is outside the range {-limit} to {limit - 1}")
        return spelled


@dataclass(frozen=True)
class DecimalType:
    precision: int
    scale: int

    def spell(self, number: str) -> str:
        sign, whole, fraction = _parts(number)
        if len(fraction) > self.scale:
            raise DoesNotFit(f"would be rounded to {self.scale} decimal places")
        if len(whole) > self.precision - self.scale:
            raise DoesNotFit(f"has more than {self.precision - self.scale} digits before the decimal mark")
        return _join(sign, whole, fraction)


@dataclass(frozen=True)
class FloatType:
    significant_bits: int
    smallest: Decimal
    largest: Decimal

    def spell(self, number: str) -> str:
        size = Decimal(number).copy_abs()
        if size and not self.smallest <= size <= self.largest:
            raise DoesNotFit("is out of range")
        # Whoever declares a float accepts rounded fractions, but a changed id is another id.
        if _is_integer(number) and len(f"{int(size):b}".rstrip("0")) > self.significant_bits:
            raise DoesNotFit("would lose digits")
        return number


NumberType = IntegerType | DecimalType | FloatType

_BIGINT = IntegerType(64)
_NAMED: dict[str, NumberType] = {
    **dict.fromkeys(("tinyint", "byte"), IntegerType(8)),
    **dict.fromkeys(("smallint", "short"), IntegerType(16)),
    **dict.fromkeys(("int", "integer"), IntegerType(32)),
    **dict.fromkeys(("bigint", "long"), _BIGINT),
    **dict.fromkeys(("float", "real"), FloatType(24, Decimal("1.4e-45"), Decimal("3.4028235e38"))),
    "double": FloatType(53, Decimal("4.9e-324"), Decimal("1.7976931348623157e308")),
}


def number_type(declared: str) -> NumberType | None:
    name = declared.strip().lower()
    if found := _DECIMAL.fullmatch(name):
        # Spark reads a bare `decimal` as decimal(10,0).
        return DecimalType(int(found[1] or 10), int(found[2] or 0))
    return _NAMED.get(name)


def infer_type(numbers: Numbers) -> tuple[str, Numbers] | None:
    """The first type that keeps every digit, with the numbers spelled for it. None if no type does."""
    with suppress(DoesNotFit):
        return "bigint", {text: _BIGINT.spell(number) for text, number in numbers.items()}
    integers = all(map(_is_integer, numbers.values()))
    if not integers and all(map(_survives_double, numbers.values())):
        return "double", numbers

    parts = {text: _parts(number) for text, number in numbers.items()}
    scale = max(len(fraction) for _, _, fraction in parts.values())
    precision = scale + max(len(whole) for _, whole, _ in parts.values())
    if precision > _MAX_PRECISION:
        return None
    spelled = {text: _join(*each) for text, each in parts.items()}
    return f"decimal({precision if scale else _MAX_PRECISION},{scale})", spelled


def _is_integer(number: str) -> bool:
    return number.lstrip("-").isdigit()


def _survives_double(number: str) -> bool:
    if len(number) <= _DOUBLE_DIGITS and "e" not in number.lower():
        return True
    nearest = float(number)
    return math.isfinite(nearest) and Decimal(repr(nearest)) == Decimal(number)


def _parts(number: str) -> tuple[str, str, str]:
    """The sign, and the digits that matter before and after the point."""
    if "e" in number or "E" in number:
        number = f"{Decimal(number):f}"
    whole, _, fraction = number.lstrip("-").partition(".")
    return "-" if number[0] == "-" else "", whole.lstrip("0"), fraction.rstrip("0")


def _join(sign: str, whole: str, fraction: str) -> str:
    if fraction:
        return f"{sign}{whole or 0}.{fraction}"
    return sign + whole if whole else "0"
