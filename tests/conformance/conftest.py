import pytest

from tests.support.spark import SPARK_SETTINGS


def pytest_configure(config):
    # dbt's base classes declare their fixtures this way, and so must the classes that override them.
    config.addinivalue_line("filterwarnings", "ignore:Class-scoped fixtures defined as instance methods")


@pytest.fixture(scope="class")
def gate():
    """The profile keys that choose a mode. See tests/conformance/modes.py."""
    return {}


@pytest.fixture(scope="class")
def dbt_profile_target(gate):
    return {"type": "spark_wap", "threads": 2, "server_side_parameters": SPARK_SETTINGS, **gate}


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    """dbt's own fixture leaves a folder in the repository for each class."""
    folder = str(tmp_path_factory.mktemp("logs"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_LOG_PATH", folder)
        yield folder
