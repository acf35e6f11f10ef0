"""The oracle's histories, with real dbt and Spark, on each catalog that owns the storage. `REPLAYS` adds fresh ones."""

from dataclasses import replace

import pytest

from tests.oracle.replay import fresh_seeds, replay, replayable
from tests.oracle.test_replay import CHOSEN
from tests.servers.support.lakes import LENDING


@pytest.mark.slow
@pytest.mark.parametrize("which", [*CHOSEN, *fresh_seeds()])
@pytest.mark.parametrize("kind", LENDING)
def test_each_server_ends_a_history_as_the_world_does(lake_on, kind, which):
    lake = lake_on(kind)

    def within_its_limits(node):
        is_table = node.kind == "view" and not lake.has_views
        return replace(node, kind="table" if is_table else node.kind, unbranched=node.unbranched and lake.stages)

    def adapt(history):
        return replace(history, nodes=tuple(map(within_its_limits, history.nodes)))

    replay(*replayable(CHOSEN[which] if which in CHOSEN else which + 10 * LENDING.index(kind), adapt), lake)
