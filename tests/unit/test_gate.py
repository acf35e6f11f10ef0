"""The gate and the restart rules, as pure functions."""

from dataclasses import replace

import pytest

from dbt.wap.core.evidence import ABSENT, UNVERSIONED, Build, Command, Mark, Record, Staged, TestResult
from dbt.wap.core.project import DataTest, Node, Project
from dbt.wap.gate.blocked import spoiled, unfinished
from dbt.wap.gate.decide import Ask, decide, is_stalled
from dbt.wap.gate.restart import plan_restart


def node(name, kind="table", *parents, relation=True):
    return Node(name, name, kind, name if relation else None, parents)


def check(name, *parents, **more):
    return DataTest(name, name, parents, "v1", **more)


# source -> orders -> inlined (ephemeral) -> recent (view); orders -> report; seed -> lookup
PROJECT = Project.of(
    [
        node("source", "source"),
        node("foreign", "source", relation=False),
        node("orders", "table", "source", "foreign"),
        node("inlined", "ephemeral", "orders", relation=False),
        node("recent", "view", "inlined"),
        node("report", "table", "orders"),
        node("seed"),
        node("lookup", "table", "seed"),
        node("free"),
        check("source_ok", "source"),
        check("foreign_ok", "foreign"),
        check("orders_ok", "orders"),
        check("orders_soft", "orders", blocking=False),
        check("recent_ok", "recent"),
        check("report_ok", "report"),
        check("lookup_ok", "lookup"),
    ]
)


def staged(**versions):
    return {name: Staged("base", version) for name, version in versions.items()}


def result(test, status="pass", command=1, definition="v1", **reads):
    return TestResult(test, definition, status, int(status == "fail"), reads, command)


def build(name, version="1", command=1, since=1, inputs=None, **staged_inputs):
    return {name: Build(name, version, command, since, inputs or {}, staged_inputs)}


def command(number, name="run", status="succeeded", select=(), **more):
    return Command(number, name, status, frozenset(select), **{"signature": name, "wrote": name != "test", **more})


def awaited(record, **ask):
    return [test.name for test in decide(record, PROJECT, Ask(**ask)).awaited]


def causes(record, project=PROJECT):
    return {name: spoil.cause for name, spoil in spoiled(record, project).items()}


PASSED = Record(staged(orders="1"), builds=build("orders"), results=[result("orders_ok", orders="1")])


@pytest.mark.parametrize("status", ["pass", "warn"])
def test_opens_with_the_versions_that_the_required_tests_saw(status):
    verdict = decide(replace(PASSED, results=[result("orders_ok", status, orders="1")]), PROJECT, Ask())
    assert verdict.is_open and verdict.versions == {"orders": "1"}


@pytest.mark.parametrize(
    "results",
    [
        pytest.param([], id="never run"),
        pytest.param([result("orders_ok", orders="0")], id="on another version"),
        pytest.param([result("orders_ok", definition="v0", orders="1")], id="as it was defined before"),
        pytest.param([result("orders_ok", "error", orders="1")], id="could not run"),
        pytest.param([result("orders_ok", orders="1"), result("orders_ok", "fail", orders="1")], id="then failed"),
    ],
)
def test_stays_shut_without_a_present_pass(results):
    assert awaited(replace(PASSED, results=results)) == ["orders_ok"]


def test_stays_shut_for_a_failed_command_or_a_broken_view():
    assert decide(PASSED, PROJECT, Ask(succeeded=False)).rejects
    assert decide(PASSED, PROJECT, Ask(broken_views={"recent": "shifted"})).rejects


def test_a_pass_on_a_view_counts_only_for_the_tables_that_were_behind_it():
    record = Record(
        staged(orders="2", recent="1"),
        results=[result("orders_ok", orders="2"), result("recent_ok", recent="1", orders="1")],
    )
    assert awaited(record) == ["recent_ok"]


def test_a_source_written_on_the_branch_needs_its_tests():
    assert awaited(Record(staged(source="1"))) == ["source_ok"]


def test_compaction_and_drops_need_no_test_and_compaction_keeps_a_pass():
    assert decide(Record({"orders": Staged("base", "1", frozenset({"base"}))}), PROJECT, Ask(tested=False)).is_open
    assert decide(Record(staged(orders=ABSENT)), PROJECT, Ask()).is_open
    assert decide(replace(PASSED, staged={"orders": Staged("base", "2", frozenset({"1"}))}), PROJECT, Ask()).is_open


def test_a_command_that_tests_nothing_waits_for_tests_downstream():
    record = Record(staged(seed="1"), builds=build("seed", command=5))
    assert awaited(record, tested=False) == ["lookup_ok"]
    assert awaited(record, tested=True) == []
    assert awaited(replace(record, results=[result("lookup_ok", command=4, lookup="base")]), tested=False) == [
        "lookup_ok"
    ]
    assert awaited(replace(record, results=[result("lookup_ok", command=6, lookup="base")]), tested=False) == []
    assert decide(Record(staged(free="1")), PROJECT, Ask(tested=False)).is_open


