"""Plans a query over CSV, JSON or Parquet files, with inferred types and snake-case column names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.types import Field
from dbt.wap.core.words import as_text
from dbt.wap.spark.sessions.session import Session
from dbt.wap.write.file_types import TextColumn, convert, faithful_types

# A malformed line is an error, where Spark would fill it with nulls. Quotes are doubled, as spreadsheets do.
_CSV = {"header": "true", "mode": "FAILFAST", "escape": '"', "multiLine": "true", "enforceSchema": "false"}
# Spark's reader for each format, and its options.
_READERS: dict[str, tuple[str, dict[str, str]]] = {
    "csv": ("csv", _CSV),
    "tsv": ("csv", {**_CSV, "sep": "\t"}),
    **dict.fromkeys(("json", "jsonl", "ndjson"), ("json", {"mode": "FAILFAST"})),
    "parquet": ("parquet", {}),
}
_AROUND_JSON = r"^\uFEFF|,\s*$"
_BETWEEN_VALUES = r"[}\]][\s,]*[{\[]"
_LARGEST_WHOLE_FILE = 100 * 2**20  # It is held in memory to be checked.


@dataclass(frozen=True)
class FileColumn:
    sql: str
    name: str


@dataclass(frozen=True)
class FileQuery:
    source: str
    columns: tuple[FileColumn, ...]


@dataclass(frozen=True)
class _Files:
    kind: str
    location: str
    settings: Mapping[str, str]

    def source(self, **more: str) -> str:
        pairs = ", ".join(
            f"{quote_string(key)} = {quote_string(value)}" for key, value in {**self.settings, **more}.items()
        )
        return f"{self.kind}.{quote_name(self.location)}" + (f" with ({pairs})" if pairs else "")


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

    infers = settings.pop("inferschema", "true").lower() == "true"
    files = _Files(kind, location, settings)
    if kind == "csv":
        files = _with_separator(session, files)
        _check_csv(session, files, path)
    if kind == "json":
        _check_one_value_each(session, files, path)
    if kind == "parquet":
        files = _with_every_column(session, files)
    inferring = files.source(inferschema="true") if kind == "csv" and infers else files.source()
    fields = session.columns(f"select * from {inferring}")
    if not fields:
        raise WapError(f"read_files finds no columns in {path}. Check that it is not empty.")
    _check_names([field.name for field in fields], path)

    as_written = files.source(primitivesasstring="true", infertimestamp="false") if kind == "json" else files.source()
    folders = _folder_texts(session, files, fields)
    texts = {field.name: quote_name(field.name) for field in fields if kind != "parquet"} | folders
    checked = {field.name: TextColumn(texts[field.name], field.type) for field in fields if field.name in texts}
    types = dict(zip(checked, faithful_types(session, as_written, list(checked.values()), settings), strict=True))
    changed = {name for name, column in checked.items() if types[name] != column.type}
    if kind == "json" and settings.keys() & {"multiline", "encoding", "charset"}:
        _check_json_digits(session, files, {name: checked[name] for name in checked if name not in changed}, path)
    is_text = kind == "csv" or bool(changed - folders.keys())

    def value(name: str) -> str:
        # A folder's own column lets Spark skip the other folders.
        if name not in changed and (name in folders or not is_text):
            return quote_name(name)
        return checked[name].text if types[name] == "string" else convert(checked[name].text, types[name], settings)

    columns = tuple(FileColumn(value(field.name), snake_case(field.name)) for field in fields)
    return FileQuery(as_written if is_text else files.source(), columns)


def _with_every_column(session: Session, files: _Files) -> _Files:
    """Spark would take the columns of one file. It merges none that differ in type, but can widen while it reads."""
    merged = replace(files, settings={"mergeschema": "true", **files.settings})
    try:
        session.columns(f"select * from {merged.source()}")
    except SparkError:
        return files
    return merged


def _with_separator(session: Session, files: _Files) -> _Files:
    """A header that is one cell between commas, and has one other separator, has that between its cells."""
    if files.settings["header"] != "true" or files.settings.keys() & {"sep", "delimiter"}:
        return files
    header = _header(session, files)
    others = [each for each in ";\t|" if len(header) == 1 and each in header[0]]
    return replace(files, settings={**files.settings, "sep": others[0]}) if len(others) == 1 else files


def _header(session: Session, files: _Files) -> list[str]:
    """As written: Spark would number a repeated name."""
    first = session.run(f"select * from {files.source(header='false')}", limit=1)
    named = zip(first.columns, first.rows[0], strict=True) if first.rows else ()
    return [cell or "" for column, cell in named if re.fullmatch(r"_c\d+", column.name)]


def _check_one_value_each(session: Session, files: _Files, path: str) -> None:
    """Spark reads the first value of each line, or of each `multiLine` file, and drops the rest without a word."""
    if files.settings.keys() & {"encoding", "charset"} or files.settings["mode"].upper() != "FAILFAST":
        return
    is_whole = files.settings.get("multiline", "").lower() == "true"
    texts = replace(files, kind="text").source(wholetext=str(is_whole).lower())
    fits = f"_metadata.file_size < {_LARGEST_WHOLE_FILE}" if is_whole else "true"
    allowed = {"mode": "PERMISSIVE"} | {key: value for key, value in files.settings.items() if key.startswith("allow")}
    options = ", ".join(quote_string(each) for pair in allowed.items() for each in pair)
    listed = f"concat('[', regexp_replace(value, {quote_string(_AROUND_JSON)}, ''), chr(10), ']')"
    found = session.run(
        f"select _metadata.file_name from {texts} where {fits} and value rlike {quote_string(_BETWEEN_VALUES)} "
        f"and size(from_json({listed}, 'array<string>', map({options}))) is distinct from 1 limit 1"
    ).rows
    if found:
        place, way_out = ("the file", "remove multiLine") if is_whole else ("a line", "break the lines")
        raise WapError(
            f"In {path}, {found[0][0]} has several JSON values in {place}, or a broken one. "
            f"To read an object from each line, {way_out}."
        )


def _check_json_digits(session: Session, files: _Files, columns: Mapping[str, TextColumn], path: str) -> None:
    """Where Spark cannot seek in a file's bytes, even the text that it gives of a number has been a double."""
    doubles = {name: column for name, column in columns.items() if "double" in str(column.type)}
    exact = faithful_types(session, files.source(prefersdecimal="true"), list(doubles.values()), files.settings)
    for (name, column), kind in zip(doubles.items(), exact, strict=True):
        if kind != column.type:
            raise WapError(
                f"In {path}, column {name!r} has more digits than a double holds. Give read_files prefersDecimal=true."
            )


