"""The gate and the restart rules, as pure functions. tests/oracle tries them on whole histories."""

from dataclasses import replace

import pytest

from dbt.wap.core.evidence import ABSENT, Command, Step, TestResult, Version, Write
from dbt.wap.core.project import DataTest, Node, Project
from dbt.wap.gate.commands import keeps_repeating, unfinished
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.gate.partial import held_back
from dbt.wap.gate.record import Record
from dbt.wap.gate.restart import pinned, plan_restart


def node(name, kind="table", *parents):
    return Node(name, name, kind, name, parents)


def check(name, *parents, **more):
    return DataTest(name, name, parents, "v1", **more)


# source -> orders -> recent (view); orders -> report; seed -> lookup
PROJECT = Project.of(
    [
        node("source", "source"),
        node("orders", "table", "source"),
        node("recent", "view", "orders"),
        node("report", "table", "orders"),
        node("seed"),
        node("lookup", "table", "seed"),
        node("free"),
        check("source_ok", "source"),
        check("orders_ok", "orders", family="values"),
        check("orders_soft", "orders", blocking=False),
        check("recent_ok", "recent"),
        check("lookup_ok", "lookup"),
    ]
)


class Story:
    """A branch on which each call is a command."""

    def __init__(self, project=PROJECT):
        self.project, self.commands, self.steps, self.writes, self.results, self.conflicts = project, [], {}, [], [], []
        self.files = {name: Version("main", "main") for name in (*PROJECT.nodes, "log")}

    def now(self, name):
        own = self.files[name]
        return own._replace(data=own.data + self.files["orders"].data) if name == "recent" else own

    def command(self, name, *selection, status="succeeded", **more):
        self.commands.append(Command(len(self.commands) + 1, name, status, frozenset(selection), name, **more))
        return len(self.commands)

    def step(self, kind, name, writes, status="done", **more):
        """`writes` has what each relation was made from."""
        number = len(self.steps) + 1
        self.steps[number] = Step(
            len(self.commands), kind, name, status, name if kind == "node" else None, number=number, **more
        )
        for relation, names in writes.items():
            reads = frozenset((each, self.now(each)) for each in names or ())
            self.files[relation] = Version(*[f"v{len(self.writes) + 1}"] * 2, True)
            self.writes.append(Write(number, relation, self.files[relation], reads, is_blind=names is None))
        return self

    def run(self, name, *own, hook=None, verb="run", narrows=False, **more):
        self.command(verb, name, narrows=narrows)
        return self.step("node", name, {name: [*self.project.nodes[name].parents, *own], **(hook or {})}, **more)

    def test(self, *names, status="pass", waiver=None, compiled="sql"):
        number = self.command("test", *names)
        for test in (self.project.tests[name] for name in names):
            reads = {name: self.now(name) for name in (*test.parents, *["orders"] * ("recent" in test.parents))}
            rejects = frozenset(
                name for name in reads if status == "fail" and (name in test.parents or reads[name].is_new)
            )
            siblings = frozenset(each.id for each in self.project.tests.values() if each.family == test.family)
            found = test, compiled, status, 0, reads, number, rejects, siblings, len(self.results) + 1, waiver
            self.results.append(TestResult(*found))
        return self

    def move(self, source):
        self.files[source] = Version("newer", "newer")
        return self

    def edit(self, *added, without=()):
        tests = {name: each for name, each in self.project.tests.items() if name not in without}
        self.project = Project(self.project.nodes, tests) | Project.of(added)
        return self

    @property
    def record(self):
        staged, present = {each.relation for each in self.writes}, {name: self.now(name) for name in self.files}
        behind = {"recent": frozenset(["orders"])}
        return Record(
            staged, present, behind, self.commands, self.steps, self.writes, self.results, conflicts=self.conflicts
        )

    def verdict(self, **ask):
        return decide(self.record, self.project, Ask(**ask))

    def awaited(self, **ask):
        return [test.name for test in self.verdict(**ask).awaited]

    def blocked(self):
        return {name: fault.cause for name, fault in self.verdict().blocked.items()}

    def restart(self, *selection, is_retry=False, **more):
        return plan_restart(
            self.record, self.project, Command(0, "run", "live", frozenset(selection)), is_retry=is_retry, **more
        )

    def pins(self, verb, *selection, is_retry=False):
        return pinned(self.record, self.project, Command(0, verb, "live", frozenset(selection)), is_retry=is_retry)

    def held(self):
        return set(held_back(self.record, self.project, self.verdict(), (), ()))


