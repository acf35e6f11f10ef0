import pytest
from dbt.tests.adapter.simple_snapshot import test_ephemeral_snapshot_hard_deletes as new_columns
from dbt.tests.adapter.simple_snapshot import test_various_configs as configs
from dbt.tests.adapter.simple_snapshot.new_record_check_mode import BaseSnapshotNewRecordCheckMode
from dbt.tests.adapter.simple_snapshot.new_record_dbt_valid_to_current import BaseSnapshotNewRecordDbtValidToCurrent
from dbt.tests.adapter.simple_snapshot.new_record_timestamp_mode import BaseSnapshotNewRecordTimestampMode
from dbt.tests.adapter.simple_snapshot.test_snapshot import BaseSimpleSnapshot, BaseSnapshotCheck

from tests.conformance.dialect import Respelt


class TestTimestampStrategy(Respelt, BaseSimpleSnapshot):
    pass


class TestCheckStrategy(Respelt, BaseSnapshotCheck):
    pass


class TestColumnNames(Respelt, configs.BaseSnapshotColumnNames):
    pass


@pytest.mark.slow
class TestColumnNamesFromProject(Respelt, configs.BaseSnapshotColumnNamesFromDbtProject):
    pass


class TestInvalidColumnNames(Respelt, configs.BaseSnapshotInvalidColumnNames):
    pass


class TestValidToCurrent(Respelt, configs.BaseSnapshotDbtValidToCurrent):
    @pytest.fixture(autouse=True)
    def rows_in_the_order_of_their_writing(self, monkeypatch):
        """The class picks rows by position from a query with no order, as PostgreSQL happens to return them."""
        run = configs.run_sql_with_adapter
        order = " order by test_valid_from != first_from, id"
        firsts = " join (select id, min(test_valid_from) as first_from from {schema}.snapshot_actual group by id) "
        firsts += "using (id)"
        monkeypatch.setattr(
            configs, "run_sql_with_adapter", lambda adapter, sql, fetch: run(adapter, sql + firsts + order, fetch)
        )


class TestMultiUniqueKey(Respelt, configs.BaseSnapshotMultiUniqueKey):
    pass


@pytest.mark.slow
class TestNewRecordTimestampMode(Respelt, BaseSnapshotNewRecordTimestampMode):
    pass


@pytest.mark.slow
class TestNewRecordCheckMode(Respelt, BaseSnapshotNewRecordCheckMode):
    pass


class TestNewRecordValidToCurrent(Respelt, BaseSnapshotNewRecordDbtValidToCurrent):
    pass


class TestEphemeralHardDeletes(Respelt, new_columns.BaseSnapshotEphemeralHardDeletes):
    pass


class TestNewColumnTimestampStrategy(Respelt, new_columns.BaseSnapshotNewColumnTimestampStrategy):
    pass


class TestNewColumnSpecificCheckCols(Respelt, new_columns.BaseSnapshotNewColumnSpecificCheckCols):
    pass


class TestNewColumnWithDeletes(Respelt, new_columns.BaseSnapshotNewColumnWithDeletes):
    pass
