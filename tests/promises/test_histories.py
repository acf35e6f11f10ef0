"""Random histories against the promises. `HISTORIES=200 pytest tests/promises/test_histories.py` is the long mode."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from dbt.wap.audit.views import ViewCheck
from dbt.wap.catalogs import sql
from dbt.wap.commands import gc
from dbt.wap.commands.publish import publish
from dbt.wap.commands.undo import plan_undo, undo
from dbt.wap.commands.waive import waive
from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.gate import decide as gate
from dbt.wap.gate.decide import Ask
from dbt.wap.lake.spark_workspace import SparkWorkspace
from tests.promises.world import APPENDING, PARENTS, World, finish

SETTINGS = settings(
    max_examples=int(os.environ.get("HISTORIES", 15)),
    stateful_step_count=25,
    derandomize="HISTORIES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
    report_multiple_bugs=False,
)
MODELS = st.sampled_from(sorted(PARENTS))
SOME = st.one_of(st.just(frozenset(PARENTS)), st.frozensets(MODELS, min_size=1))
BAD = st.frozensets(st.sampled_from(APPENDING), max_size=1)
NAMES = st.sampled_from(["run", "test", "build"])


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.lake = self.world.lake
        self.running, self.waived, self.outside = [], set(), {model: set() for model in APPENDING}
        self.expected, self.checked = dict.fromkeys(PARENTS, frozenset()), 0
        # The definitions that a command, and so its gate, may have seen since each model was last published.
        self.definitions = {model: {self.world.definition(model)} for model in PARENTS}
        assert self.whole("build", PARENTS)

    def teardown(self):
        for command in self.running:
            command.close()
        self.lake.close()
        self.folder.cleanup()

    def whole(self, name, models, bad=()):
        passed = finish(self.world.command(name, self.world.selection(name, models), bad))
        self.main_holds_only_whole_audited_publications()
        return passed

    @rule(name=NAMES, models=SOME, bad=BAD)
    def command(self, name, models, bad):
        self.whole(name, models, bad)

    @precondition(lambda self: len(self.running) < 2)
    @rule(name=NAMES, models=SOME, bad=BAD, steps=st.integers(1, 12))
    def start_beside_others(self, name, models, bad, steps):
        self.running.append(self.world.command(name, self.world.selection(name, models), bad))
        self.go_on(len(self.running) - 1, steps)

    @precondition(lambda self: self.running)
    @rule(which=st.integers(0, 1), steps=st.integers(1, 25))
    def go_on(self, which, steps):
        command = self.running[which % len(self.running)]
        try:
            for _ in range(steps):
                next(command)
        except StopIteration:
            self.running.remove(command)

    @precondition(lambda self: self.running)
    @rule()
    def kill(self):
        self.running.pop().close()

    @rule()
    def retry(self):
        name, undone, invocation = self.world.left_undone
        finish(self.world.command(name, undone, retries=invocation))

    @rule(model=st.sampled_from(APPENDING))
    def write_outside(self, model):
        if row := self.world.write_outside(model):
            self.outside[model].add(row)
            self.expected[model] |= {row}

    @precondition(lambda self: len(self.running) < 2)
    @rule(model=st.sampled_from(APPENDING), steps=st.integers(1, 5), compacts=st.booleans())
    def change_main_in_mid_build(self, model, steps, compacts):
        self.start_beside_others("build", {model}, (), steps)
        (self.compact if compacts else self.write_outside)(model)
        if self.running:  # A build of a deleted model has ended already.
            self.go_on(len(self.running) - 1, 25)

    @rule(model=MODELS)
    def compact(self, model):
        self.world.compact(model)

    @rule(model=st.sampled_from(["clicks", "report"]))
    def delete_or_restore_a_model(self, model):
        self.world.models ^= {model}

    @rule(model=MODELS)
    def edit_a_test(self, model):
        self.world.edits[model] += 1
        self.definitions[model].add(self.world.definition(model))

    def last_branch(self):
        last = self.lake.register.last_used()
        return self.lake.branches.find(last.name) if last.status == "open" else None

    @rule(model=MODELS)
    def waive_a_test(self, model):
        if (branch := self.last_branch()) and (
            test := self.lake.projects.of_branch(branch.entry).tests.get(f"test {model}")
        ):
            with contextlib.suppress(WapError):
                waive(self.lake, branch, test, "test", "A reason", print)
                rows = self.world.rows(branch.pointers, model)
                self.world.audited.add((test.definition, rows))
                self.waived |= rows

    @rule(passing=st.booleans())
    def publish_by_hand(self, passing):
        if branch := self.last_branch():
            views = ViewCheck(SparkWorkspace(self.lake, branch, print))
            publish(
                self.lake,
                branch,
                self.lake.projects.adopt(branch.entry, self.world.project()),
                Ask(passing=passing),
                views,
                Origin("test"),
                print,
            )

    @rule()
    def undo_the_latest(self):
        (latest,) = self.lake.publications.latest(1)
        with contextlib.suppress(WapError):
            undo(self.lake, latest, plan_undo(self.lake, latest, print), Origin("test"), print)

    @rule()
    def collect_garbage(self):
        gc.collect(self.lake, gc.find_garbage(self.lake, now_ms()), now_ms(), print)
        self.world.rows_at.cache_clear()  # So that main is read from its files again.

    @precondition(lambda self: not self.running)
    @rule(models=SOME, tested=SOME)
    def a_passing_schedule_publishes_by_its_second_round_or_exits_non_zero(self, models, tested):
        if models & self.world.models and tested & self.world.models:
            before = self.checked
            passed = [self.whole(name, which) for _ in range(2) for name, which in (("run", models), ("test", tested))]
            assert self.checked > before or not all(passed)

    @invariant()
    def main_holds_only_whole_audited_publications(self):
        world = self.world
        for publication in self.lake.publications.between(self.checked, 10**9):
            self.checked = publication.number
            for name, entry in publication.relations.items():
                model, rows = name.removeprefix("a."), world.rows_at(entry.after)
                self.expected[model] = rows
                if publication.undoes is None:
                    allowed = self.definitions[model] if self.running or self.was_running else {world.definition(model)}
                    assert any((each, rows) in world.audited for each in allowed), f"{name} was not audited"
            if "a.report" in publication.relations and publication.undoes is None and not publication.held_back:
                branch = self.lake.register.get(publication.branch_id)
                assert branch is None or self.running or not self._still_staged(branch), "A run was half published"
        self.was_running = bool(self.running)
        main = {model: world.rows(self.lake.catalog.main, model) for model in PARENTS}
        assert main == self.expected, "Main changed without a publication, or lacks a part of one"
        assert all(self.outside[model] <= main[model] for model in APPENDING), "An outside write was lost"
        assert {row for rows in main.values() for row in rows if row < 0} <= self.waived, "Rejected rows are on main"

    was_running = False

    def _still_staged(self, entry):
        branch = self.lake.branches.get(entry.name)
        self.lake.branches.recover(branch)
        return branch.changes().relations


def test_no_history_breaks_a_promise():
    run_state_machine_as_test(Histories, settings=SETTINGS)


@pytest.mark.parametrize(
    ("module", "name", "without_the_rule", "broken"),
    [
        (gate, "has_passed", lambda *_: True, "was not audited"),
        (sql, "conflicts_with", lambda *_: [], "An outside write was lost"),
    ],
)
def test_a_rule_that_is_removed_is_missed(monkeypatch, module, name, without_the_rule, broken):
    monkeypatch.setattr(module, name, without_the_rule)
    with pytest.raises(AssertionError, match=broken):
        run_state_machine_as_test(Histories, settings=settings(SETTINGS, max_examples=300, derandomize=True))