BOTH = ("orders_ok", "recent_ok")


@pytest.mark.parametrize("status", ["pass", "warn"])
def test_opens_when_every_test_that_reads_what_is_staged_has_passed(status):
    story = Story().run("orders").test("orders_ok", status=status)
    assert story.awaited() == ["recent_ok"]
    assert story.test("recent_ok").verdict().is_open
    assert story.verdict(succeeded=False).rejects


def test_only_a_test_that_is_declared_on_what_was_written_is_the_users_to_run():
    left_out = {each.test.id: each.left_out for each in Story().run("orders", verb="build").verdict().required}
    assert left_out == {"orders_ok": True, "recent_ok": False}


@pytest.mark.parametrize(
    "after",
    [
        pytest.param(lambda story: story.run("orders").test("recent_ok"), id="on another version"),
        pytest.param(lambda story: story.edit(replace(PROJECT.tests["orders_ok"], definition="v2")), id="edited"),
        pytest.param(lambda story: story.test("orders_ok", status="fail"), id="then failed"),
    ],
)
def test_a_pass_stops_counting(after):
    assert after(Story().run("orders").test(*BOTH)).awaited() == ["orders_ok"]


def test_a_test_that_could_not_run_neither_passes_nor_rejects():
    story = Story().run("orders").test(*BOTH, status="error")
    assert (story.awaited(), story.blocked()) == (list(BOTH), {})


def test_a_pass_counts_only_for_the_sql_that_ran():
    story = Story().run("orders").test(*BOTH, compiled="loose")
    assert story.awaited(compiled={"orders_ok": "strict", "recent_ok": "loose"}) == ["orders_ok"]


def test_compaction_and_drops_need_no_test():
    for version in (Version("compacted", "main"), Version(ABSENT, ABSENT, True)):
        story = Story().run("orders", verb="build")
        story.files["orders"] = version
        assert story.verdict().is_open


def test_a_command_that_tests_nothing_waits_for_tests_downstream():
    story = Story().test("lookup_ok").run("seed")
    assert story.awaited() == ["lookup_ok"]
    assert story.test("source_ok").awaited() == []
    assert Story().run("free").verdict().is_open


def test_narrowing_holds_only_for_the_version_that_its_command_built():
    story = Story().run("orders", verb="build", narrows=True)
    assert story.awaited() == []
    assert story.step("outside", "someone", {"orders": None}).awaited() == list(BOTH)


def test_a_replaced_version_is_tested_only_while_its_rows_live_on_elsewhere():
    story = Story().run("orders").run("report").run("orders").run("report", "report").test(*BOTH)
    assert {(each.test.id, each.versions["orders"].data) for each in story.verdict().required if not each.is_met} == {
        ("orders_ok", "v1"),
        ("recent_ok", "v1"),
    }
    assert story.run("report").test("source_ok").awaited() == []


def test_a_pass_on_a_source_vouches_for_nothing_built_from_its_next_version():
    assert Story().test("source_ok").run("orders").test(*BOTH).awaited() == []
    assert Story().test("source_ok").move("source").run("orders").test(*BOTH).awaited() == ["source_ok"]


def test_a_failure_follows_the_rows_through_views_hooks_and_writes_that_nobody_saw():
    story = (
        Story().run("free").run("orders", hook={"log": ["orders"]}).run("report").step("outside", "x", {"seed": None})
    )
    assert set(story.test("recent_ok", status="fail").blocked()) == {"orders", "log", "report", "seed"}


def test_a_failure_outlives_a_fixed_source_and_an_edited_or_removed_test():
    story = Story().run("orders").test("source_ok", status="fail").move("source").test("source_ok")
    assert story.blocked() == {"orders": "rejected"}
    assert story.edit(replace(PROJECT.tests["source_ok"], definition="v2")).blocked() == {"orders": "rejected"}
    assert story.edit(without=["source_ok"]).blocked() == {"orders": "rejected"}


def test_a_pass_or_a_waiver_on_the_same_versions_clears_it():
    for answer in ({}, {"status": "warn", "waiver": {"actor": "x"}}):
        story = Story().run("orders").run("report").test("orders_ok", status="fail")
        assert story.test("orders_ok", **answer).blocked() == {}


