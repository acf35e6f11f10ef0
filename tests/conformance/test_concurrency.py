from dbt.tests.adapter.concurrency.test_concurrency import BaseConcurrency

from tests.conformance.modes import OnBranch


class TestConcurrency(OnBranch, BaseConcurrency):
    """It reads what a failed run built."""
