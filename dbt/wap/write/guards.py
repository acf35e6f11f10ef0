"""Refuses statements that would reach main past the branch."""

import posixpath

from dbt.wap.core.errors import WapError
from dbt.wap.core.statements import (
    Statement,
    split,
)


def refuse_raw_file_writes(statement: Statement, warehouse: str) -> None:
    """Spark's own file writers empty a folder first, and do not pass through the branch's file IO."""
    if statement.has("execute", "immediate"):
        for inner in split(" ".join(token.value for token in statement.tokens if token.kind == "string")):
            refuse_raw_file_writes(inner, warehouse)
    overwrites = statement.has("overwrite", "directory") or statement.has("overwrite", "local", "directory")
    formats = {after for word, after in zip(statement.words, statement.words[1:], strict=False) if word == "using"}
    creates_files = statement.words[0] in ("create", "begin") and (
        "spark_catalog" in statement.words or bool(formats & {"parquet", "orc", "csv", "json", "text", "avro"})
    )
    if not overwrites and not (creates_files and "table" in statement.words[:5]):
        return
    for before, token in zip(statement.tokens, statement.tokens[1:], strict=False):
        names_path = before.value.lower() in ("directory", "location", "path", "=")
        if token.kind == "string" and names_path and _overlap(token.value, warehouse):
            raise WapError(
                f"Refused: this statement would write plain files at {token.value}, and could delete files "
                f"that main needs in the warehouse {warehouse}. Use a folder apart from the warehouse."
            )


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


def _overlap(first: str, second: str) -> bool:
    one, other = (_folder(path) for path in (first, second))
    return one.startswith(other) or other.startswith(one)


def _folder(path: str) -> str:
    path = path.removeprefix("file:")
    return (path if "://" in path else posixpath.realpath(path)).rstrip("/") + "/"
