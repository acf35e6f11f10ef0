import re
from pathlib import Path

import pytest
from dbt.tests.adapter.hooks import test_model_hooks as model_hooks
from dbt.tests.adapter.hooks import test_run_hooks as run_hooks

from tests.conformance.dialect import Respelt, to_spark


@pytest.fixture(scope="module")
def test_data_dir():
    return Path(model_hooks.__file__).parent / "data"


def assert_describes_the_target(row, state, project):
    """The base classes compare the same fields with the values of their PostgreSQL profile."""
    started, invocation, thread = (row.pop(key) for key in ("run_started_at", "invocation_id", "thread_id"))
    assert started
    assert invocation
    assert row == {
        "test_state": state,
        "target_dbname": "lake",
        "target_host": "None",
        "target_name": "default",
        "target_schema": project.test_schema,
        "target_threads": 2,
        "target_type": "spark_wap",
        "target_user": "",
        "target_pass": "",
    }
    return thread


class ModelHooks(Respelt):
    def respell(self, text):
        return re.sub(r"\bvacuum\b", "refresh table", to_spark(text))

    def check_hooks(self, state, project, host, count=1):
        for row in self.get_ctx_vars(state, count, project):
            assert assert_describes_the_target(row, state, project).startswith("Thread-")


class TestModelHooks(ModelHooks, model_hooks.BasePrePostModelHooks):
    pass


class TestHookRefs(ModelHooks, model_hooks.BaseHookRefs):
    pass


@pytest.mark.slow
class TestModelHooksInConfig(ModelHooks, model_hooks.BasePrePostModelHooksInConfig):
    pass


class TestModelHooksInConfigAndProject(ModelHooks, model_hooks.BasePrePostModelHooksInConfigWithCount):
    pass


@pytest.mark.slow
class TestModelHooksInKwargs(ModelHooks, model_hooks.BasePrePostModelHooksInConfigKwargs):
    pass


class TestDuplicateHooks(model_hooks.BaseDuplicateHooksInConfigs):
    pass


class TestSeedHooks(model_hooks.BasePrePostModelHooksOnSeeds):
    pass


@pytest.mark.slow
class TestSeedHooksPlusPrefixed(model_hooks.BasePrePostModelHooksOnSeedsPlusPrefixed):
    pass


class TestSeedHookRefs(model_hooks.BaseHooksRefsOnSeeds):
    pass


class TestSnapshotHooks(model_hooks.BasePrePostModelHooksOnSnapshots):
    pass


class TestRunHooks(Respelt, run_hooks.BasePrePostRunHooks):
    def check_hooks(self, state, project, host):
        thread = assert_describes_the_target(self.get_ctx_vars(state, project), state, project)
        assert thread == "MainThread"


class TestAfterRunHooks(run_hooks.BaseAfterRunHooks):
    pass