def _check_csv(session: Session, files: _Files, path: str) -> None:
    if not files.settings.keys() & {"encoding", "charset"}:  # Spark would put U+FFFD for each byte that is no UTF-8.
        lines = replace(files, kind="text").source()
        if found := session.run(f"select _metadata.file_name from {lines} where not is_valid_utf8(value) limit 1").rows:
            raise WapError(
                f"In {path}, {found[0][0]} is not UTF-8 text. "
                "Save it as UTF-8, or give read_files its encoding, such as encoding='ISO-8859-1'."
            )
    header = _header(session, files)
    if files.settings["header"] == "true":
        _check_names(header, path)
    # Spark takes the first line's ending for that of all.
    last = f"select _metadata.file_name from {files.source(header='false')} where endswith(_c{len(header) - 1}, '\\r')"
    if header and (found := session.run(last, limit=1).rows):
        raise WapError(f"In {path}, {found[0][0]} mixes two kinds of line ending. Save it with one.")


def _folder_texts(session: Session, files: _Files, fields: Sequence[Field]) -> dict[str, str]:
    """SQL for the text of each column that Spark makes from folders such as `zip=01234`, and also gives a type."""
    found = session.run(f"select _metadata.file_path from {files.source()} limit 1").rows
    if not found or "=" not in found[0][0]:
        return {}
    in_files = {each.name for each in session.columns(f"select * from {files.source(recursivefilelookup='true')}")}
    path = "url_decode(replace(_metadata.file_path, '+', '%2B'))"
    texts = {}
    for name in (each.name for each in fields if each.name not in in_files and each.type != "string"):
        folder = f"regexp_extract({path}, {quote_string(f'.*/{re.escape(name)}=([^/]*)/')})"
        texts[name] = f"nullif(try_url_decode(replace({folder}, '+', '%2B')), '__HIVE_DEFAULT_PARTITION__')"
    return texts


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
