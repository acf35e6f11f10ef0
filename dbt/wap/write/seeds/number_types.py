"""Which Spark type holds a column's numbers, and how to spell them for it."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from struct import pack, unpack

from dbt.wap.write.seeds.numbers import Numbers

_MAX_PRECISION = 38
_DECIMAL = re.compile(r"(?:decimal|dec|numeric)\s*(?:\(\s*([1-9]\d*)\s*(?:,\s*(\d+)\s*)?\))?")
_INTEGER_BITS = {
    "tinyint": 8,
    "byte": 8,
    "smallint": 16,
    "short": 16,
    "int": 32,
    "integer": 32,
    "bigint": 64,
    "long": 64,
}
_FLOAT_RANGES = {
    **dict.fromkeys(("float", "real"), (Decimal("1.4e-45"), Decimal("3.4028235e38"))),
    "double": (Decimal("4.9e-324"), Decimal("1.7976931348623157e308")),
}


@dataclass(frozen=True)
class NumberType:
    name: str
    precision: int = _MAX_PRECISION
    scale: int | None = 0  # None for a float.

    def spell(self, number: str) -> str:
        """The number, rounded to a decimal's scale. The message of `ValueError` completes a sentence about it."""
        exact = Decimal(number)
        if self.scale is None:
            smallest, largest = _FLOAT_RANGES[self.name]
            if exact and exact.is_finite() and not smallest <= exact.copy_abs() <= largest:
                raise ValueError("is out of range")
            return number
        if not exact.is_finite():
            raise ValueError("is not a number")
        if bits := _INTEGER_BITS.get(self.name):
            if exact != exact.to_integral_value():
                raise ValueError("is not a whole number")
            if not -(limit := 1 << bits - 1) <= exact < limit:
                raise ValueError(f"is outside the range {-limit} to {limit - 1}")
            return str(int(exact))
        try:
            return _plain(exact.quantize(Decimal(f"1e-{self.scale}"), ROUND_HALF_UP, Context(self.precision)))
        except InvalidOperation:
            raise ValueError(f"has more than {self.precision - self.scale} digits before the decimal mark") from None

    def surprises(self, number: str, spelled: str) -> bool:
        """Whoever declares a type accepts rounded fractions, but hardly a changed id or a fraction lost whole."""
        if self.scale is not None or not number.lstrip("-").isdigit():
            return self.scale == 0 and Decimal(number) != Decimal(spelled)
        stored = float(number) if self.name == "double" else unpack("f", pack("f", float(number)))[0]
        return Decimal(number) != Decimal(stored)


def number_type(name: str) -> NumberType | None:
    if found := _DECIMAL.fullmatch(name):
        return NumberType(name, int(found[1] or 10), int(found[2] or 0))  # A bare `decimal` is decimal(10,0).
    return (
        NumberType(name) if name in _INTEGER_BITS else NumberType(name, scale=None) if name in _FLOAT_RANGES else None
    )


def infer_type(numbers: Numbers) -> tuple[str, Numbers] | None:
    """The first type that keeps every digit, with the numbers spelled for it. None if no type does."""
    exact = {text: Decimal(number) for text, number in numbers.items()}
    finite = [each for each in exact.values() if each.is_finite()]
    if len(finite) == len(exact) and all(
        each == each.to_integral_value() and -(2**63) <= each < 2**63 for each in finite
    ):
        return "bigint", {text: str(int(each)) for text, each in exact.items()}
    integers = all(number.lstrip("-").isdigit() for number in numbers.values())
    if not integers and all(Decimal(repr(float(each))) == each for each in finite):
        return "double", numbers
    spelled = {text: _plain(each) for text, each in exact.items()}
    parts = [number.lstrip("-0").partition(".") for number in spelled.values()]
    scale = max(len(fraction) for _, _, fraction in parts)
    precision = scale + max(len(whole) for whole, _, _ in parts)
    if precision > _MAX_PRECISION or len(finite) < len(exact):
        return None
    return f"decimal({precision if scale else _MAX_PRECISION},{scale})", spelled


def _plain(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
