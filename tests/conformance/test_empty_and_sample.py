"""Unless a branch is named, `--empty` and `--sample` build on one that is gone before the test can read it."""

from dbt.tests.adapter.empty.test_empty import BaseTestEmpty, BaseTestEmptyInlineSourceRef, MetadataWithEmptyFlag
from dbt.tests.adapter.sample_mode.test_sample_mode import BaseSampleModeTest

from tests.conformance.dialect import Respelt
from tests.conformance.modes import OnBranch


class TestEmpty(OnBranch, BaseTestEmpty):
    pass


class TestEmptyInlineSourceRef(OnBranch, BaseTestEmptyInlineSourceRef):
    pass


class TestMetadataWithEmptyFlag(Respelt, MetadataWithEmptyFlag):
    def respell(self, text):
        return text.replace('"varchar"', '"string"')


class TestSampleMode(OnBranch, BaseSampleModeTest):
    pass
