"""The world is true: real dbt and Spark end each of its commands alike. `REPLAYS=40` adds fresh histories."""

import itertools
import os
import time

import pytest

from tests.oracle.draw import draw
from tests.oracle.replay import acts_of, for_spark, replay
from tests.oracle.script import Check, Dbt, FollowAdvice, History, Load, Node, Publish, Undo, Waive

SOURCE = Node("s", "source")
CHOSEN = {
    "a view, a rollback and the advice": History(
        (SOURCE, Node("stg", "view", ("s",)), Node("fct", "append", ("stg",), hook="copy")),
        (Check("t_stg", ("stg",)), Check("t_fct", ("fct",), limit=2)),
        (Load("s", bad=2), Dbt("run", ("fct",)), Dbt("test"), FollowAdvice(), Undo()),
    ),
    "skipping, a retry and a waiver": History(
        (SOURCE, Node("a", "append", ("s",), hook="consume"), Node("b", "snapshot", ("a",))),
        (Check("t_a", ("a",)),),
        (Load("s", bad=1), Dbt("build", breaks_late="a"), Dbt("retry"), Publish(True), Waive("t_a"), Dbt("retry")),
    ),
}
FIRST = int(os.environ.get("SEED") or time.time() // 3600 * 10**6)
FRESH = range(FIRST, FIRST + 100 * int(os.environ.get("REPLAYS", 0)), 100)


@pytest.mark.parametrize("which", [*CHOSEN, *FRESH])
def test_real_dbt_and_spark_do_as_the_world_does(shop, which):
    histories = map(for_spark, [CHOSEN[which]] if which in CHOSEN else map(draw, itertools.count(which)))
    history, acts = next((each, acts) for each in histories if (acts := acts_of(each)))
    replay(history, acts, shop)
