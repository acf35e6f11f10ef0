import pytest
from dbt.tests.adapter.python_model import test_spark as frames
from dbt.tests.adapter.python_model.test_python_model import (
    BasePythonEmptyTests,
    BasePythonIncrementalTests,
    BasePythonMetaGetTests,
    BasePythonModelTests,
    BasePythonSampleTests,
)

from tests.conformance.modes import OnBranch

ARROW_MODEL = """
import pyarrow

def model(dbt, session):
    dbt.config(materialized="table")
    return pyarrow.table({"id": [1, 2]})
"""


class TestPythonModel(BasePythonModelTests):
    pass


class TestPythonIncremental(BasePythonIncrementalTests):
    pass


class TestPythonMetaGet(BasePythonMetaGetTests):
    pass


class TestPythonEmpty(OnBranch, BasePythonEmptyTests):
    """On main it would see the first run's table, whatever `--empty` built."""


class TestPythonSample(OnBranch, BasePythonSampleTests):
    """On main it would see the first run's table, whatever `--sample` built."""


class TestKindsOfFrame(frames.BasePySparkTests):
    @pytest.fixture(scope="class")
    def models(self):
        """Koalas became pandas-on-Spark in Spark 3.2, so Arrow is the fourth kind."""
        return {
            "from_pandas.py": frames.PANDAS_MODEL,
            "from_spark.py": frames.PYSPARK_MODEL,
            "from_pandas_on_spark.py": frames.PANDAS_ON_SPARK_MODEL,
            "from_arrow.py": ARROW_MODEL,
        }
