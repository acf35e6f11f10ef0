"""A seeded share of the search for wrong refreshes, and the proof that it would find them."""

from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest

from dbt.wap.refresh import rows
from dbt.wap.refresh.changes import Change
from dbt.wap.refresh.tracing import Tracer
from tests.values.refresh_histories import play

ALL_ROWS = Change.rows
# Each with a seed whose first rounds find it.
FAULTS = {
    "removed rows": (
        mock.patch.object(Change, "rows", lambda it, columns: ALL_ROWS(replace(it, removed=0), columns)),
        1,
    ),
    "null keys": (mock.patch.object(rows, "is_same", "{} = {}".format), 1),
    "the old side of a join": (mock.patch.object(Tracer, "_former", lambda *_: []), 1),
}


def test_a_refreshed_table_equals_a_full_build(shop):
    play(shop, 8, tally := Counter(), rounds=3)
    assert tally["append"] and tally["keys"] > tally["shape"]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_search_fails_without_the_handling_of(shop, fault):
    patch, seed = FAULTS[fault]
    with patch, pytest.raises(AssertionError, match="WRONG ROWS"):
        play(shop, seed, Counter())
