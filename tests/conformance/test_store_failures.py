"""A failed test keeps the gate shut, so the rows that it stored are on the branch."""

import pytest
from dbt.tests.adapter.store_test_failures_tests import basic
from dbt.tests.adapter.store_test_failures_tests.test_store_test_failures import (
    BaseStoreTestFailures,
    BaseStoreTestFailuresLimit,
)

from tests.conformance.modes import OnBranch


class TestStoreFailures(OnBranch, BaseStoreTestFailures):
    pass


class TestStoreFailuresLimit(OnBranch, BaseStoreTestFailuresLimit):
    pass


class TestStoreFailuresAsInteractions(OnBranch, basic.StoreTestFailuresAsInteractions):
    pass


@pytest.mark.slow
class TestStoreFailuresAsProjectLevelOff(OnBranch, basic.StoreTestFailuresAsProjectLevelOff):
    pass


@pytest.mark.slow
class TestStoreFailuresAsProjectLevelView(OnBranch, basic.StoreTestFailuresAsProjectLevelView):
    pass


@pytest.mark.slow
class TestStoreFailuresAsProjectLevelEphemeral(OnBranch, basic.StoreTestFailuresAsProjectLevelEphemeral):
    pass


class TestStoreFailuresAsGeneric(OnBranch, basic.StoreTestFailuresAsGeneric):
    pass


class TestStoreFailuresAsExceptions(OnBranch, basic.StoreTestFailuresAsExceptions):
    pass
