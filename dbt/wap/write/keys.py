"""A model's `unique_key`: its parts, and the range of a table that a batch's keys can match."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from dbt.wap.core.sql import dotted_names, quote_string, tokenize


def split_keys(configured: str | Sequence[str] | None) -> list[str]:
    """Each is a column or an expression. Commas outside brackets part them, as a list does."""
    entries = [configured] if isinstance(configured, str) else configured or ()
    return [part.strip() for entry in entries for part in _parts(entry) if part.strip()]


def _parts(text: str) -> Iterator[str]:
    depth, start = 0, 0
    for token in (each for each in tokenize(text) if each.kind == "symbol"):
        depth += (token.value in "([") - (token.value in ")]")
        if token.value == "," and depth == 0:
            yield text[start : token.start]
            start = token.end
    yield text[start:]


def qualified(key: str, alias: str, columns: Collection[str]) -> str:
    """The key with `alias` before each of `columns`, which are in lower case. A function or a type is no column."""
    tokens = list(tokenize(key))
    starts = {token.start: index for index, token in enumerate(tokens)}
    words = [
        "",
        *(each.value if each.kind in ("word", "symbol") else "'" * (each.kind == "string") for each in tokens),
        "",
    ]
    for name in reversed(list(dotted_names(tokens))):
        before, _, after = words[starts[name.start] :][:3]
        if name.parts[0] in columns and before not in ("as", ":", ".") and after not in ("(", "'"):
            key = f"{key[: name.start]}{alias}.{key[name.start :]}"
    return f"({key})"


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


BOUNDS = {
    "int": Bound("{}"),
    "bigint": Bound("{}"),
    # Python has no year 0 or 10000.
    "date": Bound("unix_date({})", "date_from_unix_date({})"),
    # Only the ASCII at the start: Spark's text may be any bytes, which Iceberg would order differently.
    "string": Bound("regexp_extract({}, '^[ -}}]{{0,64}}', 0)"),
}
