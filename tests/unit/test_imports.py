"""The layers of docs/architecture.md. The engine imports nothing of dbt's, so that it can outlive its interface."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "dbt"
ROWS = [
    "core",
    "gate iceberg database",
    "catalogs state spark",
    "lake",
    "write reuse refresh audit publish monitor upkeep",
    "commands",
]
LEVELS = {package: level for level, row in enumerate(ROWS) for package in row.split()}
# What dbt offers to adapters. The rest of dbt-core is its own business.
FOR_ADAPTERS = ("dbt.adapters.", "dbt.include.", "dbt.wap.", "dbt_common.")


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module or ''}.{alias.name}" for alias in node.names)


def forbidden(package, source):
    below = [f"dbt.wap.{other}." for other, level in LEVELS.items() if level < LEVELS[package] or other == package]
    return [
        name for name in imports(source) if name.startswith(("dbt", ".")) and not f"{name}.".startswith(tuple(below))
    ]


def test_the_engine_has_these_packages_and_no_loose_file():
    assert {path.relative_to(SOURCE / "wap").parts[0] for path in (SOURCE / "wap").rglob("*.py")} == {
        *LEVELS,
        "__init__.py",
    }


def test_a_package_imports_only_from_the_rows_below_it():
    found = {
        str(path.relative_to(SOURCE)): forbidden(package, path.read_text())
        for package in LEVELS
        for path in (SOURCE / "wap" / package).rglob("*.py")
    }
    assert {path: names for path, names in found.items() if names} == {}


def test_one_package_of_the_adapter_imports_dbt_core():
    users = {
        path.parent.name
        for path in (SOURCE / "adapters").rglob("*.py")
        for name in imports(path.read_text())
        if name.startswith("dbt") and not name.startswith(FOR_ADAPTERS)
    }
    assert users == {"dbt_internals"}


@pytest.mark.parametrize(
    "line",
    [
        "import dbt_common",
        "from dbt import flags",
        "from ..adapters import base",
        "from dbt.wap import commands",
        "import dbt.wap.audit.views",
    ],
)
def test_the_rule_sees_each_way_to_import(line):
    assert forbidden("write", f"def late():\n    {line}")
