"""What a statement is about to do, judged from its tokens."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dbt.wap.errors import WapError
from dbt.wap.spark.lexer import DottedName, Token, dotted_names, tokenize

SESSION_CATALOG = "spark_catalog"
DELETING_PROCEDURES = frozenset({"expire_snapshots", "remove_orphan_files"})
MAINTENANCE_PROCEDURES = DELETING_PROCEDURES | {
    "rewrite_data_files",
    "rewrite_manifests",
    "rewrite_position_delete_files",
    "compute_table_stats",
    "compute_partition_stats",
}
_QUERY_STARTS = frozenset({"select", "with", "from", "values", "table", "("})
_WRITING_PHRASES = (("insert", "into"), ("insert", "overwrite"), ("merge", "into"), ("delete", "from"))
_READING_STARTS = frozenset({"show", "describe", "desc", "explain", "refresh"})
_SESSION_STARTS = frozenset({"set", "reset", "use", "declare", "cache", "uncache", "clear", "add"})
_TEMPORARY = re.compile(r"(?:create|drop)(?: or replace)?(?: global)? temp(?:orary)? (\w+)")
_TRANSACTION_WORDS = frozenset({"begin", "start", "commit", "transaction", "work"})


@dataclass(frozen=True)
class Statement:
    sql: str

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokenize(self.sql))

    @cached_property
    def words(self) -> list[str]:
        """Keywords and symbols in place. A quoted name or a string is never a keyword."""
        return [token.value if token.kind in ("word", "symbol") else "" for token in self.tokens]

    @cached_property
    def names(self) -> list[DottedName]:
        return list(dotted_names(self.tokens))

    def has(self, *phrase: str) -> bool:
        size = len(phrase)
        return any(
            word == phrase[0] and tuple(self.words[index : index + size]) == phrase
            for index, word in enumerate(self.words)
        )

    @cached_property
    def is_query(self) -> bool:
        if self.words[0] not in _QUERY_STARTS:
            return False
        updates = "update" in self.words and "set" in self.words
        return not updates and not any(self.has(*phrase) for phrase in _WRITING_PHRASES)

    @property
    def _temporary_kind(self) -> str | None:
        """`view`, `function` and so on, if this creates or drops something temporary."""
        found = _TEMPORARY.match(" ".join(self.words[:6]))
        return found[1] if found else None

    @property
    def may_write(self) -> bool:
        harmless = self.words[0] in _READING_STARTS | _SESSION_STARTS or self._temporary_kind is not None
        return not (harmless or self.is_query)

    @property
    def may_change_session(self) -> bool:
        opaque = self.words[0] in ("begin", "execute")
        return opaque or self.words[0] in _SESSION_STARTS or self._temporary_kind not in (None, "view")

    @property
    def shapes_session(self) -> bool:
        """Whether a copy of the session has to run it too."""
        return self.words[0] in ("set", "reset", "use", "declare", "add") or self._temporary_kind is not None

    def maintenance(self, catalog: str) -> str | None:
        """The maintenance procedure that this calls on the catalog, if it calls one."""
        if self.words[0] != "call" or len(self.names) < 2:
            return None
        *qualifier, procedure = self.names[1].parts
        ours = qualifier in ([], ["system"], [catalog.lower(), "system"])
        return procedure if ours and procedure in MAINTENANCE_PROCEDURES else None


def split(sql: str) -> Iterator[Statement]:
    """The statements of a script. Spark has no transactions, so `begin` and `commit` are left out."""
    tokens = list(tokenize(sql))
    start, first = 0, 0
    for index, token in enumerate([*tokens, Token("symbol", ";", len(sql), len(sql))]):
        if token[:2] != ("symbol", ";"):
            continue
        words = [each.value for each in tokens[first:index]]
        if not _TRANSACTION_WORDS.issuperset(words):
            if words[0] == "begin":  # A compound statement holds semicolons of its own.
                yield Statement(sql[start:])
                return
            yield Statement(sql[start : token.start])
        start, first = token.end, index + 1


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
