"""How dbt compiles, runs and judges a data test."""

from collections.abc import Callable, Mapping
from typing import Any

from dbt.wap.core.evidence import TestStatus

TEST_STATUSES: Mapping[str, TestStatus] = {"pass": "pass", "warn": "warn", "fail": "fail", "error": "error"}


def gives_verdict(sql: str) -> bool:
    """A test may run other statements first, as when it stores its failures. One that this misses runs in Spark."""
    return "should_error" in sql


def make_lenient(test: Any) -> Callable[[], None]:
    """Has a test only warn. Returns the way back."""
    config, severity = test.config, test.config.severity
    config.severity = "warn"
    return lambda: setattr(config, "severity", severity)


def rendered_arguments(test: Any, config: Any, manifest: Any) -> Mapping[str, Any]:
    """A generic test's arguments as its macro would get them, with `ref` and `var` resolved."""
    from dbt.clients.jinja import GENERIC_TEST_KWARGS_NAME, add_rendered_test_kwargs
    from dbt.context.providers import generate_runtime_model_context

    context = generate_runtime_model_context(test, config, manifest)
    add_rendered_test_kwargs(context, test)
    return dict(context[GENERIC_TEST_KWARGS_NAME])
