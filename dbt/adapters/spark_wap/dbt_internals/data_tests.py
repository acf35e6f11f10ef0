"""How dbt compiles, runs and judges a data test."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dbt_common.context import get_invocation_context

from dbt.wap.core.evidence import TestStatus
from dbt.wap.core.project import Given

TEST_STATUSES: Mapping[str, TestStatus] = {"pass": "pass", "warn": "warn", "fail": "fail", "error": "error"}


def gives_verdict(sql: str) -> bool:
    """A test may run other statements first, as when it stores its failures. One that this misses runs in Spark."""
    return "should_error" in sql


def make_lenient(test: Any) -> Callable[[], None]:
    """Has a test only warn or, where a warning is an error, pass. Returns the way back."""
    from dbt.flags import get_flags

    config, kept = test.config, {key: getattr(test.config, key) for key in ("severity", "warn_if")}
    config.severity = "warn"
    if get_flags().WARN_ERROR or get_flags().WARN_ERROR_OPTIONS.includes("LogTestResult"):
        config.warn_if = "is null and false"

    def restore() -> None:
        for key, value in kept.items():
            setattr(config, key, value)

    return restore


@contextmanager
def as_test_command(name: str = "test") -> Iterator[None]:
    """Under another `flags.WHICH`, a test may compile to a query that always passes. Elementary's do."""
    from dbt.flags import get_flags, set_flags

    flags = get_flags()
    testing = copy.copy(flags)
    if flags.WHICH not in ("build", "test", "retry"):
        object.__setattr__(testing, "WHICH", name)
    set_flags(testing)
    try:
        yield
    finally:
        set_flags(flags)


def compile_test(adapter: Any, manifest: Any, test_id: str, now: Given, wanted: Given) -> Any:
    """A compiled copy, as dbt compiles a node only once. None if it needs a variable that was not given.

    The `wanted` variables take the place of those that its ephemeral models have `now`.
    """
    from dbt.compilation import Compiler
    from dbt.exceptions import RequiredVarNotFoundError

    test, config = _uncompiled(manifest.nodes[test_id]), copy.copy(adapter.config)
    environment: Any = get_invocation_context().env  # dbt's own copy.
    kept = dict(environment)
    if wanted != now:
        manifest, config.cli_vars = _shallow_copy(manifest), dict(config.cli_vars)
        fresh = {key: _uncompiled(each) for key, each in manifest.nodes.items() if each.is_ephemeral_model}
        manifest.nodes = {**manifest.nodes, **fresh}
        for key in {*now, *wanted}:
            kind, _, name = key.partition(" ")
            values = config.cli_vars if kind == "var" else environment
            values.pop(name, None)
            values.update({name: wanted[key]} if key in wanted else {})
    config.args = copy.copy(config.args)
    object.__setattr__(config.args, "favor_state", False)  # It would test another environment's relations.
    try:
        return Compiler(config).compile_node(test, manifest, {}, write=False)
    except RequiredVarNotFoundError:
        return None
    finally:
        environment.clear()
        environment.update(kept)


def compile_node(adapter: Any, manifest: Any, node: Any) -> Any:
    """A compiled copy of a model, snapshot or test. A unit test's has what it expects in its config."""
    from dbt.compilation import Compiler
    from dbt.parser.unit_tests import UnitTestManifestLoader

    if node.resource_type == "unit_test":
        manifest = UnitTestManifestLoader(manifest, adapter.config, {node.unique_id}).load()
    return Compiler(adapter.config).compile_node(_uncompiled(manifest.nodes[node.unique_id]), manifest, {}, write=False)


def _shallow_copy(manifest: Any) -> Any:
    """`copy.copy` goes through the manifest's own pickling, which mixes up its look-ups."""
    other = object.__new__(type(manifest))
    vars(other).update(vars(manifest))
    return other


def _uncompiled(node: Any) -> Any:
    fresh = copy.deepcopy(node)
    fresh.extra_ctes, fresh.extra_ctes_injected, fresh._pre_injected_sql = [], False, None
    return fresh


def execute_test(adapter: Any, manifest: Any, compiled: Any) -> tuple[TestStatus, int]:
    from dbt.task.test import TestRunner

    result = TestRunner(adapter.config, adapter, compiled, 1, 1).execute(compiled, manifest)
    return TEST_STATUSES[result.status], result.failures


def rendered_arguments(test: Any, config: Any, manifest: Any) -> Mapping[str, Any]:
    """A generic test's arguments as its macro would get them, with `ref` and `var` resolved."""
    from dbt.clients.jinja import GENERIC_TEST_KWARGS_NAME, add_rendered_test_kwargs
    from dbt.context.providers import generate_runtime_model_context

    context = generate_runtime_model_context(test, config, manifest)
    add_rendered_test_kwargs(context, test)
    return dict(context[GENERIC_TEST_KWARGS_NAME])
