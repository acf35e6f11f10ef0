"""Reduces dbt's manifest to the project that the gate reads."""

from dataclasses import replace
from functools import cache
from typing import Any, Literal

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.adapters.spark_wap.project import elementary
from dbt.adapters.spark_wap.project.macros import macro_texts
from dbt.adapters.spark_wap.project.materializations import TABLE_KINDS, keeps_its_rows
from dbt.adapters.spark_wap.project.quarantine import quarantining_tests
from dbt.adapters.spark_wap.project.variables import given_to, set_in_project
from dbt.wap.core.digest import digest
from dbt.wap.core.files import path_in
from dbt.wap.core.names import Spellings, relation_name
from dbt.wap.core.project import SUFFIX, DataTest, Node, Project, quarantine_id

_VERBS = {"model": "run", "seed": "seed", "snapshot": "snapshot"}
_WHOLE_TABLE_TESTS = ("wap_anomaly", "wap_change", "recency")
_TEST_SETTINGS = ("severity", "where", "limit", "fail_calc", "warn_if", "error_if")


def project_of(manifest: Any, config: Any, spellings: Spellings) -> Project:
    credentials: SparkWapCredentials = config.credentials

    def relation(node: Any, suffix: str = "") -> str | None:
        ours = credentials.owns(node.database, node.schema) and not path_in(node.schema, node.identifier)
        return spellings.relation(node.schema.strip("`"), node.identifier.strip("`") + suffix) if ours else None

    @cache
    def macro_digest(macro_id: str) -> str:
        return digest(macro_texts(manifest, [macro_id]))

    @cache
    def code_digest(node_id: str) -> str:
        """An ephemeral model's SQL is part of the test that reads it."""
        node = manifest.nodes[node_id]
        inlined = [each for each in _parents(node) if getattr(manifest.nodes.get(each), "is_ephemeral_model", False)]
        macros = [macro_digest(each) for each in sorted(set(node.depends_on.macros))]
        return digest(node.raw_code, macros, [code_digest(each) for each in inlined])

    keys = _keys(manifest)

    def item(node: Any) -> Node | DataTest | None:
        parents = _parents(node)
        if node.resource_type == "test":
            generic = getattr(node, "test_metadata", None)
            settings = [node.config.get(key) for key in _TEST_SETTINGS]
            definition = digest(code_digest(node.unique_id), generic and generic.kwargs, settings)
            blocking = node.config.severity.lower() == "error"
            family = digest(generic.namespace, generic.name, parents, node.column_name) if generic else ""
            per_row = not generic or not (generic.name in _WHOLE_TABLE_TESTS or "max_age" in generic.kwargs)
            per_row = per_row and not elementary.remembers(node)
            facts = relation(node), getattr(node, "attached_node", None), family, per_row
            return DataTest(node.unique_id, node.name, parents, definition, blocking, *facts)
        if node.is_external_node:
            return Node(node.unique_id, node.name, "source", relation(node))
        if node.is_ephemeral_model:
            code, values = code_digest(node.unique_id), set_in_project(node.unique_id, manifest, config)
            plain = Node(
                node.unique_id, node.name, "ephemeral", None, parents, code=digest(code, values) if values else code
            )
            return plain.under(given_to([node.unique_id], manifest, config))
        if node.resource_type not in _VERBS:
            return None
        is_view = node.config.materialized == "view" and credentials.views_as == "view"
        kind: Literal["view", "table"] = "view" if is_view else "table"
        verb, key = _VERBS[node.resource_type], keys.get(node.unique_id, ())
        accumulates = node.config.materialized not in (*TABLE_KINDS, "view", "seed")
        overwrites = accumulates and not keeps_its_rows(node.config)
        named = node.unique_id, node.name, kind, relation(node)
        return Node(*named, parents, verb, key, accumulates=accumulates, overwrites=overwrites)

    def source(node: Any) -> Node:
        return Node(node.unique_id, f"source:{node.source_name}.{node.name}", "source", relation(node))

    def quarantine(node: Any) -> Node:
        verb = _VERBS[node.resource_type]
        return Node(quarantine_id(node.unique_id), node.name, "table", relation(node, SUFFIX), (node.unique_id,), verb)

    items = (found for node in manifest.nodes.values() if (found := item(node)))
    quarantines = (quarantine(manifest.nodes[each]) for each in quarantining_tests(manifest) if each in manifest.nodes)
    exposures = {f"{each.label or each.name} ({each.type})": _parents(each) for each in manifest.exposures.values()}
    return replace(Project.of([*map(source, manifest.sources.values()), *items, *quarantines]), exposures=exposures)


def relations_named(manifest: Any, credentials: SparkWapCredentials) -> frozenset[str]:
    """In lower case, as the catalog's spellings are not known yet."""
    models = [each for each in getattr(manifest, "nodes", {}).values() if each.is_relational]
    return frozenset(
        relation_name(each.schema.strip("`"), each.identifier.strip("`")).lower()
        for each in (*models, *getattr(manifest, "sources", {}).values())
        if credentials.owns(each.database, each.schema) and not path_in(each.schema, each.identifier)
    )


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
