"""Reads a seed file into columns that Spark can cast without loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dbt.wap.write.seeds.delimiter import DEFAULT, choose_delimiter
from dbt.wap.write.seeds.encoding import read_text
from dbt.wap.write.seeds.layout import header_name, refuse_repeated_header, refuse_table_under_title, to_columns
from dbt.wap.write.seeds.rows import split_rows, unify_line_endings
from dbt.wap.write.seeds.values import SeedColumn, type_columns


@dataclass(frozen=True)
class Seed:
    columns: tuple[SeedColumn, ...]
    lines: Sequence[int]  # The line of the file on which each row starts.
    unknown_types: tuple[str, ...] = ()  # The keys of `column_types` that match no header.


def read_seed(path: Path, *, shown_as: str, delimiter: str, column_types: Mapping[str, str]) -> Seed:
    """Raises `WapError`, naming the file as `shown_as`, rather than guess what the file means."""
    text = unify_line_endings(read_text(path, shown_as))
    delimiter, text = choose_delimiter(text, delimiter, shown_as)
    rows = list(split_rows(text, delimiter, shown_as))
    columns = to_columns(rows, shown_as)

    names = {column.name.lower(): column.name for column in columns}
    # YAML turns a key such as 2024 into a number.
    matches = {key: names.get(header_name(str(key)).lower()) for key in column_types}
    declared = {name: column_types[key] for key, name in matches.items() if name}

    if len(columns) == 1 and not declared and delimiter == DEFAULT:
        refuse_table_under_title(columns[0], rows[0].line, text)
    refuse_repeated_header(columns, declared)

    unknown = tuple(str(key) for key, name in matches.items() if not name)
    return Seed(tuple(type_columns(columns, declared, delimiter)), columns[0].lines, unknown)
