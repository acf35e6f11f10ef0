from dbt.tests.adapter.aliases.test_aliases import (
    BaseAliasErrors,
    BaseAliases,
    BaseSameAliasDifferentDatabases,
    BaseSameAliasDifferentSchemas,
)

from tests.conformance.dialect import Respelt


class TestAliasErrors(Respelt, BaseAliasErrors):
    pass


class TestAliases(Respelt, BaseAliases):
    pass


class TestSameAliasDifferentDatabases(Respelt, BaseSameAliasDifferentDatabases):
    pass


class TestSameAliasDifferentSchemas(Respelt, BaseSameAliasDifferentSchemas):
    pass
