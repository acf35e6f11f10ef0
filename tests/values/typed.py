"""Typed values, and the rules of docs/models.md for storing one in a column, in plain Python.

A type is Spark's name for it, `("array", element)`, `("map", key, value)` or `("struct", {name: type})`.
A map's value is a list of pairs, as pyiceberg reads it.
"""

import math
import os
from datetime import date, datetime, time, timezone
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import numpy

UTC = timezone.utc
BITS = {"smallint": 16, "int": 32, "bigint": 64}
DECIMALS = {
    f"decimal({precision},{scale})": (precision, scale) for precision in range(1, 39) for scale in range(precision + 1)
}
FLOATS = ("float", "double")
TIMES = ("date", "timestamp", "timestamp_ntz")
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)


def seeds(quick):
    """VALUES_SEEDS=100-119 asks for a long run."""
    first, _, last = os.environ.get("VALUES_SEEDS", "").partition("-")
    return range(int(first), int(last or first) + 1) if first else quick


def single(number):
    """The nearest 32-bit float."""
    with numpy.errstate(over="ignore"):
        return float(numpy.float32(number))


def _decimals(text):
    return [Decimal(each) for each in text.split()]


_ODD_FLOATS = [math.nan, math.inf, -math.inf]
POOLS = {
    "smallint": [0, 1, 2, -7, 32767],
    "int": [0, 1, 2, -7, 999, 1000, 2**24, 2**24 + 1, 2**31 - 1, -(2**31)],
    "bigint": [0, 1, 2, -7, 2**31, -(2**31) - 1, 10**10, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)],
    "decimal(5,2)": _decimals("0.00 1.00 2.00 1.25 5.75 -0.01 0.10 999.99"),
    "decimal(12,2)": _decimals("1.00 2.00 19.99 -1000.00 2147483648.00 1234567.89 9999999999.99"),
    "decimal(12,4)": _decimals("1.0000 2.0000 1.2500 1.2510 0.0049 999.9950 -5.7500 16777217.0000"),
    "decimal(38,18)": _decimals("1 2 0.1 0.333333333333333333 0.000000000000000001 9223372036854775808"),
    "float": [*map(single, [0, 1, 2, 0.1, 5.75, 19.99, 0.0049, 1234567.5, 2**32, 1e-7]), *_ODD_FLOATS],
    "double": [
        *(0.0, 1.0, 2.0, 0.1, -5.75, 0.1 + 0.2, 19.99 * 3, 100.1 - 100, 0.1 + 0.2 - 0.3, 1 / 3, 1e-7, 0.0049),
        *(999.995, 2.9999999999999996, 16777217.0, 2.0**31, 2.0**63, 1234567890.12 * 3, 1e300, 1e-300, *_ODD_FLOATS),
    ],
    "string": ["", "1", "007", "5.75", "true", "2025-03-03", "it's \\ ${x}", "東京"],
    "binary": [b"", b"abc", "é".encode(), b"M\xfcller"],
    "boolean": [True, False],
    "date": [date(2025, 3, 3), date(2025, 3, 9), date(1969, 12, 31), date(9999, 12, 30)],
    # Midnight in UTC, Los Angeles and Kolkata; just after; and both of Los Angeles' 01:30 on one day.
    "timestamp": [
        datetime(2025, *each, tzinfo=UTC)
        for each in [(3, 3), (3, 3, 8), (3, 2, 18, 30), (3, 3, 0, 0, 0, 1), (11, 2, 8, 30), (11, 2, 9, 30)]
    ],
    # Los Angeles skips the third, and repeats the fourth.
    "timestamp_ntz": [datetime(2025, *each) for each in [(3, 3), (3, 3, 13, 45), (3, 9, 2, 30), (11, 2, 1, 30)]],
}


class RefusedError(Exception):
    """Its text is part of the message that the write has to fail with."""


def type_sql(kind):
    if isinstance(kind, str):
        return kind
    if kind[0] == "struct":
        return f"struct<{','.join(f'{name}:{type_sql(each)}' for name, each in kind[1].items())}>"
    return f"{kind[0]}<{','.join(map(type_sql, kind[1:]))}>"


def literal(value, kind):
    if value is None:
        sql = "null"
    elif isinstance(kind, str):
        text = value if isinstance(value, bytes) else str(value).encode()
        sql = f"cast(x'{text.hex()}' as string)" if kind in ("string", "binary") else f"'{value}'"
    elif kind[0] == "struct":
        members = (f"{literal(value[name], each)} as {name}" for name, each in kind[1].items())
        sql = f"struct({', '.join(members)})"
    elif kind[0] == "array":
        sql = f"array({', '.join(literal(each, kind[1]) for each in value)})"
    else:
        sql = f"map({', '.join(f'{literal(key, kind[1])}, {literal(each, kind[2])}' for key, each in value)})"
    return f"cast({sql} as {type_sql(kind)})"


