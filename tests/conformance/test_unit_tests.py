import pytest
from dbt.tests.adapter.unit_testing.test_case_insensitivity import BaseUnitTestCaseInsensivity
from dbt.tests.adapter.unit_testing.test_invalid_input import BaseUnitTestInvalidInput
from dbt.tests.adapter.unit_testing.test_quoted_reserved_word_column_names import (
    BaseUnitTestQuotedReservedWordColumnNames,
)
from dbt.tests.adapter.unit_testing.test_types import BaseUnitTestingTypes, BaseUnitTestingVarcharFixtureNoTruncation

from tests.conformance.dialect import Respelt


class TestCaseInsensitivity(BaseUnitTestCaseInsensivity):
    pass


class TestInvalidInput(BaseUnitTestInvalidInput):
    pass


class TestReservedWordAsColumn(Respelt, BaseUnitTestQuotedReservedWordColumnNames):
    def respell(self, text):
        return text.replace('"GROUP"', "`GROUP`")


class TestVarcharIsNotTruncated(BaseUnitTestingVarcharFixtureNoTruncation):
    pass


class TestTypes(BaseUnitTestingTypes):
    @pytest.fixture
    def data_types(self):
        """A value in SQL, and in a fixture's YAML."""
        return [
            ("2.5", "2.5"),
            ("false", "false"),
            ("date '2024-02-29'", "2024-02-29"),
            ("timestamp '2024-02-29 10:00:00'", "2024-02-29 10:00:00"),
            ("array(1, 2)", "'array(1, 2)'"),
            ("named_struct('size', 3)", """'named_struct("size", 3)'"""),
        ]
