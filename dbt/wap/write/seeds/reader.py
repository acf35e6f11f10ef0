"""Reads a seed file into columns that Spark can cast without loss."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.dates import check_format
from dbt.wap.write.seeds.encoding import read_text
from dbt.wap.write.seeds.header import DEFAULT, find_header
from dbt.wap.write.seeds.layout import header_name, to_columns
from dbt.wap.write.seeds.messages import Messages
from dbt.wap.write.seeds.number_types import number_type
from dbt.wap.write.seeds.numbers import Habits, read_numbers
from dbt.wap.write.seeds.rows import split_rows
from dbt.wap.write.seeds.values import SeedColumn, type_column


@dataclass(frozen=True)
class Seed:
    columns: tuple[SeedColumn, ...]
    lines: Sequence[int]  # The line of the file on which each row starts.
    notes: tuple[str, ...]  # Each reading that is in doubt, and each liberty taken with the file's layout.
    inferred: Mapping[str, RawColumn]  # The columns whose type no setting chose and no note explains.


def read_seed(
    path: Path,
    *,
    shown_as: str,
    delimiter: str,
    column_types: Mapping[str, str],
    date_format: str | Mapping[str, str] | None = None,
    decimal_mark: str | None = None,
    keep_empty_rows: bool = False,
) -> Seed:
    """Raises `WapError` for every column that cannot be read, naming the file as `shown_as`."""
    if decimal_mark not in (None, ".", ","):
        raise WapError(f'{shown_as}: `decimal_mark` must be "." or ",", but is {decimal_mark!r}.')
    if not isinstance(keep_empty_rows, bool):
        raise WapError(f"{shown_as}: `keep_empty_rows` must be true or false, but is {keep_empty_rows!r}.")
    types = _by_name(column_types)
    formats, usual_format = (_by_name(date_format), None) if isinstance(date_format, Mapping) else ({}, date_format)
    for each in filter(None, (usual_format, *formats.values())):
        check_format(each, shown_as)

    messages, text = Messages(shown_as), read_text(path, shown_as)
    if ending := re.search(r"\r\n|\r|\n", text):  # Git and editors convert a file's line ending in cells too.
        text = text.replace(ending[0], "\n").rstrip("\n")
    found, line = find_header(text, delimiter, types, messages)
    header, *rows = split_rows(text, found, messages, line)
    columns = {
        column.name.lower(): column
        for column in to_columns(header, rows, types, messages, keep_empty_rows=keep_empty_rows)
    }
    for setting, names in (("column_types", types), ("date_format", formats)):
        if unknown := [name for name in names if name not in columns]:
            messages.note(line, f"`{setting}` names columns that the file lacks: {', '.join(unknown)}", "Correct it")

    numbers = {name: read_numbers(column.texts, name in types, decimal_mark) for name, column in columns.items()}
    numeric = [each for name, each in numbers.items() if name not in types or number_type(types[name].strip().lower())]
    habits = Habits.of(numeric, found, is_detected=delimiter == DEFAULT != found, stated=decimal_mark)
    typed, errors = [], []
    for name, column in columns.items():
        try:
            typed.append(type_column(column, types.get(name), numbers[name], habits, formats.get(name), usual_format))
        except WapError as error:
            errors.append(str(error))
    if errors:
        raise WapError("\n".join(errors))
    inferred = {each.name: each for name, each in columns.items() if not (each.is_noted or name in types | formats)}
    return Seed(tuple(typed), column.lines, tuple(messages.notes), inferred)


def _by_name(setting: Mapping[str, str]) -> dict[str, str]:
    return {header_name(str(key)).lower(): value for key, value in setting.items()}  # YAML makes 2024 a number.