def comparable(value):
    """Equal for equal values, NaN among them, and ordered."""
    if isinstance(value, dict):
        return repr(sorted((name.lower(), comparable(each)) for name, each in value.items()))
    if isinstance(value, (list, tuple)):
        return repr([comparable(each) for each in value])
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat()
    return str(Fraction(value)) if isinstance(value, Decimal) else repr(value)


def fit(value, have, want, zone):
    """What a column of type `want` holds for the value."""
    if value is None or have == want:
        return value
    if isinstance(have, str) and isinstance(want, str):
        stored = _converted(value, have, want, zone)
    elif have[0] != want[0]:
        stored = None
    elif have[0] == "struct":
        given = {name.lower(): (value[name], kind) for name, kind in have[1].items()}
        stored = {name: fit(*given.get(name.lower(), (None, kind)), kind, zone) for name, kind in want[1].items()}
    elif have[0] == "array":
        stored = [fit(each, have[1], want[1], zone) for each in value]
    else:
        stored = [(fit(key, have[1], want[1], zone), fit(each, have[2], want[2], zone)) for key, each in value]
    if stored is None:
        raise RefusedError("cannot hold")
    return stored


def is_number(kind):
    return isinstance(kind, str) and (kind in BITS or kind in DECIMALS or kind in FLOATS)


def _converted(value, have, want, zone):
    if want == "string":
        return _text(value, have, zone)
    if have in TIMES and want in TIMES:
        return _time(value, have, want, zone)
    if not (is_number(have) and is_number(want)):
        return None
    if not math.isfinite(value):
        return value if want in FLOATS else None
    if want in BITS:
        limit = 2 ** (BITS[want] - 1)
        return int(value) if value == int(value) and -limit <= value < limit else None
    return _decimal(value, have, *DECIMALS[want]) if want in DECIMALS else _float(value, have, want)


def _rounded(number, scale):
    return Decimal(str(number)).quantize(Decimal(10) ** -scale, context=_WIDE)


def _decimal(value, have, precision, scale):
    stored = _rounded(value, scale)
    error = abs(Fraction(stored) - Fraction(value))
    is_noise = have in FLOATS and error <= max(Fraction(1, 10 ** (scale + 6)), abs(Fraction(value)) / 10**15)
    is_same = error == 0 or is_noise or (have == "float" and single(float(stored)) == value)
    return stored if is_same and abs(stored) < 10 ** (precision - scale) else None


def _float(value, have, want):
    stored = float(value) if want == "double" else single(float(value))
    if stored == value and have not in DECIMALS:
        return stored
    if have in BITS or not math.isfinite(stored):
        return None
    shown = _shown(stored, want)
    if have == "double":
        return stored if float(shown) == value else None
    return stored if value in (_rounded(each, DECIMALS[have][1]) for each in (repr(stored), shown)) else None


def _shown(number, kind):
    return str(numpy.float32(number)) if kind == "float" else repr(number)


def _time(value, have, want, zone):
    if have == "timestamp":
        clock = value.astimezone(zone)
        if clock.fold:
            return None
        clock = clock.replace(tzinfo=None)
    else:
        clock = value if have == "timestamp_ntz" else datetime.combine(value, time())
    if want == "date":
        return clock.date() if clock.time() == time() else None
    if want == "timestamp_ntz":
        return clock
    instant = clock.replace(tzinfo=zone).astimezone(UTC)
    return instant if instant.astimezone(zone).replace(tzinfo=None) == clock else None


def _text(value, have, zone):
    if have == "binary":
        text = value.decode(errors="replace")
        return text if text.encode() == value else None
    if have == "timestamp":
        clock = _time(value, have, "timestamp_ntz", zone)
        return clock and str(clock)
    if have in DECIMALS:
        return f"{_rounded(value, DECIMALS[have][1]):f}"
    return _as_java_prints(value, have) if have in FLOATS else str(value).lower()


def _as_java_prints(number, kind):
    if not math.isfinite(number):
        return str(Decimal(number))
    exact = Decimal(_shown(number, kind)).normalize()
    digits, _, exponent = (f"{exact:f}" if number == 0 or 1e-3 <= abs(number) < 1e7 else f"{exact:E}").partition("E")
    return digits + (".0" if "." not in digits else "") + (f"E{int(exponent)}" if exponent else "")
