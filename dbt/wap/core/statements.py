"""What a statement is about to do, judged from its tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dbt.wap.core.sql import DottedName, Token, dotted_names, tokenize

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
