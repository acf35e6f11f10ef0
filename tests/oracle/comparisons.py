"""Tests that compare two relations, and so can fail on good rows when a run has updated only one of them.

Their histories are drawn apart: two sources get the same keys, so that all agree after a whole run.
"""

import random
from collections import defaultdict
from types import SimpleNamespace

from tests.oracle import script as s
from tests.oracle.truth import require
from tests.oracle.world.dbt import Query


def draw_comparison(seed, *, compares=True):
    """Without `compares`, the same rounds of tasks meet a test of one relation."""
    dice = random.Random(seed)
    pick = dice.choice
    nodes = [s.Node("s", "source"), s.Node("r", "source"), s.Node("a", "table", ("s",))]
    nodes.append(s.Node("b", pick(("table", "table", "table", "view")), (pick("sra"),)))
    for name in "xy"[: pick((1, 1, 2))]:
        nodes.append(s.Node(name, pick(("append", "append", "snapshot", "table")), pick((("a",), ("b",), ("a", "b")))))
    on, how = pick(("ab", "ab", "ba", "as", "ar")), pick(("keys", "all", "joined"))
    check = s.Check("t", tuple(on), limit=2, compares=how) if compares else s.Check("t", (pick("abx"),))
    has_bad_rows, test_odds = how == "joined" or not compares, 0.15 if compares else 0.5
    branch, models, events = pick((None, None, "task")), nodes[2:], []
    events += [s.Load("s", replace=True, also="r"), s.Dbt("build", ("a", "b"))]

    def task(node):
        return s.Dbt("snapshot" if node.kind == "snapshot" else "run", (node.name,), branch=branch, attended=True)

    for _ in range(pick((1, 2, 2, 2, 3, 4))):
        events.append(s.Load("s", int(has_bad_rows and dice.random() < 0.3), dice.random() < 0.6, also="r"))
        events += pick(
            (
                [s.Dbt(verb, branch=branch, attended=True) for verb in ("run", "snapshot")],
                list(map(task, models)),
                [task(each) for each in models if dice.random() < 0.6],
                list(map(task, dice.sample(models, len(models)))),
            )
        )
        events += [s.Dbt("test", branch=branch, attended=True)] * (dice.random() < test_odds)
    events += [s.Dbt("test", branch=branch, attended=True), *[s.Publish()] * bool(branch), s.FollowAdvice(pick((0, 1)))]
    return s.History(tuple(nodes), (check,), tuple(events), reuses=dice.random() < 0.5)


def _rows(version):
    """Equal if they are the same."""
    return version.sql[0]["sql"] if version.is_view else version.history


class Comparisons:
    """A version is judged when the round of commands that made it is over, or by a `dbt test` that met it."""

    def __init__(self, world):
        self.world = world
        # By branch and test: the versions that it would read, and whether it would pass.
        self._round_ends, self._tested = defaultdict(list), defaultdict(list)
        self._built = defaultdict(set)  # By branch, in its present round.
        self._in_trouble = set()  # The commands that followed a failure. A rollback may have redrawn their rounds.

    def _moments(self, run, locations):
        for check in (each for each in run.checkout.checks.values() if each.compares):
            query = Query(self.world, run.checkout, SimpleNamespace(location=locations.get))
            passes = not query.failing(check, None)[1]
            yield check, ({name: _rows(each) for name, each in query.versions.items()}, passes)

    def started(self, run, locations):
        self._in_trouble |= {run} if run.branch.troubles else set()
        if not run.branch.staged:
            self._built.pop(run.branch, None)
            for check, moment in self._moments(run, locations):
                self._round_ends[run.branch, check] = [moment]

    def ended(self, run, locations):
        """Before the gate is asked. Returns whether it has any ground for a refusal."""
        branch, moments = run.branch, dict(self._moments(run, locations))
        built = run.statuses.keys() & run.checkout.nodes.keys()
        is_new_round = not self._built[branch] or not built.isdisjoint(self._built[branch])
        self._built[branch] = built if is_new_round else built | self._built[branch]
        found = map(self.world.tables.version, locations.values() if moments else ())
        steps = {each for version in found for each in version.history} - run.user.site.published
        is_doubtful = bool(branch.troubles) or not moments
        for check, (versions, passes) in moments.items():
            ends = self._round_ends[branch, check]
            if built:
                ends[len(ends) - (not is_new_round) :] = [(versions, passes)]
            if check.name in run.statuses:
                self._tested[branch, check] += [versions] * passes
            is_doubtful |= not passes or any(self._verdict(each, check, versions) is not True for each in steps)
        return is_doubtful

    def _verdict(self, step, check, names):
        """On what it read of those relations. None if no round ended with that."""
        read = {name: _rows(each) for name, each in step.versions.items() if name in names}
        if not read or any(read.items() <= each.items() for each in self._tested[step.branch, check]):
            return True
        first, *ends = self._round_ends[step.branch, check]
        return next((passes for versions, passes in (*ends, first) if read.items() <= versions.items()), None)

    def check_answer(self, answer, *, is_doubtful):
        require(is_doubtful or answer.state != "rejected", "compared", f"all was sound, and it says: {answer.text}")

    def check_arrival(self, site, steps):
        """They are about to count as published."""
        for step in (each for each in steps if each.run and each.run not in self._in_trouble):
            for check in (each for each in step.checkout.checks.values() if each.compares):
                names = {step.checkout.relations[each] for each in check.on} & step.versions.keys()
                is_staged = any(not step.versions[each].history <= site.published for each in names)
                behind = set(step.checkout.scans(check.on, site.main))
                is_rejected = is_staged and self._verdict(step, check, names | behind) is False
                require(not is_rejected, "compared", f"main has {step}, and {check.name} fails on its {sorted(names)}")
