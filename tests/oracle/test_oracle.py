"""A seeded share of the random histories. `make oracle` is the long mode."""

import itertools
import re

import pytest

from tests.oracle.draw import draw
from tests.oracle.drivers.main import Driver
from tests.oracle.regressions import EVERY, HOPELESS
from tests.oracle.script import ByHand, Check, Dbt, Drop, Edit, History, Kill, Load, Mend, Node, Publish, Remove, Waive
from tests.oracle.shrink import shrink
from tests.oracle.truth import watching
from tests.oracle.world.world import play

BAD_ROWS = ("rejected", "untested", "vouched")


def nothing(*_, **__):
    return ()


@pytest.mark.parametrize("name", EVERY)
def test_a_history_that_once_broke_a_promise_keeps_them_all(name):
    with Driver() as driver:
        world, broken = play(EVERY[name], driver)
    assert broken is None, "\n".join([*world.transcript, str(broken)])
    assert world.counts["last resorts"] == (name in HOPELESS), "\n".join(world.transcript)


def said(*events, **options):
    """The transcript of a history in which two incremental models read one source."""
    nodes = Node("s", "source"), Node("a", "append", reads=("s",)), Node("b", "append", reads=("s",))
    with Driver() as driver:
        world, broken = play(History(nodes, (Check("t_a", ("a",)),), events, **options), driver)
    assert broken is None
    return world.transcript


def test_a_retry_is_not_advised_if_its_rollback_takes_along_what_it_would_not_build():
    events = Load("s"), Dbt("build", breaks="b")
    assert "dbt retry" in said(*events)[-1]
    assert "dbt retry" not in said(*events, end_hook="s")[-1]


def test_a_retry_after_a_kill_says_that_it_did_not_retry_the_killed_command():
    last = said(Dbt("build"), Load("s"), Dbt("build", at=3, meanwhile=Kill()), Dbt("retry"))[-1]
    assert "run `dbt build` again" in last


def test_the_reminder_of_vars_outlasts_the_command_that_had_them():
    assert "the same --vars again" in said(Load("s", bad=2), Dbt("run", loose=True), Dbt("test"))[-1]


def test_a_model_that_has_left_the_project_does_not_pin_its_source():
    events = Dbt("run", ("a",), branch="task"), Load("s"), Remove("a"), Dbt("run", ("b",), branch="task")
    assert "Moved on to main's newer raw.s" in said(*events)[-1]


def test_starting_again_is_advised_first_only_at_the_third_refusal():
    rounds = [Dbt("run", branch="task"), Dbt("test", branch="task")]
    second, third = (said(Load("s", bad=2), *rounds * times)[-1] for times in (2, 3))
    assert second.index("Fix:") < second.index("Give up:")
    assert third.index("Give up:") < third.index("refused 3 times") < third.index("Fix:")


def test_a_failure_that_was_waived_does_not_make_a_rebuild_look_futile():
    rounds = [Dbt("run", branch="task"), Dbt("test", branch="task")]
    last = said(Load("s", bad=2), *rounds * 2, Waive("t_a"), Dbt("test", branch="task"), Load("s", bad=2), *rounds)[-1]
    assert "(its waiver was for another version)" in last
    assert last.index("Fix:") < last.index("Waive:") < last.index("Give up:")


def test_advice_to_build_again_does_not_widen_the_selection_in_silence():
    assert "select the same nodes" in said(Load("s", bad=2), Dbt("build", ("a",)))[-1]
    assert "select the same nodes" not in said(Load("s", bad=2), Dbt("build"))[-1]


def test_advice_to_build_again_names_the_staged_work_that_it_would_take_up_again():
    nodes = Node("seed", "seed"), Node("a", "append", reads=("seed",))
    events = Load("seed", bad=2), Dbt("seed"), Dbt("build", ("a",)), Mend("seed"), Dbt("build", ("a", "seed"))
    with Driver() as driver:
        world, broken = play(History(nodes, (Check("t", ("a",)),), events), driver)
    assert broken is None
    assert "Select seed too" in "\n".join(world.transcript) and "Published" in world.transcript[-1]


def test_only_flags_that_dbt_test_knows_are_recalled_for_it():
    assert "the same" not in said(Dbt("run", full_refresh=True))[-1]
    assert "the same --full-refresh" in said(Load("s", bad=2), Dbt("run", full_refresh=True), Dbt("test"))[-1]


@pytest.mark.parametrize(("kind", "warns"), [("table", True), ("microbatch", True), ("append", False)])
def test_a_publish_names_the_table_that_has_yet_to_keep_rows_which_a_hook_used_up(kind, warns):
    nodes = Node("s", "source"), Node("a", kind, reads=("s",), hook="consume"), Node("b", "snapshot", reads=("a",))
    for verb in ("run", "build"):
        with Driver() as driver:
            world, _ = play(History(nodes, (), (Load("s"), Dbt(verb))), driver)
        assert "Published" in world.transcript[-1]
        assert ("Build b before a runs again" in world.transcript[-1]) == (warns and verb == "run")


