"""On a lazy catalog, takes from main what a piece of code is about to read, before Spark looks for it."""

import re
from collections.abc import Iterable, Sequence

from dbt.wap.core.names import split_name
from dbt.wap.core.statements import Statement
from dbt.wap.lake.workspace import Workspace

_DOTTED = re.compile(r"[\w`]+(?:\.[\w`]+)+")


def take_for_statement(workspace: Workspace, statement: Statement) -> None:
    if workspace.branch is None or not workspace.lake.catalog.capabilities.is_lazy:
        return
    names = [each.parts for each in statement.names]
    # Procedures and `identifier()` take their tables as strings.
    names += [parts for token in statement.tokens if token.kind == "string" for parts in _dotted_in(token.value)]
    schemas: set[str] = set()
    if statement.words[0] in ("use", "show") or statement.words[:2] in _SCHEMA_DROPS:
        schemas = {workspace.spellings.schema(".".join(parts[start:])) for parts in names for start in (0, 1)}
    whole = [name for name in workspace.lake.outline.relations if split_name(name)[0] in schemas] if schemas else []
    _take(workspace, {*whole, *_relations(workspace, names)})


def take_for_python(workspace: Workspace, code: str) -> None:
    if workspace.branch is not None and workspace.lake.catalog.capabilities.is_lazy:
        _take(workspace, _relations(workspace, _dotted_in(code)))


_SCHEMA_DROPS = (["drop", "schema"], ["drop", "database"], ["drop", "namespace"])


def _dotted_in(text: str) -> list[tuple[str, ...]]:
    return [tuple(each.replace("`", "").lower().split(".")) for each in _DOTTED.findall(text)]


def _relations(workspace: Workspace, names: Iterable[Sequence[str]]) -> set[str]:
    return workspace.relations_meant(names) & workspace.lake.outline.relations.keys()


def _take(workspace: Workspace, names: set[str]) -> None:
    """With what the views among them read."""
    seen: set[str] = set()
    while names := names - seen:
        seen |= names
        views = [pointer for pointer in workspace.pointers(names).values() if pointer.kind == "view"]
        names = {name for view in views for name in workspace.relations_in_view(view.location)}
