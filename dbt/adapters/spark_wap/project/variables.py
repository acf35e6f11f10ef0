"""The variables on which an ephemeral model's SQL depends. It has no stored version that would show them."""

import os
import re
from collections.abc import Iterable
from typing import Any

from dbt.adapters.spark_wap.project.macros import macro_texts
from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Given

_CALL = re.compile(r"""\b(env_var|var)\s*\(\s*(?:["']([^"']+)["']\s*[,)])?""")


def given_to(node_ids: Iterable[str], manifest: Any, config: Any) -> Given:
    """What `--vars` and the environment give to those of the nodes that are ephemeral."""
    calls, given = _calls(node_ids, manifest, config), config.cli_vars
    return {
        **{f"var {name}": each for name, each in given.items() if calls & {("var", name), ("var", "")}},
        **{f"env {name}": os.environ[name] for kind, name in calls if kind == "env_var" and name in os.environ},
    }


def set_in_project(node_id: str, manifest: Any, config: Any) -> list[object]:
    """The values in `dbt_project.yml` of the variables that it names."""
    names = sorted(name for kind, name in _calls([node_id], manifest, config) if kind == "var")
    return [(name, scope[name]) for name in names for scope in _scopes(config) if name in scope]


def _scopes(config: Any) -> list[dict[str, Any]]:
    top = config.vars.to_dict()
    return [top, *(top[name] for name in sorted(top) if isinstance(top[name], dict))]


def _calls(node_ids: Iterable[str], manifest: Any, config: Any) -> set[tuple[str, str]]:
    """Each function with the name that it asks for. A name that is computed is empty."""

    def inlined(ids: Iterable[str]) -> list[str]:
        return [each for each in ids if getattr(manifest.nodes.get(each), "is_ephemeral_model", False)]

    def in_value(call: tuple[str, str]) -> list[tuple[str, str]]:
        values = [scope.get(call[1]) for scope in (config.cli_vars, *_scopes(config)) if call[0] == "var"]
        return [found for each in values if isinstance(each, str) for found in _CALL.findall(each)]

    every = manifest.nodes
    nodes = [every[each] for each in reachable(inlined(node_ids), lambda each: inlined(every[each].depends_on.nodes))]
    called = (each for node in nodes for each in node.depends_on.macros)
    texts = [*(node.raw_code for node in nodes), *macro_texts(manifest, called)]
    return reachable((call for text in texts for call in _CALL.findall(text)), in_value)