def test_a_test_with_edited_arguments_clears_its_failure_and_its_sibling_does_not():
    sibling, edited = (check(name, "orders", family="values") for name in ("sibling", "edited"))
    story = Story().edit(sibling).run("orders").test("orders_ok", status="fail").edit(edited, without=["orders_ok"])
    assert story.test("sibling").blocked() == {"orders": "rejected"}
    assert story.test("edited").blocked() == {}


def test_a_repair_by_hand_clears_its_own_table_once_it_passes_and_not_what_was_built_before():
    story = (
        Story()
        .run("orders")
        .run("report")
        .test("orders_ok", status="fail")
        .step("outside", "x", {"orders": ["orders"]})
    )
    assert story.blocked() == {"orders": "repaired", "report": "rejected"}
    assert story.test("orders_ok").blocked() == {"report": "rejected"}


@pytest.mark.parametrize(("step", "cause"), [({"status": "failed"}, "pending"), ({"sampled": True}, "partial")])
def test_a_step_that_is_not_whole_blocks_all_that_it_wrote(step, cause):
    assert Story().run("free", hook={"log": []}, **step).blocked() == {"free": cause, "log": cause}


def test_a_conflict_and_a_node_that_left_the_project_block():
    story = Story().run("free").run("seed")
    story.conflicts.append("seed")
    story.project = Project.of([node("seed")])
    assert story.blocked() == {"free": "removed", "seed": "conflict"}


def test_a_live_writer_makes_the_gate_wait_and_a_dead_one_blocks():
    story = Story()
    story.command("run", "free", status="live")
    verdict = story.step("node", "free", {"free": []}, "writing").verdict()
    assert not verdict.is_open and not verdict.rejects
    assert story.restart("free").discarded == set()
    story.commands[0] = replace(story.commands[0], status="interrupted")
    assert story.blocked() == {"free": "pending"}


def test_a_rollback_goes_back_to_the_last_version_that_passed():
    story = Story().run("orders").test("orders_ok").run("orders", "orders").run("orders", "orders")
    assert story.test("orders_ok", status="fail").restart("orders").discarded == {2, 3}


def test_a_step_that_failed_without_writing_takes_nothing_along():
    story = Story().run("orders").run("orders", "orders")
    story.command("run", "orders", status="failed")
    plan = story.step("node", "orders", {}, "failed").restart("orders")
    assert (story.blocked(), plan.discarded, plan.obstacle) == ({"orders": "pending"}, {3}, None)


def test_what_was_built_from_a_version_that_is_rolled_back_stays_blocked():
    story = Story().run("orders").run("report").test("orders_ok", status="fail")
    assert (story.restart("orders").discarded, story.restart("orders").obstacle) == ({1}, "report is blocked")
    assert (story.restart("orders", "report").discarded, story.restart("orders", "report").obstacle) == ({1, 2}, None)


def test_a_hook_that_used_up_what_a_step_read_goes_with_it_and_a_repair_by_hand_does_not():
    for kind, name, tied in (("hooks", "on-run-end", {1, 2}), ("outside", "someone", {1})):
        story = Story().run("orders").step(kind, name, {"source": ["source"]}).test("source_ok")
        story.test("orders_ok", status="fail")
        assert story.restart("orders").discarded == tied
        assert ("source" in story.held()) == (kind == "hooks")


def test_a_step_goes_with_the_hook_that_used_up_what_it_read_and_not_with_its_own_next_run():
    story = Story().run("orders").step("hooks", "on-run-end", {"source": ["source"]})
    story.conflicts.append("source")
    assert story.restart("orders").discarded == {1, 2}
    story = (
        Story()
        .run("orders", hook={"source": ["source"]})
        .test("orders_ok")
        .run("orders", "orders", hook={"source": ["source"]})
    )
    assert story.test("orders_ok", status="fail").restart("orders").discarded == {2}


def test_a_table_that_holds_the_only_copy_of_some_rows_is_not_replaced_under_a_step_that_is_rolled_back():
    story = Story().run("seed", hook={"log": ["seed"]}).run("lookup").test("lookup_ok", status="fail")
    assert story.restart("seed", "lookup").discarded == {2}
    story = Story().run("orders", hook={"source": ["source"]}).test(*BOTH, "source_ok").run("report", status="failed")
    assert (story.restart("report").discarded, story.restart("orders", "report").discarded) == ({2}, {1, 2})
    assert story.held() == {"orders", "source", "report"}


