"""The world is true: real dbt and Spark end each of its commands alike. `REPLAYS=40` adds fresh histories."""

import pytest

from tests.oracle.replay import fresh_seeds, replay, replayable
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


@pytest.mark.parametrize("which", [*CHOSEN, *fresh_seeds()])
def test_real_dbt_and_spark_do_as_the_world_does(shop, which):
    replay(*replayable(CHOSEN.get(which, which)), shop)
