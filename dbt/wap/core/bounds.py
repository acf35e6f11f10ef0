"""Conditions on the range of a key, by which Iceberg can skip files."""

from collections.abc import Iterable
from dataclasses import dataclass

from dbt.wap.core.sql import quote_string


@dataclass(frozen=True)
class Bound:
    """How the least and greatest value of a key reach Python, and go back as SQL, whatever they are."""

    reading: str
    literal: str = "{}"

    def between(self, key: str, low: int | str, high: int | str) -> str:
        if isinstance(low, str) and isinstance(high, str):
            above = f" and {key} < {quote_string(high[:-1] + chr(ord(high[-1]) + 1))}" if high else ""
            return f"{key} >= {quote_string(low)}{above}"
        return f"{key} between {self.literal.format(low)} and {self.literal.format(high)}"

    def among(self, key: str, values: Iterable[int | str]) -> str:
        listed = (quote_string(each) if isinstance(each, str) else self.literal.format(each) for each in values)
        return f"{key} in ({', '.join(listed)})"


BOUNDS = {
    "int": Bound("{}"),
    "bigint": Bound("{}"),
    # Python has no year 0 or 10000.
    "date": Bound("unix_date({})", "date_from_unix_date({})"),
    "timestamp": Bound("unix_micros({})", "timestamp_micros({})"),
    # Only the ASCII at the start: Spark's text may be any bytes, which Iceberg would order differently.
    "string": Bound("regexp_extract({}, '^[ -}}]{{0,64}}', 0)"),
}
