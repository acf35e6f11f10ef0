"""Reduces dbt's manifest to the project that the gate reads."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.adapters.spark_wap.project.quarantine import quarantining_tests
from dbt.wap.core.digest import digest
from dbt.wap.core.graph import reachable
from dbt.wap.core.names import Spellings
from dbt.wap.core.project import SUFFIX, DataTest, Node, Project, quarantine_id

_VERBS = {"model": "run", "seed": "seed", "snapshot": "snapshot"}
_TEST_SETTINGS = ("severity", "where", "limit", "fail_calc", "warn_if", "error_if")


def project_of(manifest: Any, credentials: SparkWapCredentials, spellings: Spellings) -> Project:
    def relation(node: Any, suffix: str = "") -> str | None:
        ours = credentials.owns(node.database, node.schema)
        return spellings.relation(node.schema.strip("`"), node.identifier.strip("`") + suffix) if ours else None

    @cache
    def macro_digest(macro_id: str) -> str:
        macros = manifest.macros
        called = reachable([macro_id], lambda each: macros[each].depends_on.macros if each in macros else ())
        return digest([macros[each].macro_sql for each in sorted(called) if each in macros])

    @cache
    def code_digest(node_id: str) -> str:
        """An ephemeral model's SQL is part of the test that reads it."""
        node = manifest.nodes[node_id]
        inlined = [each for each in _parents(node) if getattr(manifest.nodes.get(each), "is_ephemeral_model", False)]
        macros = [macro_digest(each) for each in sorted(set(node.depends_on.macros))]
        return digest(node.raw_code, macros, [code_digest(each) for each in inlined])

    keys = _keys(manifest)

    def items() -> Iterator[Node | DataTest]:
        for source in manifest.sources.values():
            yield Node(source.unique_id, f"source:{source.source_name}.{source.name}", "source", relation(source))
        for node in manifest.nodes.values():
            if node.resource_type == "test":
                generic = getattr(node, "test_metadata", None)
                settings = [node.config.get(key) for key in _TEST_SETTINGS]
                yield DataTest(
                    node.unique_id,
                    node.name,
                    _parents(node),
                    digest(code_digest(node.unique_id), generic and generic.kwargs, settings),
                    blocking=node.config.severity.lower() == "error",
                    stores=relation(node),
                )
            elif node.is_external_node:
                yield Node(node.unique_id, node.name, "source", relation(node))
            elif node.is_ephemeral_model:
                yield Node(node.unique_id, node.name, "ephemeral", None, _parents(node))
            elif node.resource_type in _VERBS:
                is_view = node.config.materialized == "view" and credentials.views_as == "view"
                verb = _VERBS[node.resource_type]
                yield Node(
                    node.unique_id,
                    node.name,
                    "view" if is_view else "table",
                    relation(node),
                    _parents(node),
                    verb,
                    keys.get(node.unique_id, ()),
                )

    def quarantines() -> Iterator[Node]:
        for node in (manifest.nodes[each] for each in quarantining_tests(manifest) if each in manifest.nodes):
            name = relation(node, SUFFIX)
            yield Node(
                quarantine_id(node.unique_id), node.name, "table", name, (node.unique_id,), _VERBS[node.resource_type]
            )

    return Project.of([*items(), *quarantines()])


def _parents(node: Any) -> tuple[str, ...]:
    return tuple(sorted(set(getattr(node.depends_on, "nodes", ()))))


def _keys(manifest: Any) -> dict[str, tuple[str, ...]]:
    """Each node's `unique_key`, or else a column that has a `unique` test."""
    keys: dict[str, tuple[str, ...]] = {}
    for node in manifest.nodes.values():
        generic = getattr(node, "test_metadata", None)
        if generic is not None and generic.name == "unique" and node.attached_node and node.column_name:
            keys.setdefault(node.attached_node, (node.column_name,))
        elif node.resource_type == "model" and (key := node.config.get("unique_key")):
            keys[node.unique_id] = tuple(map(str.strip, key.split(","))) if isinstance(key, str) else tuple(key)
    return keys
