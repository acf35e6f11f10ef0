import pytest
from dbt.tests.adapter.simple_copy.test_copy_uppercase import BaseSimpleCopyUppercase
from dbt.tests.adapter.simple_copy.test_simple_copy import EmptyModelsArentRunBase, SimpleCopyBase

from tests.conformance.dialect import Respelt
from tests.support.spark import SPARK_SETTINGS


class TestSimpleCopy(Respelt, SimpleCopyBase):
    def respell(self, text):
        """The materialized view is only a bystander that dbt must leave alone."""
        return text.replace("create materialized view", "create view")


class TestEmptyModelsAreNotRun(EmptyModelsArentRunBase):
    pass


class TestSimpleCopyUppercase(BaseSimpleCopyUppercase):
    @pytest.fixture(scope="class")
    def dbt_profile_target(self):
        return {"type": "spark_wap", "catalog": {"name": "MixedCase"}, "server_side_parameters": SPARK_SETTINGS}
