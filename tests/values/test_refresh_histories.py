"""A seeded share of the search for wrong refreshes, and the proof that it would find them."""

from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest

from dbt.wap.refresh import rows
from dbt.wap.refresh.changes import Change
from dbt.wap.refresh.tracing import Tracer
from tests.values.refresh_histories import play

SEED, ROUNDS = 1, 2
ALL_ROWS = Change.rows
FAULTS = {
    "removed rows": mock.patch.object(Change, "rows", lambda it, columns: ALL_ROWS(replace(it, removed=0), columns)),
    "null keys": mock.patch.object(rows, "is_same", "{} = {}".format),
    "the old side of a join": mock.patch.object(Tracer, "_former", lambda *_: []),
}


def test_a_refreshed_table_equals_a_full_build(shop):
    play(shop, SEED, tally := Counter(), rounds=ROUNDS)
    assert tally["append"] + tally["keys"] > 2 * tally["shape"]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_same_search_fails_without_the_handling_of(shop, fault):
    with FAULTS[fault], pytest.raises(AssertionError, match="WRONG ROWS"):
        play(shop, SEED, Counter(), rounds=ROUNDS)
