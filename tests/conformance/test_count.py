import importlib
import inspect
from pathlib import Path

SUITE = "dbt.tests.adapter."


def inherited_bases():
    """The suite's classes that a test class here names as a base, and from which it takes a test unchanged."""
    for path in Path(__file__).parent.glob("test_*.py"):
        module = importlib.import_module(f"tests.conformance.{path.stem}")
        for name, own in inspect.getmembers(module, inspect.isclass):
            if name.startswith("Test") and own.__module__ == module.__name__:
                yield from (
                    base for base in own.__bases__ if base.__module__.startswith(SUITE) and shares_a_test(own, base)
                )


def shares_a_test(own, base):
    tests = [(name, test) for name, test in inspect.getmembers(base, inspect.isfunction) if name.startswith("test_")]
    return any(getattr(own, name) is test for name, test in tests)


def test_at_least_130_base_classes_of_dbts_suite_are_inherited():
    assert len(set(inherited_bases())) >= 130
