from pathlib import Path

import pytest
from dbt.tests.adapter.simple_seed import test_seed as base
from dbt.tests.adapter.simple_seed.test_seed_type_override import BaseSimpleSeedColumnOverride

from tests.conformance.dialect import Respelt, to_spark


class InferredTypes(Respelt):
    """As in dbt-spark, a seed's whole numbers are `bigint`."""

    def respell(self, text):
        return to_spark(text).replace("INTEGER", "bigint").replace("type: integer", "type: bigint")


class TestFullRefreshOff(InferredTypes, base.BaseSeedConfigFullRefreshOff):
    pass


class TestCustomSchema(InferredTypes, base.BaseSeedCustomSchema):
    pass


class TestUniqueDelimiter(InferredTypes, base.BaseSeedWithUniqueDelimiter):
    pass


class TestEmptyDelimiter(InferredTypes, base.BaseSeedWithEmptyDelimiter):
    pass


class TestEnabledViaConfig(base.BaseSimpleSeedEnabledViaConfig):
    pass


class TestParsing(InferredTypes, base.BaseSeedParsing):
    pass


class TestByteOrderMark(InferredTypes, base.BaseSimpleSeedWithBOM):
    @pytest.fixture(scope="class")
    def project_setup(self, project_setup):
        project_setup.test_dir = Path(base.__file__).parent
        return project_setup


class TestSpecificFormats(base.BaseSeedSpecificFormats):
    @pytest.fixture(scope="class")
    def test_data_dir(self, tmp_path_factory):
        return tmp_path_factory.mktemp("seeds") / "data"


class TestEmptySeed(base.BaseTestEmptySeed):
    pass


class TestColumnOverride(InferredTypes, BaseSimpleSeedColumnOverride):
    pass
