import gc
import os
from functools import cache

import pytest
from dbt.context import base as contexts
from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.tests import enable_test_caching

# Nothing in a test may leave this machine, or follow the developer's own settings.
for name in [name for name in os.environ if name.startswith("DBT_")]:
    if name not in ("DBT_WAP_CACHE", "DBT_WAP_JARS", "DBT_WAP_IVY_SETTINGS"):
        del os.environ[name]
os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", AWS_EC2_METADATA_DISABLED="true", TZ="UTC")
os.environ["DBT_WAP_ARCHIVE"] = "false"  # It would be made by a process that outlives the tests.
for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy-default",
    AWS_SECRET_ACCESS_KEY="dummy-default",
    AWS_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)

# Parsing the same built-in macros for each command would take most of the suite's time.
enable_test_caching()
# Each command would make these anew, hundreds of times, and walk the stack to name a flag's module.
contexts.get_context_modules = cache(contexts.get_context_modules)
BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt.adapters.base.impl")
# With dbt, pyspark and pyiceberg loaded, the default thresholds spend much of the rest on collecting nothing.
gc.set_threshold(100_000, 20, 20)

pytest_plugins = ["dbt.tests.fixtures.project"]


@pytest.fixture
def shop(tmp_path):
    from tests.support.project import Project

    return Project(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def one_jvm_for_every_catalog(request):
    """A JVM's class path is fixed when it starts, and the tests of a process share one."""
    from dbt.wap.lake import spark_workspace
    from dbt.wap.spark.runtime import jars

    with pytest.MonkeyPatch.context() as patch:
        if any(item.nodeid.startswith("tests/servers/") for item in request.session.items):
            patch.setattr(spark_workspace, "driver_jars", lambda _: (jars.SQLITE, jars.POSTGRESQL, jars.AWS))
        yield
