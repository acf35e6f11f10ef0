"""The engine imports nothing of dbt's, so that it outlives dbt's Python adapter interface."""

import ast
from pathlib import Path

import pytest

ENGINE = Path(__file__).parents[2] / "dbt" / "wap"


def forbidden_imports(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{'.' * node.level}{node.module or ''}.{alias.name}" for alias in node.names]
    return [name for name in names if name.startswith(("dbt", ".")) and not name.startswith("dbt.wap.")]


def test_the_engine_imports_nothing_of_dbts():
    found = {path.relative_to(ENGINE): forbidden_imports(path.read_text()) for path in ENGINE.rglob("*.py")}
    assert Path("gate", "decide.py") in found
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("line", ["import dbt_common", "from dbt import flags", "from ..adapters import base"])
def test_the_rule_sees_each_way_to_import(line):
    assert forbidden_imports(f"def late():\n    {line}")
