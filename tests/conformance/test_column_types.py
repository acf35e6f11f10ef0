from dbt.tests.adapter.column_types.test_column_types import BasePostgresColumnTypes

from tests.conformance.dialect import Respelt


class TestColumnTypes(Respelt, BasePostgresColumnTypes):
    pass