def test_narrowing_holds_only_for_the_version_that_its_command_built():
    record = Record(staged(orders="1"), [command(1, "build", select=["orders"], narrows=True)], build("orders"))
    assert awaited(record) == []
    assert awaited(replace(record, staged=staged(orders="2"))) == ["orders_ok"]


def test_a_live_writer_makes_the_gate_wait_and_a_dead_one_spoils():
    live = replace(PASSED, commands=[command(2, status="live")], marks=[Mark("report", "pending", 2)])
    verdict = decide(live, PROJECT, Ask())
    assert not verdict.is_open and not verdict.rejects
    assert causes(replace(live, commands=[command(2, status="interrupted")])) == {"report": "pending"}
    assert decide(replace(PASSED, commands=[command(2, "test", "live")]), PROJECT, Ask()).is_open


def test_a_failure_spoils_what_the_test_read_and_what_was_built_from_that():
    record = Record(
        staged(orders="1", report="1", free="1"),
        builds=build("orders") | build("report", orders="1") | build("free"),
        results=[result("recent_ok", "fail", recent="base", orders="1")],
    )
    assert causes(record) == {"orders": "rejected", "report": "derived"}


def test_adding_to_rejected_rows_does_not_clean_them_but_a_restart_does():
    record = Record(
        staged(orders="2"), builds=build("orders", "2", command=3), results=[result("orders_ok", "fail", 2, orders="1")]
    )
    assert causes(record) == {"orders": "rejected"}
    assert causes(replace(record, builds=build("orders", "2", command=3, since=3))) == {}


def test_mending_a_table_does_not_mend_what_was_built_from_its_bad_version():
    results = [result("orders_ok", "fail", orders="1"), result("orders_ok", command=2, orders="2")]
    record = Record(
        staged(orders="2", report="1"), builds=build("orders") | build("report", orders="1"), results=results
    )
    assert causes(record) == {"report": "derived"}


@pytest.mark.parametrize(
    ("source", "version", "reads"), [("source", "s1", {"source": "s1"}), ("foreign", UNVERSIONED, {})]
)
def test_a_failed_source_spoils_what_was_built_from_it(source, version, reads):
    record = Record(
        staged(orders="1"),
        builds=build("orders", inputs={source: version}),
        results=[result(f"{source}_ok", "fail", 2, **reads)],
    )
    assert causes(record) == {"orders": "derived"}


def test_a_source_that_changed_since_it_failed_must_pass_again():
    results = [result("source_ok", "fail", source="s1"), *PASSED.results]
    record = replace(PASSED, builds=build("orders", inputs={"source": "s2"}), results=results)
    assert (causes(record), awaited(record)) == ({}, ["source_ok"])


@pytest.mark.parametrize("kind", ["partial", "conflict", "stale", "untested"])
def test_a_mark_spoils_even_a_tested_relation(kind):
    assert causes(replace(PASSED, marks=[Mark("orders", kind, 1)])) == {"orders": kind}


def test_a_relation_whose_node_left_the_project_is_spoiled_unless_nothing_was_written():
    assert causes(Record(staged(gone="1"), builds=build("gone"))) == {"gone": "removed"}
    assert causes(Record(marks=[Mark("gone", "pending", 1)])) == {}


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


REJECTED = Record(
    staged(orders="1", report="1"),
    builds=build("orders") | build("report", orders="1"),
    results=[result("orders_ok", "fail", orders="1")],
)


def test_a_command_restarts_the_spoiled_relations_that_it_selects():
    plan = plan_restart(REJECTED, PROJECT, command(2, select=["orders", "report", "free"]))
    assert (plan.relations, plan.obstacle) == ({"orders", "report"}, None)


def test_what_was_built_from_a_restarted_relation_stays_spoiled():
    plan = plan_restart(REJECTED, PROJECT, command(2, select=["orders"]))
    assert (plan.relations, plan.marks["report"].cause, plan.obstacle) == ({"orders"}, "stale", "report is spoiled")


def test_a_relation_that_a_live_command_is_building_is_not_restarted():
    record = replace(REJECTED, commands=[command(2, status="live")], marks=[Mark("orders", "pending", 2)])
    assert plan_restart(record, PROJECT, command(3, select=["orders"])).relations == set()


def test_an_untested_relation_is_spoiled_when_its_tested_neighbour_is_rebuilt_without_it():
    record = replace(PASSED, staged=staged(orders="1", lookup="1"))
    assert plan_restart(record, PROJECT, command(2, select=["orders"])).marks["lookup"].cause == "untested"
    both = plan_restart(record, PROJECT, command(2, select=["orders", "lookup"]))
    assert (both.relations, both.marks) == (set(), {})


@pytest.mark.parametrize(
    ("schedule", "stalled"),
    [
        ("run test", False),
        ("run test test", False),
        ("run test run test", True),
        ("run test failed run test", False),
        ("run run", False),
        ("run run run", True),
        ("seed run seed run seed", True),
    ],
)
def test_a_passing_schedule_that_goes_round_without_publishing_is_stalled(schedule, stalled):
    commands = [
        command(number, "test", "failed", signature="other") if name == "failed" else command(number, name)
        for number, name in enumerate(schedule.split(), 1)
    ]
    assert is_stalled(Record(commands=commands), len(commands)) == stalled
