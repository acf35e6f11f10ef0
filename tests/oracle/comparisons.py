"""Tests that compare two relations, and so can fail on good rows when a run has updated only one of them.

Their histories are drawn apart: one source feeds both, so they agree after every whole run.
"""

import random
from types import SimpleNamespace

from tests.oracle import script as s
from tests.oracle.truth import require
from tests.oracle.world.dbt import Query
from tests.oracle.world.tables import SparkError


def draw_comparison(seed):
    dice = random.Random(seed)
    pick = dice.choice
    nodes = [s.Node("s", "source"), s.Node("a", "table", ("s",))]
    nodes.append(s.Node("b", pick(("table", "table", "table", "view")), (pick("sa"),)))
    for name in "xy"[: pick((1, 1, 2))]:
        nodes.append(s.Node(name, pick(("append", "append", "snapshot", "table")), pick((("a",), ("b",), ("a", "b")))))
    check = s.Check("t", pick((("a", "b"), ("a", "b"), ("b", "a"), ("a", "s"))), compares=pick(("keys", "all")))
    branch, models, events = pick((None, None, "task")), nodes[1:], []

    def task(node):
        return s.Dbt("snapshot" if node.kind == "snapshot" else "run", (node.name,), branch=branch, attended=True)

    for _ in range(pick((1, 2, 2, 2, 3, 4))):
        events.append(s.Load("s", replace=dice.random() < 0.4))
        events += pick(
            (
                [s.Dbt(verb, branch=branch, attended=True) for verb in ("run", "snapshot")],
                list(map(task, models)),
                [task(each) for each in models if dice.random() < 0.6],
                list(map(task, dice.sample(models, len(models)))),
            )
        )
        events += [s.Dbt("test", branch=branch, attended=True)] * (dice.random() < 0.15)
    events += [s.Dbt("test", branch=branch, attended=True), *[s.Publish()] * bool(branch), s.FollowAdvice(pick((0, 1)))]
    return s.History(tuple(nodes), (check,), tuple(events), reuses=dice.random() < 0.5)


class Comparisons:
    """A version is sound if the test would have passed at the end of some command that left it in place."""

    def __init__(self, world):
        self.world = world
        self._passing = {}  # By branch and test, the versions of each such moment.

    def _moment(self, run, check, locations):
        query = Query(self.world, run.checkout, SimpleNamespace(location=locations.get))
        try:
            passes = not query.failing(check, None)[1]
        except SparkError:
            passes = False
        return {name: each.history for name, each in query.versions.items()}, passes

    def ended(self, run, locations):
        """Before the gate is asked. Returns whether it has any ground for a refusal."""
        is_doubtful = bool(run.branch.troubles)
        found = map(self.world.tables.version, locations.values())
        steps = {each for version in found for each in version.history} - run.user.site.published
        for check in (each for each in run.checkout.checks.values() if each.compares):
            versions, passes = self._moment(run, check, locations)
            self._passing.setdefault((run.branch, check), []).extend([versions] * passes)
            is_doubtful |= not passes or any(self._doubted(each, check, versions.keys()) for each in steps)
        return is_doubtful or not any(each.compares for each in run.checkout.checks.values())

    def _doubted(self, step, check, names):
        """What it read of those relations, unless that is sound."""
        read = {name: each.history for name, each in step.versions.items() if name in names}
        moments = self._passing.get((step.branch, check), ())
        return {} if any(read.items() <= each.items() for each in moments) else read

    def check_answer(self, answer, *, is_doubtful):
        require(is_doubtful or answer.state != "rejected", "compared", f"all was sound, and it says: {answer.text}")

    def check_arrival(self, site, steps):
        """They are about to count as published."""
        for step in steps:
            checkout = step.checkout
            for check in (each for each in checkout.checks.values() if each.compares) if step.run else ():
                read = self._doubted(step, check, {checkout.relations[each] for each in check.on})
                is_staged = any(not each <= site.published for each in read.values())
                require(not is_staged, "compared", f"main has {step}, and {check.name} never passed on its {[*read]}")
