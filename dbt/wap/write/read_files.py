"""Plans a query over CSV, JSON or Parquet files, with inferred types and snake-case column names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.words import as_text
from dbt.wap.spark.sessions.session import Session

# A malformed line is an error, where Spark would fill it with nulls. Quotes are doubled, as spreadsheets do.
_CSV = {"header": "true", "mode": "FAILFAST", "escape": '"', "multiLine": "true", "enforceSchema": "false"}
# Spark's reader for each format, and its options.
_READERS: dict[str, tuple[str, dict[str, str]]] = {
    "csv": ("csv", _CSV),
    "tsv": ("csv", {**_CSV, "sep": "\t"}),
    **dict.fromkeys(("json", "jsonl", "ndjson"), ("json", {"mode": "FAILFAST"})),
    "parquet": ("parquet", {}),
}


@dataclass(frozen=True)
class FileColumn:
    source: str
    name: str
    cast: str | None = None


@dataclass(frozen=True)
class FileQuery:
    source: str
    columns: tuple[FileColumn, ...]


def snake_case(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def plan_files(
    session: Session, root: Path, path: str, file_format: str | None, options: Mapping[str, object]
) -> FileQuery:
    """A relative path starts at `root`."""
    wanted = (file_format or path.removesuffix(".gz").rpartition(".")[2]).lower()
    if wanted not in _READERS:
        raise WapError(f"read_files cannot tell the format of {path}. Pass format='csv', 'json' or 'parquet'.")
    kind, defaults = _READERS[wanted]
    settings = {key.lower(): value for key, value in (*defaults.items(), *as_text(options).items())}
    location = path if re.match(r"\w+:/", path) else f"file:{root / path}"

    def source(**more: str) -> str:
        pairs = ", ".join(f"{quote_string(key)} = {quote_string(value)}" for key, value in {**settings, **more}.items())
        return f"{kind}.{quote_name(location)}" + (f" with ({pairs})" if pairs else "")

    infers = kind == "csv" and settings.pop("inferschema", "true") == "true"
    fields = session.columns(f"select * from {source(inferSchema='true') if infers else source()}")
    casts = {field.name: str(field.type) for field in fields if infers and field.type != "string"}
    names = [field.name for field in fields]
    if kind == "csv" and settings["header"] == "true":  # Spark would number a repeated header.
        header = session.run(f"select * from {source(header='false')}", limit=1).rows
        _check_names([cell or "" for cell in header[0]] if header else [], path)
    _check_names(names, path)
    codes = _code_columns(session, source(), casts)
    columns = (FileColumn(name, snake_case(name), None if name in codes else casts.get(name)) for name in names)
    return FileQuery(source(), tuple(columns))


def _code_columns(session: Session, source: str, casts: Mapping[str, str]) -> set[str]:
    """Columns of digits whose leading zeros or plus signs a number would lose."""
    numeric = [name for name, cast in casts.items() if cast.startswith(("int", "bigint", "double", "decimal"))]
    if not numeric:
        return set()
    checks = ", ".join(f"any({quote_name(name)} rlike '^([+]|0[0-9])')" for name in numeric)
    (found,) = session.run(f"select {checks} from {source}").rows
    return {name for name, is_code in zip(numeric, found, strict=True) if is_code}


def _check_names(names: list[str], path: str) -> None:
    seen: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        normal = snake_case(name)
        if not normal:
            raise WapError(f"In {path}, column {position} ({name!r}) has no letter or digit. Name it in the file.")
        if normal in seen:
            raise WapError(
                f"In {path}, the columns {seen[normal]!r} and {name!r} would both be called {normal}. "
                "Rename one in the file."
            )
        seen[normal] = name
