"""A model's `unique_key`: its parts, and whether a table and a batch have them."""

import re
from collections.abc import Iterator, Sequence

from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.sql import DottedName, dotted_names, tokenize
from dbt.wap.core.types import Field
from dbt.wap.iceberg.evolution import unwritten_fields


def split_keys(configured: str | Sequence[str] | None) -> list[str]:
    """Each is a column or an expression. Commas outside brackets part them, as a list does."""
    entries = [configured] if isinstance(configured, str) else configured or ()
    parts = [part.strip() for entry in entries for part in _parts(entry) if part.strip()]
    # Other databases quote a name so. Spark would read a constant, which is equal in all rows.
    return [re.sub(r'^"([^"`]+)"$', r"`\1`", part) for part in parts]


def _parts(text: str) -> Iterator[str]:
    depth, start = 0, 0
    for token in (each for each in tokenize(text) if each.kind == "symbol"):
        depth += (token.value in "([") - (token.value in ")]")
        if token.value == "," and depth == 0:
            yield text[start : token.start]
            start = token.end
    yield text[start:]


def _columns_in(key: str, table: Sequence[Field]) -> list[DottedName]:
    """A function, a type or the word before a literal is no column, even if the table has one of that name."""
    tokens = list(tokenize(key))
    words = ["", *({"string": "'", "quoted": ""}.get(each.kind, each.value) for each in tokens), ""]
    neighbours = {token.start: (words[index], words[index + 2]) for index, token in enumerate(tokens)}
    columns = {field.name.lower() for field in table}
    return [
        name
        for name in dotted_names(tokens)
        if name.parts[0] in columns
        and neighbours[name.start][0] not in ("as", ":", ".")
        and neighbours[name.start][1] not in ("(", "'")
    ]


def check_key(key: str, table: Sequence[Field], table_name: str) -> None:
    """A key that reads no column would match every row."""
    if not _columns_in(key, table):
        close = suggestion(key, [field.name.lower() for field in table])
        raise WapError(f"`unique_key` is {key}, and {table_name} has no such column.{close}")


def check_key_is_written(key: str, table: Sequence[Field], batch: Sequence[Field]) -> None:
    """Otherwise different keys would become one."""
    given, unwritten = {field.name.lower() for field in batch}, unwritten_fields(table, batch)
    for name in _columns_in(key, table):
        if name.parts[0] not in given:
            raise WapError(
                f"The model no longer has {name.parts[0]}, which is part of its `unique_key`. Select it again, or "
                "change the key."
            )
        for path in unwritten:
            if tuple(part.lower() for part in path[: len(name.parts)]) == name.parts:
                raise WapError(
                    f"The `unique_key` {key} has a new field, {'.'.join(path)}, which the table lacks. Set "
                    "`on_schema_change` to append_new_columns, or run with --full-refresh."
                )


def qualified(key: str, alias: str, table: Sequence[Field]) -> str:
    """The key with `alias` before each of its columns."""
    for name in reversed(_columns_in(key, table)):
        key = f"{key[: name.start]}{alias}.{key[name.start :]}"
    return f"({key})"
