"""Recognises a test by the very statement that dbt sends, so no override, filter or threshold can be missed."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from dbt.wap.core.sql import tokenize

Kind = Literal["not_null", "unique", "accepted_values", "relationships", "range"]

_NAME = r"(?:[a-z_]\w*|`\w+`)"
_PARTS = {
    "TABLE": rf"(?P<table>{_NAME} \. {_NAME} \. {_NAME})",
    "PARENT": rf"(?P<parent>{_NAME} \. {_NAME} \. {_NAME})",
    "COLUMN": rf"(?P<column>{_NAME})",
    "AGAIN": "(?P=column)",
    "FIELD": rf"(?P<field>{_NAME})",
    "VALUES": r"(?P<values>(?:\d+|'[0-9a-f]*')(?: , (?:\d+|'[0-9a-f]*'))*)",
    "LOW": r"(?P<low>(?:- )?\d{1,18}(?: \. \d{1,18})?)",
    "HIGH": r"(?P<high>(?:- )?\d{1,18}(?: \. \d{1,18})?)",
    "ANYTHING": ".+",
}
_WRAPPER = (
    "select count(*) as failures, count(*) != 0 as should_warn, count(*) != 0 as should_error "
    "from ({}) dbt_internal_test"
)
_FORMS: tuple[tuple[Kind, str], ...] = (
    ("not_null", "select * from TABLE where COLUMN is null"),
    (
        "unique",
        "select COLUMN as unique_field, count(*) as n_records from TABLE where AGAIN is not null "
        "group by AGAIN having count(*) > 1",
    ),
    (
        "accepted_values",
        "with all_values as (select COLUMN as value_field, count(*) as n_records from TABLE group by AGAIN) "
        "select * from all_values where value_field not in (VALUES)",
    ),
    (
        "relationships",
        "with child as (select COLUMN as from_field from TABLE where AGAIN is not null), "
        "parent as (select FIELD as to_field from PARENT) select from_field from child left join parent "
        "on child.from_field = parent.to_field where parent.to_field is null",
    ),
    ("range", "select * from TABLE where array_contains(array(COLUMN < LOW or AGAIN > HIGH), true)"),
    ("range", "select * from TABLE where array_contains(array(COLUMN < LOW), true)"),
    ("range", "select * from TABLE where array_contains(array(COLUMN > HIGH), true)"),
)
# Unquoted, these are values even if a column has their name.
_LITERALS = re.compile(r"null|true|false|user|session_user|current_\w+")


@dataclass(frozen=True)
class Column:
    table: tuple[str, ...]
    name: str


@dataclass(frozen=True)
class Check:
    kind: Kind
    column: Column
    parent: Column | None = None
    values: tuple[str | int, ...] = ()
    low: Decimal | None = None
    high: Decimal | None = None


def _pattern(form: str) -> re.Pattern[str]:
    pieces = re.findall(r"\w+|\S", _WRAPPER.format(form))
    return re.compile(" ".join(_PARTS.get(each) or re.escape(each) for each in pieces), re.ASCII)


_PATTERNS = [(kind, _pattern(form)) for kind, form in _FORMS]
_PLAIN = _pattern("ANYTHING")
_ITEM = rf"{_NAME}(?: as {_NAME})?"
_PROJECTION = re.compile(rf"select (?P<items>{_ITEM}(?: , {_ITEM})*) from {_PARTS['TABLE']}", re.ASCII)


def _spelt(sql: str) -> str:
    """The tokens, parted by spaces. A plain string is spelt in hex, and any other in a way that no form has."""
    pieces = []
    for token in tokenize(sql):
        source = sql[token.start : token.end]
        if token.kind == "string":
            pieces.append(f"'{token.value.encode().hex()}'" if re.fullmatch(r"'[^\\$]*'", source) else '"')
        else:
            pieces.append(source.lower())
    return " ".join(pieces)


def counts_rows_plainly(sql: str) -> bool:
    """Whether it is dbt's usual statement around a test's query, so that no rows means a pass."""
    return _PLAIN.fullmatch(_spelt(sql)) is not None


def recognise(sql: str) -> Check | None:
    spelt = _spelt(sql)
    for kind, pattern in _PATTERNS:
        if (match := pattern.fullmatch(spelt)) is None:
            continue
        found = match.groupdict()
        if any(_LITERALS.fullmatch(found.get(key) or "") for key in ("column", "field")):
            return None
        listed = found["values"].split(" , ") if "values" in found else []
        low, high = (Decimal(found[key].replace(" ", "")) if key in found else None for key in ("low", "high"))
        return Check(
            kind,
            _column(found["table"], found["column"]),
            _column(found["parent"], found["field"]) if "parent" in found else None,
            tuple(int(each) if each.isdigit() else bytes.fromhex(each.strip("'")).decode() for each in listed),
            low,
            high,
        )
    return None


def behind_view(sql: str, position: int) -> Column | None:
    """The column that a view shows at a position, if it does nothing but pick and rename a relation's columns."""
    if (match := _PROJECTION.fullmatch(_spelt(sql))) is None:
        return None
    names = [item.split()[0] for item in match["items"].split(" , ")]
    if any(map(_LITERALS.fullmatch, names)) or position >= len(names):
        return None
    return _column(match["table"], names[position])


def _column(table: str, name: str) -> Column:
    return Column(tuple(part.strip("`") for part in table.split(" . ")), name.strip("`"))
