"""Splits Spark SQL into tokens as Spark does, so that comments and quoting cannot disguise a statement."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["word", "quoted", "string", "symbol"]

_TOKEN = re.compile(
    r"""
      (?P<skip>\s+|--(?:\\\n|[^\r\n])*)
    | (?P<comment>/\*)
    | (?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?P<quoted>`(?:[^`]|``)*`)
    | (?P<word>\w+)
    | (?P<symbol>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*(?!\+)|\*/")


class Token(NamedTuple):
    kind: Kind
    value: str  # Names in lower case and unquoted, strings without their quotes.
    start: int
    end: int


def tokenize(sql: str) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.match(sql, position):
        text, position = match[0], match.end()
        if match.lastgroup == "comment":
            position = _comment_end(sql, position)
        elif match.lastgroup == "string":
            body = text[2:-1] if text[0] in "rR" else re.sub(r"\\(.)", r"\1", text[1:-1])
            yield Token("string", body, match.start(), position)
        elif match.lastgroup == "quoted":
            yield Token("quoted", text[1:-1].replace("``", "`").lower(), match.start(), position)
        elif match.lastgroup != "skip":
            yield Token("word" if match.lastgroup == "word" else "symbol", text.lower(), match.start(), position)


def _comment_end(sql: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, position):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return position  # Unclosed: read on, so that Spark gets to report it.


class DottedName(NamedTuple):
    parts: tuple[str, ...]
    start: int
    end: int


def dotted_names(tokens: list[Token]) -> Iterator[DottedName]:
    """Each run of names joined by dots."""
    index = 0
    while index < len(tokens):
        last = index
        if _is_name(tokens[index]):
            while last + 2 < len(tokens) and tokens[last + 1][:2] == ("symbol", ".") and _is_name(tokens[last + 2]):
                last += 2
            parts = tuple(token.value for token in tokens[index : last + 1 : 2])
            yield DottedName(parts, tokens[index].start, tokens[last].end)
        index = last + 1


def _is_name(token: Token) -> bool:
    return token.kind in ("word", "quoted")


def bare_query(sql: str) -> str:
    """Without the semicolons at its end, so that it can be a subquery."""
    tokens = list(tokenize(sql)) if ";" in sql else []
    while tokens and tokens[-1][:2] == ("symbol", ";"):
        sql = sql[: tokens.pop().start]
    return sql


def without_comments(sql: str) -> str:
    """With one space for each gap. Hints stay."""
    pieces, end = [], 0
    for token in tokenize(sql):
        gap = sql[end : token.start]
        pieces += [gap if "/*+" in gap else " " * bool(gap and end), sql[token.start : token.end]]
        end = token.end
    return "".join(pieces)


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    # Spark expands ${...} anywhere in a statement before it parses it, even inside a string.
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"
