from dbt.tests.adapter.ephemeral.test_ephemeral import BaseEphemeralErrorHandling


class TestEphemeralErrorHandling(BaseEphemeralErrorHandling):
    pass
