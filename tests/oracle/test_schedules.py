"""Random daily schedules over good data, each played for a week. `SCHEDULES` says how many."""

import os
import random

import pytest

from tests.oracle.drivers.main import Driver
from tests.oracle.script import Check, Dbt, History, Load, Node
from tests.oracle.world.world import play

DAYS = 7
LOADING = Dbt("run"), Dbt("run", ("a",)), Dbt("run", ("a", "b"))
OTHERS = (
    *(Dbt(verb) for verb in ("seed", "seed", "snapshot")),
    *(Dbt(verb, (name,)) for verb in ("run", "test", "test", "build") for name in ("a", "b", "v")),
    *(Dbt("test", (name,)) for name in ("s", "seed")),
)


def week(commands, *, hook=None, reuses=False, seed_changes=False):
    """What dbt said on each day."""
    nodes = (
        Node("s", "source"),
        Node("seed", "seed"),
        Node("v", "view", reads=("seed",)),
        Node("a", "append", reads=("s",), hook=hook),
        Node("b", "table", reads=("a", "v")),
        Node("n", "snapshot", reads=("b",)),
    )
    checks = tuple(Check(f"t_{each.name}", (each.name,)) for each in nodes)
    day = Load("s"), *[Load("seed")] * seed_changes, *commands
    with Driver() as driver:
        world, broken = play(History(nodes, checks, day * DAYS, reuses=reuses), driver)
    assert broken is None, "\n".join([*world.transcript, str(broken)])
    return "\n".join(world.transcript).split('ann$ Load("s")')[1:]


def draw(number, *, among):
    """Each command comes once a day."""
    dice = random.Random(number)
    commands = [*among(dice), *dice.choices(OTHERS, k=dice.randint(0, 4))]
    dice.shuffle(commands)
    options = {"reuses": dice.random() < 0.5, "seed_changes": dice.random() < 0.5}
    return list(dict.fromkeys(commands)), options | {"hook": dice.choice((None, "consume"))}


NUMBERS = range(int(os.environ.get("SCHEDULES", "12")))


@pytest.mark.parametrize("number", NUMBERS)
def test_any_schedule_goes_on_publishing_or_fails(number):
    commands, options = draw(number, among=lambda dice: [dice.choice(LOADING)])
    days = week(commands, **options)
    assert any("Published" in each or "exit 1" in each for each in days[-4:]), "".join(days)


@pytest.mark.parametrize("number", NUMBERS)
def test_a_schedule_that_ends_by_running_and_testing_everything_publishes_each_day(number):
    commands, options = draw(number, among=lambda _: [])
    ending = [Dbt("build")] if number % 2 else [Dbt("run"), Dbt("test")]
    days = week([*commands, *ending], **options)
    assert all("Published" in each for each in days), "".join(days)
    for failure in (each for each in "".join(days).split("ann$ ") if "exit 1" in each):
        # Yesterday's build has overtaken what was staged before it.
        assert number % 2 and failure.startswith('Dbt("test"') and "conflict on" in failure, "".join(days)


def test_a_schedule_whose_work_is_set_aside_each_day_fails_on_the_third():
    days = week([Dbt("seed"), Dbt("run")], hook="consume")
    assert "was set aside" in days[1]
    assert ["never publishes" in each for each in days[:3]] == [False, False, True]


def test_a_schedule_that_seeds_and_then_builds_never_fails():
    assert not any("exit 1" in each for each in week([Dbt("seed"), Dbt("build")], seed_changes=True))