def test_a_publish_that_waited_only_for_tests_downstream_says_so():
    nodes = Node("seed", "seed"), Node("a", "table", reads=("seed",))
    with Driver() as driver:
        world, _ = play(History(nodes, (Check("t", ("a",)),), (Load("seed"), Dbt("seed"), Publish())), driver)
    assert "the tests downstream passed" in world.transcript[-1]


def test_advice_warns_that_it_rolls_back_a_write_by_hand():
    last = said(Dbt("run", branch="task"), ByHand("a", bad=2), Dbt("test", branch="task"))[-1]
    assert "this rolls back a write by hand" in last


def test_an_edited_test_is_advised_to_run_on_the_failed_build():
    last = said(Load("s", bad=2), Dbt("build"), Edit("t_a", 5), Publish())[-1]
    assert re.search(r"DBT_WAP_BRANCH=build\S+ dbt test .*edited", last), last


def test_a_build_does_not_point_to_the_quarantine_table_of_a_failed_one():
    nodes = Node("s", "source"), Node("a", "append", reads=("s",)), Node("b", "table", reads=("a",))
    events = Load("s", bad=2), Dbt("build"), Load("s", bad=2), Dbt("build", breaks="b"), Dbt("build")
    with Driver() as driver:
        world, broken = play(History(nodes, (Check("t", ("a",), quarantines=True),), events), driver)
    assert broken is None
    assert "Published" in world.transcript[-1] and "Started from main's" not in world.transcript[-1]


def test_a_comparison_with_a_table_that_was_never_built_leads_to_a_publish():
    nodes = Node("s", "source"), Node("a", "table", reads=("s",)), Node("b", "table", reads=("s",))
    events = Dbt("run", ("a",)), Dbt("test"), Drop(), Dbt("build", ("a",), exclude=("tests",))
    with Driver() as driver:
        world, broken = play(History(nodes, (Check("t", ("a", "b")),), events, built=False), driver)
    assert broken is None
    assert "dbt test --select t   (first build b)" in world.transcript[1]
    assert "Publish: dbt-wap publish" in world.transcript[3]
    assert "Published 1 relation" in world.transcript[-1]


def test_no_history_breaks_a_promise():
    publications = refusals = last_resorts = 0
    with Driver() as driver:
        for seed in range(1000):
            world, broken = play(draw(seed), driver)
            assert broken is None, f"{broken}\nShrink it: python -m tests.oracle --seed {seed} --histories 1"
            publications += world.counts["publications"]
            refusals += world.counts["refusals"]
            last_resorts += world.counts["last resorts"]
    assert last_resorts <= 5, "The shortest advice often fails"
    assert publications > 500 and refusals > 500, "The histories no longer reach the gate"


def transcripts(*, real):
    with Driver(real=real) as driver:
        for seed in range(1000, 1025):
            world, broken = play(draw(seed), driver)
            assert broken is None, f"Seed {seed}: {broken}"
            mains = [{name: each.rows for name, each in sorted(site.main.items())} for site in world.sites]
            yield re.sub(r"\S+/metadata/\S+", "FILE", "\n".join([*world.transcript, repr(mains)]))


def test_the_stand_ins_say_and_publish_what_sqlite_and_files_do():
    assert list(transcripts(real=True)) == list(transcripts(real=False))


@pytest.mark.parametrize(
    ("rule", "instead", "promises"),
    [
        ("gate.required._on_what_is_staged", nothing, BAD_ROWS),
        ("gate.required._on_what_was_read", nothing, BAD_ROWS),
        ("gate.results.Results.holds", nothing, BAD_ROWS),
        ("gate.required._on_what_was_read", nothing, ["compared"]),
        ("audit.owed.partners", lambda *_: {}, ["compared"]),
        ("gate.partial._ties", nothing, ["whole"]),
        ("audit.owed._compiled_again", nothing, BAD_ROWS),
        ("audit.owed.is_up_to_tests", nothing, ["publishes"]),
        ("commands.conclusion.is_stalled", nothing, ["green"]),
        ("write.begin.take_up", nothing, ["goes on"]),
        ("reuse.contents.Contents.changed", nothing, ["reused"]),
        ("reuse.choose.Chooser._other_output", lambda *_: None, ["reused"]),
        ("write.builds.BuildRecorder._record_reuse", nothing, BAD_ROWS),
        ("publish.conflicts.is_only_maintained", lambda *_: True, ["overwritten"]),
    ],
)
def test_a_rule_that_is_taken_out_is_missed(monkeypatch, rule, instead, promises):
    monkeypatch.setattr(f"dbt.wap.{rule}", instead)
    with Driver() as driver, watching(*promises):
        histories = itertools.chain(EVERY.values(), map(draw, range(1000)))
        assert any(getattr(play(each, driver)[1], "promise", None) in promises for each in histories)


def test_a_random_history_shows_a_lost_write_and_shrinks_to_a_few_lines():
    with Driver() as driver, watching("overwritten"):
        driver.replace_everywhere("conflicts_with", nothing)

        def loses_a_write(history):
            return getattr(play(history, driver)[1], "promise", None) == "overwritten"

        shrunk = shrink(next(filter(loses_a_write, map(draw, range(1000)))), loses_a_write)
        assert loses_a_write(shrunk)
    assert len(shrunk.nodes) + len(shrunk.checks) + len(shrunk.events) <= 6, shrunk
