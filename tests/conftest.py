import os

import pytest
from dbt_common.tests import enable_test_caching

# Nothing in a test may leave this machine, or follow the developer's own settings.
for name in [name for name in os.environ if name.startswith("DBT_")]:
    if name not in ("DBT_WAP_CACHE", "DBT_WAP_JARS", "DBT_WAP_IVY_SETTINGS"):
        del os.environ[name]
os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", AWS_EC2_METADATA_DISABLED="true", TZ="UTC")

# Parsing the same built-in macros for each command would take most of the suite's time.
enable_test_caching()

pytest_plugins = ["dbt.tests.fixtures.project"]


@pytest.fixture
def shop(tmp_path):
    from tests.support.project import Project

    return Project(tmp_path)
