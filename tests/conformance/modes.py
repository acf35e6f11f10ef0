"""For classes that cannot use the default profile, under which the harness's own SQL reads and writes main."""

import pytest


class OnBranch:
    """Still gated, and the harness shares the branch. For classes that look at what the gate keeps from main."""

    @pytest.fixture(scope="class")
    def gate(self):
        return {"branch": "conformance"}
