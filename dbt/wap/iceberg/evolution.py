"""How a table's columns follow its model's, under each `on_schema_change` mode."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Array, Field, Map, Struct, Type

_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_INTEGER_DIGITS = dict(zip(_INTEGERS, (3, 5, 10, 19), strict=True))


@dataclass(frozen=True)
class ColumnChange:
    action: Literal["add", "drop", "widen", "retype"]
    path: tuple[str, ...]
    before: Type | None = None
    after: Type | None = None

    @property
    def sql_path(self) -> str:
        return ".".join(map(quote_name, self.path))

    def __str__(self) -> str:
        name = ".".join(self.path)
        if self.action in ("add", "drop"):
            return f"{name} is {'new' if self.action == 'add' else 'gone'}"
        return f"{name} was {self.before} and is now {self.after}"


def plan_columns(mode: str, table: Sequence[Field], batch: Sequence[Field]) -> list[ColumnChange]:
    """The changes to make before the batch is written. New columns come first: a table cannot have none."""
    changes = sorted(_compare_fields((), table, batch), key=lambda change: change.action != "add")
    listed = "".join(f"\n  {change}" for change in changes)
    if mode == "fail" and changes:
        raise WapError(
            f"The source and target schemas on this incremental model are out of sync:{listed}\n"
            "Set `on_schema_change` to append_new_columns or sync_all_columns, or run with --full-refresh."
        )
    if mode == "ignore":
        if gone := [".".join(change.path) for change in changes if change.action == "drop"]:
            raise WapError(
                f"The model no longer has {', '.join(gone)}, which the table has. Set `on_schema_change` to "
                "append_new_columns (to keep) or sync_all_columns (to drop), or run with --full-refresh."
            )
        return []
    if mode == "append_new_columns":
        return [change for change in changes if change.action in ("add", "widen")]
    if impossible := [str(change) for change in changes if change.action == "retype"]:
        raise WapError(
            f"Iceberg cannot change a column's type like this: {'; '.join(impossible)}. It can only widen int "
            "to bigint, float to double, and a decimal's precision. Cast it in the model, or run with --full-refresh."
        )
    return changes


def _compare_fields(parent: tuple[str, ...], old: Sequence[Field], new: Sequence[Field]) -> Iterator[ColumnChange]:
    existing = {field.name.lower(): field for field in old}
    for field in new:
        if (match := existing.pop(field.name.lower(), None)) is None:
            yield ColumnChange("add", (*parent, field.name), after=field.type)
        else:
            yield from _compare((*parent, match.name), match.type, field.type)
    for field in existing.values():
        yield ColumnChange("drop", (*parent, field.name), before=field.type)


def _compare(path: tuple[str, ...], old: Type, new: Type) -> Iterator[ColumnChange]:
    if isinstance(old, Struct) and isinstance(new, Struct):
        yield from _compare_fields(path, old.fields, new.fields)
    elif isinstance(old, Array) and isinstance(new, Array):
        yield from _compare((*path, "element"), old.element, new.element)
    elif isinstance(old, Map) and isinstance(new, Map) and _holds(str(old.key), str(new.key)):
        yield from _compare((*path, "value"), old.value, new.value)
    elif not _holds(str(old), str(new)):
        yield ColumnChange("widen" if _is_promotion(str(old), str(new)) else "retype", path, old, new)


def _decimal(name: str) -> tuple[int, int] | None:
    """Digits before the point, and after it."""
    found = re.fullmatch(r"decimal\((\d+),(\d+)\)", name)
    return (int(found[1]) - int(found[2]), int(found[2])) if found else None


def _holds(column: str, value: str) -> bool:
    """Whether the column takes every value of that type unchanged, so that nothing has to change."""
    if column == value or value == "void" or (column, value) == ("double", "float"):
        return True
    if column == "string":
        return value.startswith(("varchar", "char"))
    if column in _INTEGERS and value in _INTEGERS:
        return _INTEGERS.index(value) <= _INTEGERS.index(column)
    room, need = _decimal(column), _decimal(value) or (_INTEGER_DIGITS.get(value, 99), 0)
    return room is not None and need[0] <= room[0] and need[1] <= room[1]


def _is_promotion(old: str, new: str) -> bool:
    before, after = _decimal(old), _decimal(new)
    if before and after:
        return before[1] == after[1]
    return (old, new) in (("int", "bigint"), ("float", "double"))


def projection(table: Sequence[Field], batch: Sequence[Field]) -> list[str]:
    """A select list that gives the batch the table's columns, by name at every depth. The missing are null."""
    given = {field.name.lower(): field for field in batch}
    return [f"{_member(None, given, field, 0)} as {quote_name(field.name)}" for field in table]


def _member(parent: str | None, given: dict[str, Field], wanted: Field, depth: int) -> str:
    source = given.get(wanted.name.lower())
    if source is None or source.type == "void":
        return f"cast(null as {wanted.type})"
    value = quote_name(source.name) if parent is None else f"{parent}.{quote_name(source.name)}"
    return _shaped(value, source.type, wanted.type, depth)


def _shaped(value: str, have: Type, want: Type, depth: int) -> str:
    """No casts: Spark checks each value as it stores it, where a cast would overflow silently."""
    item = f"wap_{depth}"
    if str(have) == str(want):
        return value
    if isinstance(have, Struct) and isinstance(want, Struct):
        given = {field.name.lower(): field for field in have.fields}
        members = (f"{_member(value, given, field, depth)} as {quote_name(field.name)}" for field in want.fields)
        return f"if({value} is null, null, struct({', '.join(members)}))"
    if isinstance(have, Array) and isinstance(want, Array):
        return f"transform({value}, {item} -> {_shaped(item, have.element, want.element, depth + 1)})"
    if isinstance(have, Map) and isinstance(want, Map):
        return f"transform_values({value}, ({item}_key, {item}) -> {_shaped(item, have.value, want.value, depth + 1)})"
    return value
