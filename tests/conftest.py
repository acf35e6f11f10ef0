import os
from unittest import mock

import pytest

from tests.support.quick_dbt import speed_up_dbt

# Nothing in a test may leave this machine, or follow the developer's own settings.
for name in [name for name in os.environ if name.startswith("DBT_")]:
    if name not in ("DBT_WAP_CACHE", "DBT_WAP_JARS", "DBT_WAP_IVY_SETTINGS"):
        del os.environ[name]
os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", AWS_EC2_METADATA_DISABLED="true", TZ="UTC")
for name in [name for name in os.environ if name.startswith("OPENLINEAGE_") and name != "OPENLINEAGE_SPEC"]:
    del os.environ[name]
os.environ["OPENLINEAGE_DISABLED"] = "true"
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

speed_up_dbt()

pytest_plugins = ["dbt.tests.fixtures.project"]

# Those with a Spark of their own come before a worker has started its shared one, which would wait beside it.
OWN_SPARK = ("tests/process/", "tests/servers/test_methods.py", "tests/servers/test_cluster.py")
# Many short classes, with which the workers can finish together.
SHORT = ("tests/conformance/", "tests/unit/")


def needs_catalog_servers(node_id):
    return node_id.startswith("tests/servers/") and not node_id.startswith(OWN_SPARK)


def pytest_collection_modifyitems(items):
    def rank(item):
        name = item.nodeid
        return 0 if needs_catalog_servers(name) else 1 if name.startswith(OWN_SPARK) else 2 + name.startswith(SHORT)

    items.sort(key=rank)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadScopeScheduling

    class StartingEachServerOnce(LoadScopeScheduling):
        """One worker gets all tests of a class or module, and one gets all those on catalog servers."""

        def _split_scope(self, nodeid):
            return "servers" if needs_catalog_servers(nodeid) else super()._split_scope(nodeid.partition("[")[0])

    return StartingEachServerOnce(config, log)


@pytest.fixture
def shop(tmp_path):
    from tests.support.project import Project

    return Project(tmp_path)


@pytest.fixture
def receiver():
    """OpenLineage is configured to send to it."""
    from tests.support.lineage import Receiver

    # The client adds variables of its own.
    with Receiver() as server, mock.patch.dict(os.environ, OPENLINEAGE_URL=server.url, OPENLINEAGE_DISABLED="false"):
        yield server
        server.answering.set()


@pytest.fixture(scope="session", autouse=True)
def one_jvm_for_every_catalog(request):
    """A JVM's class path is fixed when it starts, and the tests of a process share one."""
    from dbt.wap.lake import spark_workspace
    from dbt.wap.spark.runtime import jars

    with pytest.MonkeyPatch.context() as patch:
        if any(needs_catalog_servers(item.nodeid) for item in request.session.items):
            patch.setattr(spark_workspace, "driver_jars", lambda _: (jars.SQLITE, jars.POSTGRESQL, jars.AWS))
        yield
