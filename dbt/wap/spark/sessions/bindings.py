"""Fills a statement's `%s` placeholders, which packages that load rows themselves rely on."""

from collections.abc import Sequence
from decimal import Decimal

from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_string, tokenize


def bind(sql: str, values: Sequence[object]) -> str:
    """A `%s` inside a string or a comment is no placeholder."""
    places = [token.start for token in tokenize(sql) if token.kind == "symbol" and sql.startswith("%s", token.start)]
    if len(places) != len(values):
        raise WapError(f"The statement has {len(places)} `%s` placeholders, and {len(values)} values were given.")
    pieces, position = [], 0
    for place, value in zip(places, values, strict=True):
        pieces += [sql[position:place], _literal(value)]
        position = place + 2
    return "".join([*pieces, sql[position:]])


def _literal(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(value) if isinstance(value, (bool, int, float)) else quote_string(str(value))
