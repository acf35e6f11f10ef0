"""The variables of Jinja that leaves no compiled text to show them: an ephemeral model's, a hook's, a macro's."""

import os
import re
from collections.abc import Iterable
from typing import Any

from dbt.adapters.spark_wap.project.macros import macro_texts
from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Given

Calls = set[tuple[str, str]]  # Each function with the name that it asks for. A name that is computed is empty.
_CALL = re.compile(r"""\b(env_var|var)\s*\(\s*(?:["']([^"']+)["']\s*[,)])?""")


def given_to(node_ids: Iterable[str], manifest: Any, config: Any) -> Given:
    """What `--vars` and the environment give to those of the nodes that are ephemeral."""
    return _given(_calls(_inlined_texts(node_ids, manifest), config), config)


def values_named_in(texts: Iterable[str], config: Any) -> list[object]:
    """From `--vars`, the environment and `dbt_project.yml`."""
    calls = _calls(texts, config)
    return [_given(calls, config), _in_project(calls, config)]


def _given(calls: Calls, config: Any) -> Given:
    return {
        **{f"var {name}": each for name, each in config.cli_vars.items() if calls & {("var", name), ("var", "")}},
        **{f"env {name}": os.environ[name] for kind, name in calls if kind == "env_var" and name in os.environ},
    }


def set_in_project(node_id: str, manifest: Any, config: Any) -> list[object]:
    """The values in `dbt_project.yml` of the variables that it names."""
    return _in_project(_calls(_inlined_texts([node_id], manifest), config), config)


def _in_project(calls: Calls, config: Any) -> list[object]:
    names = sorted(name for kind, name in calls if kind == "var")
    return [(name, scope[name]) for name in names for scope in _scopes(config) if name in scope]


def _scopes(config: Any) -> list[dict[str, Any]]:
    top = config.vars.to_dict()
    return [top, *(top[name] for name in sorted(top) if isinstance(top[name], dict))]


def _inlined_texts(node_ids: Iterable[str], manifest: Any) -> list[str]:
    def inlined(ids: Iterable[str]) -> list[str]:
        return [each for each in ids if getattr(manifest.nodes.get(each), "is_ephemeral_model", False)]

    every = manifest.nodes
    nodes = [every[each] for each in reachable(inlined(node_ids), lambda each: inlined(every[each].depends_on.nodes))]
    called = (each for node in nodes for each in node.depends_on.macros)
    return [*(node.raw_code for node in nodes), *macro_texts(manifest, called)]


def _calls(texts: Iterable[str], config: Any) -> Calls:
    def in_value(call: tuple[str, str]) -> list[tuple[str, str]]:
        values = [scope.get(call[1]) for scope in (config.cli_vars, *_scopes(config)) if call[0] == "var"]
        return [found for each in values if isinstance(each, str) for found in _CALL.findall(each)]

    return reachable((call for text in texts for call in _CALL.findall(text)), in_value)
