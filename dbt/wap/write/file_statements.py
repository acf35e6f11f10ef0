"""Recognises the statements that declare plain files or name them by path, and adapts them to the catalog."""

from collections.abc import Iterator
from itertools import pairwise

from dbt.wap.core.files import BY_PATH, located, path_in
from dbt.wap.core.sql import DottedName, Token, quote_name, quote_string
from dbt.wap.core.statements import Statement
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.files import require_file_support
from dbt.wap.spark.sessions.session import Session


def with_files(statement: Statement, workspace: Workspace, session: Session) -> Statement:
    """Makes a declaration's location absolute, and gives a view's paths names that it can store."""
    root, catalog = workspace.settings.root, quote_name(workspace.catalog_name)
    edits = [
        (
            each.start,
            each.end,
            quote_string(located(each.value, root)) if located(each.value, root) != each.value else "",
        )
        for each in _declared_locations(statement)
    ] or [
        (name.start, name.end, f"{catalog}.{BY_PATH}.{name.parts[0]}.{quote_name(located(path, root))}")
        for name, path in (paths_in(statement) if _creates(statement, "view") else ())
        # A reader's options would come too late to decide the columns.
        if Statement(statement.sql[name.end :]).words[:2] != ["with", "("]
    ]
    if not edits:
        return statement
    require_file_support(session)
    sql = statement.sql
    for start, end, text in reversed(edits):
        sql = sql[:start] + (text or sql[start:end]) + sql[end:]
    return Statement(sql)


def paths_in(statement: Statement) -> Iterator[tuple[DottedName, str]]:
    """Each name such as parquet.`/folder`, with its path as it was spelt."""
    for name in statement.names:
        if len(name.parts) == 2 and path_in(*name.parts):
            last = next(token for token in statement.tokens if token.end == name.end)
            yield name, statement.sql[last.start + 1 : last.end - 1].replace("``", "`")


def recovers_declared_partitions(statement: Statement, workspace: Workspace) -> bool:
    """Spark would refuse it, and there is nothing to do: each query finds the folders that are there."""
    words = statement.words
    recovers = words[:2] == ["alter", "table"] and words[-2:] == ["recover", "partitions"]
    if not (recovers or words[:3] == ["msck", "repair", "table"] or words[:2] == ["repair", "table"]):
        return False
    after = statement.tokens[words.index("table")].end
    target = next((each.parts for each in statement.names if each.start >= after), None)
    name = target and workspace.relation_named(target)
    metadata = workspace.metadata(name) if name else None
    return metadata is not None and metadata.declared_files is not None


def _creates(statement: Statement, kind: str) -> bool:
    head = [word for word in statement.words[:5] if word not in ("or", "external")]
    return head[:2] in (["create", kind], ["replace", kind]) or head[:3] == ["create", "replace", kind]


def _declared_locations(statement: Statement) -> list[Token]:
    """Of a `create table` in a format other than Iceberg's."""
    if not _creates(statement, "table"):
        return []
    found, has_format, depth, clause = [], False, 0, ""
    for before, token in pairwise(each for each in statement.tokens if each[:2] != ("symbol", "=")):
        if token.kind == "symbol":
            depth += (token.value == "(") - (token.value == ")")
        elif depth:
            if token.kind == "string" and clause == "options" and before.value.lower() == "path":
                found.append(token)
        elif token[:2] == ("word", "as") and before.value != "stored":
            break  # The query's strings are data.
        else:
            clause = token.value
            has_format |= before.value in ("using", "as") and token.value != "iceberg"
            if token.kind == "string" and before[:2] == ("word", "location"):
                found.append(token)
    return found if has_format else []
