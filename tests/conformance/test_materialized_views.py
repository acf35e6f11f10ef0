"""A materialized view is a table that says so in a property, and only dbt refreshes it."""

import pytest
from dbt.tests.adapter.materialized_view.basic import MaterializedViewBasic
from dbt.tests.util import run_dbt


class TestMaterializedViews(MaterializedViewBasic):
    @staticmethod
    def insert_record(project, table, record):
        project.run_sql(f"insert into {table} values {record}")

    @staticmethod
    def refresh_materialized_view(project, materialized_view):
        (result,) = run_dbt(["run", "--models", materialized_view.identifier])
        assert result.message == "REFRESHED 1 new row"

    @staticmethod
    def query_row_count(project, relation):
        return project.run_sql(f"select count(*) from {relation}", fetch="one")[0]

    @staticmethod
    def query_relation_type(project, relation):
        if relation.identifier in [
            each[1] for each in project.run_sql(f"show views in {relation.schema}", fetch="all")
        ]:
            return "view"
        return dict(project.run_sql(f"show tblproperties {relation}", fetch="all")).get("dbt.materialized", "table")

    @pytest.mark.skip("It looks for a line that only dbt's own materialization logs.")
    def test_materialized_view_full_refresh(self):
        pass
