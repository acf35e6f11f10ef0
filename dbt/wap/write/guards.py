"""Refuses statements that would reach main past the branch."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise, takewhile

from dbt.wap.core.errors import WapError
from dbt.wap.core.statements import Statement, split

_FORMATS = {"parquet", "orc", "csv", "json", "text", "avro"}
_SAME_STORE = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasb": "abfs", "wasbs": "abfs", "webhdfs": "hdfs"}


def refuse_raw_file_writes(statement: Statement, warehouses: Collection[str]) -> None:
    """Spark's own file writers empty a folder first, and do not pass through the branch's file IO."""
    if statement.has("execute", "immediate"):
        for inner in split(" ".join(token.value for token in statement.tokens if token.kind == "string")):
            refuse_raw_file_writes(inner, warehouses)
    for path in _paths_written(statement):
        if warehouse := next((each for each in list(warehouses) if _overlap(path, each)), None):
            raise WapError(
                f"Refused: this statement would write plain files at {path}, and could delete files "
                f"that main needs in the warehouse {warehouse}. Use a folder apart from the warehouse."
            )


def refuse_source_writes(statement: Statement, source_paths: Callable[[], Iterable[str]]) -> None:
    """A source that is named by its path is no table of the catalog, so Spark would write there at once."""
    for path in _paths_inserted_into(statement):
        if any(_overlap(path, source) for source in source_paths()):
            raise WapError(
                f"Refused: this statement would change the files at {path}, which a source of this project reads. "
                "Write to a table instead."
            )


def _paths_inserted_into(statement: Statement) -> Iterator[str]:
    """As in: insert into parquet.`/folder`"""
    tokens = statement.tokens
    for name in statement.names if "insert" in statement.words else ():
        before = [token.value for token in tokens if token.end <= name.start][-2:] if name.parts[0] in _FORMATS else []
        if len(name.parts) == 2 and {"overwrite", "into"} & {*before}:
            yield statement.sql[name.start : name.end].partition(".")[2].strip().strip("`")


def _paths_written(statement: Statement) -> Iterator[str]:
    words, tokens = statement.words, statement.tokens
    yield from _paths_inserted_into(statement)
    overwrites = statement.has("overwrite", "directory") or statement.has("overwrite", "local", "directory")
    formats = {after for word, after in pairwise(words) if word == "using"}
    creates_files = words[0] in ("create", "begin") and ("spark_catalog" in words or bool(formats & _FORMATS))
    if not overwrites and not (creates_files and "table" in words[:5]):
        return
    in_options = False
    for index, token in enumerate(tokens[2:], 2):
        if words[index] in ("(", ")"):
            in_options = words[index] == "(" and words[index - 1] in ("options", "tblproperties", "serdeproperties")
        key = tokens[index - 2 if in_options and words[index - 1] == "=" else index - 1].value.lower()
        if token.kind == "string" and key in (("path", "location") if in_options else ("directory", "location")):
            # Spark joins strings that follow one another.
            yield "".join(each.value for each in takewhile(lambda each: each.kind == "string", tokens[index:]))


def refuse_metastore_writes(statement: Statement, names_foreign: bool) -> None:
    """Under the name `spark_catalog`, Spark sends these straight to the metastore, past the branch."""
    words = statement.words
    alters = words[0] == "alter" and any(
        statement.has(*phrase) for phrase in (("recover", "partitions"), ("set", "serde"), ("set", "serdeproperties"))
    )
    is_function = words[0] in ("create", "drop") and "function" in words[:4] and statement.may_write
    copies = words[:2] == ["create", "table"] and "like" in words[:12] and "select" not in words
    is_native = alters or is_function or copies or words[0] in ("load", "msck", "repair", "analyze")
    if is_native or (names_foreign and words[0] in ("alter", "truncate", "comment")):
        raise WapError(
            "Refused: this statement would change the metastore at once, as only Iceberg's tables and views are "
            "branched. Run it outside dbt, or convert the table to Iceberg."
        )


def _overlap(path: str, warehouse: str) -> bool:
    (store, folder), (home, root) = _place(path), _place(warehouse)
    # A path with no scheme is on the cluster's default file system.
    is_same_store = store == home or (home == "hdfs" and ":" not in path)
    return is_same_store and (folder.startswith(root) or root.startswith(folder))


def _place(path: str) -> tuple[str, str]:
    """The store, and the folder in it, each in one spelling."""
    found = re.fullmatch(r"([A-Za-z]\w*):(?://([^/]*))?(.*)", path, re.DOTALL)
    scheme, host, folder = (found[1].lower(), (found[2] or "").lower(), found[3]) if found else ("file", "", path)
    if scheme == "file":
        return scheme, posixpath.realpath(folder).rstrip("/") + "/"
    scheme = _SAME_STORE.get(scheme, scheme)
    # A name node has many names, and may be left out.
    store = scheme if scheme == "hdfs" else f"{scheme}://{host.replace('.blob.', '.dfs.')}"
    return store, posixpath.normpath("/" + folder.lstrip("/")).rstrip("/") + "/"
