"""Which tests send their failing rows to a model's quarantine table."""

from collections.abc import Mapping
from typing import Any

from dbt.adapters.spark_wap.project.materializations import TABLE_KINDS
from dbt.wap.core.graph import reachable

_ROW_TESTS = (
    "not_null",
    "unique",
    "accepted_values",
    "relationships",
    "wap_complete",
    "wap_unique",
    "wap_range",
    "wap_pattern",
    "wap_expression",
    "wap_timely",
)


def quarantining_tests(manifest: Any) -> dict[str, list[Any]]:
    """The tests that have the setting, by the id of their model or seed."""
    found: dict[str, list[Any]] = {}
    for test in manifest.nodes.values():
        if test.resource_type == "test" and "quarantine" in (test.config.meta or {}):
            found.setdefault(getattr(test, "attached_node", None) or "", []).append(test)
    return found


def problem_with(test: Any, manifest: Any) -> str | None:
    setting, generic = test.config.meta["quarantine"], getattr(test, "test_metadata", None)
    fraction = setting.get("max_fraction") if isinstance(setting, Mapping) and len(setting) == 1 else None
    if not isinstance(fraction, (int, float)) or isinstance(fraction, bool) or not 0 <= fraction <= 1:
        return "write it as `quarantine: {max_fraction: 0.1}`, with a fraction from 0 to 1"
    if generic is None or generic.namespace or generic.name not in _ROW_TESTS or "max_age" in generic.kwargs:
        return f"it cannot name its rows. These can: {', '.join(_ROW_TESTS)} with `max_lag`"
    node = manifest.nodes.get(test.attached_node)
    if node is None or node.config.materialized not in (*TABLE_KINDS, "incremental", "seed"):
        return "only a table, an incremental model or a seed can leave rows out"
    for other in set(test.depends_on.nodes) - {node.unique_id}:
        parent = manifest.nodes.get(other)
        if parent is not None and (parent.is_ephemeral_model or other not in _ancestors(node, manifest)):
            return (
                f"{parent.name} has to be built before {node.name}, and not be ephemeral. "
                f"Add: -- depends_on: {{{{ ref('{parent.name}') }}}}"
            )
    if generic.name == "relationships" and len(set(test.depends_on.nodes)) < 2:
        return "its parent is not another model or a source, so it is not there when the rows are sorted"
    return None


def _ancestors(node: Any, manifest: Any) -> set[str]:
    def parents(node_id: str) -> list[str]:
        return [each for each in getattr(manifest.nodes[node_id].depends_on, "nodes", ()) if each in manifest.nodes]

    return reachable(parents(node.unique_id), parents)