def test_a_retry_goes_on_with_a_half_done_step_only_where_a_rollback_would_lose_other_work():
    story = Story().run("free", hook={"log": ["log"]}, status="failed")
    assert story.restart("free", is_retry=True).discarded == {1}
    plan = story.run("seed", hook={"log": ["log"]}).restart("free", is_retry=True)
    assert (plan.discarded, plan.resumed) == (set(), {1})
    assert Story().run("free", status="failed").restart("free", is_retry=True, half_built={"free"}).resumed == {1}


def test_a_retry_does_not_append_on_top_of_its_failed_try():
    project = Project.of([replace(node("free"), accumulates=True), node("seed")])
    story = Story(project).run("free", hook={"log": ["log"]}, status="failed").run("seed", hook={"log": ["log"]})
    plan = story.restart("free", is_retry=True)
    assert (plan.discarded, plan.resumed) == ({1, 2}, set())


def test_an_untested_relation_is_an_obstacle_when_its_tested_neighbour_is_rebuilt_without_it():
    story = Story().run("lookup").run("orders").test(*BOTH)
    assert story.restart("orders").obstacle == "lookup was built and never tested"
    assert story.restart("orders", "lookup").obstacle is None


def test_a_run_keeps_its_sources_until_one_is_rejected_or_a_model_that_read_it_runs_again():
    story = Story().run("orders")
    assert story.pins("run", "report") == story.pins("test") == story.pins("run", "orders", is_retry=True) == {"source"}
    assert story.pins("run", "orders") == set()
    story.test("source_ok", status="fail")
    assert (story.pins("run", "report"), story.pins("test")) == (set(), {"source"})
    assert (Story().test("source_ok").pins("run", "orders"), Story().test("source_ok").pins("test")) == (
        {"source"},
        set(),
    )


def test_passing_holds_back_whole_steps_and_what_is_made_from_them():
    story = Story().run("free").run("orders", hook={"log": []}).run("report").test("orders_ok", status="fail")
    assert story.held() == {"orders", "log", "report"}


@pytest.mark.parametrize("is_repair", [False, True])
def test_a_watermark_model_goes_back_with_the_load_that_read_it_unless_it_was_rebuilt_as_a_repair(is_repair):
    story = Story().edit(replace(PROJECT.nodes["orders"], accumulates=True)).run("orders", "free")
    if is_repair:
        story.command("test", status="failed")
    story.run("free").test("orders_ok", status="fail")
    assert story.restart("orders").discarded == ({1} if is_repair else {1, 2})


def test_a_hook_that_went_back_with_a_model_goes_back_again_before_that_model_is_rebuilt():
    story = Story().run("orders", status="discarded").run("report", hook={"source": []}, status="discarded")
    story.run("lookup", hook={"source": []}).run("report", hook={"source": []})
    assert story.restart("orders").discarded == {4}


def command(number, name="run", status="succeeded", **more):
    return Command(number, name, status, **{"signature": name, "wrote": name != "test", **more})


@pytest.mark.parametrize(
    ("later", "mends"),
    [
        (command(2), True),
        (command(2, "build"), True),
        (command(2, "test"), False),
        (command(2, ran=False), False),
        (command(2, status="failed"), False),
    ],
)
@pytest.mark.parametrize("status", ["interrupted", "hook_failed"])
def test_a_broken_command_holds_the_gate_until_its_hooks_have_run_again(status, later, mends):
    assert (unfinished(Record(commands=[command(1, status=status), later])) == []) == mends


def test_a_failed_macro_is_unfinished_only_if_it_wrote_and_until_the_same_macro_succeeds():
    failed = command(1, "run-operation", "failed", signature="m")
    assert not unfinished(Record(commands=[replace(failed, wrote=False)]))
    assert unfinished(Record(commands=[failed, command(2, "run-operation", signature="other")]))
    assert not unfinished(Record(commands=[failed, command(2, "run-operation", signature="m")]))


@pytest.mark.parametrize(
    ("schedule", "stalled"),
    [
        ("run test", False),
        ("run test test", False),
        ("run test run test", True),
        ("run test failed run test", False),
        ("run run", False),
        ("run run run", True),
        ("run run test run", False),
        ("seed run seed run seed", True),
    ],
)
def test_a_passing_schedule_that_goes_round_without_publishing_is_stalled(schedule, stalled):
    commands = [
        command(number, "test", "failed", signature="other") if name == "failed" else command(number, name)
        for number, name in enumerate(schedule.split(), 1)
    ]
    assert keeps_repeating(commands, len(commands)) == stalled
