import pytest
from dbt.tests.adapter.constraints.test_constraints import (
    BaseConstraintQuotedColumn,
    BaseConstraintsRollback,
    BaseConstraintsRuntimeDdlEnforcement,
    BaseIncrementalConstraintsColumnsEqual,
    BaseIncrementalConstraintsRollback,
    BaseIncrementalConstraintsRuntimeDdlEnforcement,
    BaseIncrementalContractSqlHeader,
    BaseIncrementalForeignKeyConstraint,
    BaseModelConstraintsRuntimeEnforcement,
    BaseTableConstraintsColumnsEqual,
    BaseTableContractSqlHeader,
    BaseViewConstraintsColumnsEqual,
)

from tests.conformance.dialect import Respelt
from tests.conformance.modes import OnBranch


class SparkTypes(Respelt):
    @pytest.fixture
    def string_type(self):
        return "string"

    @pytest.fixture
    def int_type(self):
        return "int"

    @pytest.fixture
    def data_types(self):
        """A value, its type in the contract, and its type in an error."""
        return [
            ("1", "int", "int"),
            ("'one'", "string", "string"),
            ("array(1.5)", "array<decimal(2,1)>", "array<decimal(2,1)>"),
        ]


class TestTableColumnsEqual(SparkTypes, BaseTableConstraintsColumnsEqual):
    pass


class TestViewColumnsEqual(SparkTypes, BaseViewConstraintsColumnsEqual):
    pass


class TestIncrementalColumnsEqual(SparkTypes, BaseIncrementalConstraintsColumnsEqual):
    pass


class NotNullInTheDdl(Respelt):
    @pytest.fixture(scope="class")
    def expected_sql(self):
        return """
            create or replace table <model_identifier> using iceberg tblproperties ('wap.required' = 'id') as
            select id, color, date_day from (
              -- depends_on: <foreign_key_model_identifier>
              select 'blue' as color, 1 as id, '2019-01-01' as date_day
            ) as model_subq
        """


class TestTableDdl(NotNullInTheDdl, BaseConstraintsRuntimeDdlEnforcement):
    pass


class TestIncrementalDdl(NotNullInTheDdl, BaseIncrementalConstraintsRuntimeDdlEnforcement):
    pass


class TestModelLevelDdl(NotNullInTheDdl, BaseModelConstraintsRuntimeEnforcement):
    pass


class TestQuotedColumnDdl(Respelt, BaseConstraintQuotedColumn):
    @pytest.fixture(scope="class")
    def expected_sql(self):
        return """
            create or replace table <model_identifier> using iceberg tblproperties ('wap.required' = 'id\nfrom') as
            select id, `from`, date_day from (
              select 'blue' as `from`, 1 as id, '2019-01-01' as date_day
            ) as model_subq
        """


class NullIsRefused(OnBranch, Respelt):
    """The model has a test that never runs, so it stays on its branch."""

    @pytest.fixture(scope="class")
    def expected_error_messages(self):
        return ["NOT_NULL_ASSERT_VIOLATION", "id", "That column is `not null`"]


class TestTableRollback(NullIsRefused, BaseConstraintsRollback):
    pass


class TestIncrementalRollback(NullIsRefused, BaseIncrementalConstraintsRollback):
    pass


class TestTableSqlHeader(Respelt, BaseTableContractSqlHeader):
    pass


class TestIncrementalSqlHeader(Respelt, BaseIncrementalContractSqlHeader):
    pass


class TestIncrementalForeignKey(BaseIncrementalForeignKeyConstraint):
    pass
