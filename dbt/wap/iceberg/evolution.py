"""How a table's columns follow its model's, under each `on_schema_change` mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Array, Field, Map, Struct, Type, exact_digits, holds, is_decimal

_MOST_DIGITS = 38  # Of a decimal.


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
    elif isinstance(old, Map) and isinstance(new, Map):
        if any(_compare(path, old.key, new.key)):  # Iceberg cannot change a map's keys in any way.
            yield ColumnChange("retype", (*path, "key"), old.key, new.key)
        yield from _compare((*path, "value"), old.value, new.value)
    elif not holds(old, new):
        wider = widened(old, new)
        yield ColumnChange("widen" if wider else "retype", path, old, wider or new)


def widened(column: Type, value: Type) -> Type | None:
    """The type that Iceberg can widen the column to, so that it holds every value of the other."""
    if (column, value) in (("int", "bigint"), ("float", "double")):
        return value
    room, need = exact_digits(column), exact_digits(value)
    if is_decimal(column) and room and need and need[1] <= room[1] and need[0] + room[1] <= _MOST_DIGITS:
        return f"decimal({need[0] + room[1]},{room[1]})"
    return None


def unwritten_fields(table: Sequence[Field], batch: Sequence[Field]) -> list[tuple[str, ...]]:
    """The fields inside the batch's columns for which the table has no place."""
    return [each.path for each in _compare_fields((), table, batch) if each.action == "add" and len(each.path) > 1]
