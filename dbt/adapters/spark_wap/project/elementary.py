"""What Elementary needs. Its tables are a log of runs, which has to outlive those that are rejected."""

import re
from typing import Any

from dbt.wap.core.names import relation_name

_PACKAGES = ("elementary", "elementary_cli")  # The second is the project that `edr` runs.
_WHOLE_TABLE_TESTS = re.compile(r"anomalies|schema_changes|volume|freshness|_sla")
_START = "macro.elementary.init_elementary_graph"


def logs_in(manifest: Any) -> frozenset[str]:
    models = (each for each in getattr(manifest, "nodes", {}).values() if each.resource_type == "model")
    logs = (each for each in models if each.package_name in _PACKAGES and not each.is_ephemeral_model)
    return frozenset(relation_name(each.schema.strip("`"), each.alias.strip("`")).lower() for each in logs)


def remembers(test: Any) -> bool:
    """Whether it is one of the tests that measure a table as they compile, and compare that with earlier runs."""
    generic = getattr(test, "test_metadata", None)
    return bool(generic and generic.namespace == "elementary" and _WHOLE_TABLE_TESTS.search(generic.name))


def prepare(adapter: Any, manifest: Any) -> None:
    """Its tests need the notes that its `on-run-start` hook begins. `dbt-wap publish` runs no hooks."""
    if _START in manifest.macros:
        graph = {"graph": manifest.flat_graph}
        adapter.execute_macro(manifest.macros[_START].name, project="elementary", context_override=graph)
