"""What a reviewer is told of a branch, beside its differences."""

from collections import Counter
from collections.abc import Mapping

from dbt.wap.core.evidence import TestResult
from dbt.wap.core.project import Project
from dbt.wap.core.words import count
from dbt.wap.gate.explain import headline, reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake
from dbt.wap.monitor.graph import Graph, states_of
from dbt.wap.monitor.tables import Block
from dbt.wap.reuse.work import Decision

_RUNS = 50
_VERBS = {
    "reused": "keep main's",
    "promoted": "take this branch's",
    "refreshed": "refresh",
    "built": "build",
    "refused": "fail on",
}


def _warnings(outcome: Outcome) -> list[TestResult]:
    latest = (it for test in outcome.project.tests.values() for it in outcome.verdict.results.of(test)[:1])
    return [each for each in latest if each.status == "warn" and not each.waiver]


def verdict_of(outcome: Outcome) -> str:
    waived = sum(each.waiver is not None for each in outcome.verdict.passed)
    if outcome.state == "ready":
        passed = count(len(outcome.verdict.passed) - waived, "required test")
        others = {"waived": waived, "warned": len(_warnings(outcome))}
        return f"Ready to publish: {passed} passed{''.join(f', and {n} {verb}' for verb, n in others.items() if n)}."
    return "Nothing is staged." if outcome.state == "empty" else f"Not ready to publish: {headline(outcome)}."


def reason_blocks(outcome: Outcome, *, with_values: bool) -> list[Block]:
    """An anomaly's least or greatest value is some row's."""
    failed = (each for each in outcome.verdict.failed if each.measure and not with_values)
    private = {each.test.name for each in failed if each.measure and each.measure["label"].startswith(("min ", "max "))}
    rows = [
        [each.subject, "outside its expected range" if each.subject in private else each.text]
        for each in reasons(outcome)
        if each.kind != "awaited" or not outcome.verdict.rejects
    ]
    rows += [
        [each.test.name, "waived by {actor}: {reason}".format(**each.waiver)]
        for each in outcome.verdict.passed
        if each.waiver
    ]
    rows += [[each.test.name, f"warned, with {count(each.failures, 'row')}"] for each in _warnings(outcome)]
    return [Block("", ["test or relation", "finding"], rows)] if rows else []


def graph_of(lake: Lake, outcome: Outcome) -> Graph:
    """Each node is shown as the branch's last command to build or reuse it left it."""
    commands = {each.number for each in outcome.record.commands}
    methods: dict[str, str] = {}
    for run in reversed(lake.runs.own(_RUNS, outcome.branch.name)):
        told = run.document.get("states", {}) if run.number in commands else {}
        methods |= {key: each for key, each in told.items() if run.command != "test"}
    staged = outcome.changes.relations
    kept = {
        key: each
        for key, each in methods.items()
        if each != "reused" or outcome.project.relations([key]).isdisjoint(staged)
    }
    states = states_of(outcome, kept)
    changed = {key for key, each in states.items() if each != "reused"}
    shown = {*changed, *outcome.project.parents_of(changed)}
    return Graph.of(outcome.project, {key: each for key, each in states.items() if key in shown})


def forecast_blocks(decisions: Mapping[str, Decision], project: Project) -> list[Block]:
    """Of a build on main that may adopt from the branch."""
    models = {key: each for key, each in decisions.items() if not key.startswith(("test.", "unit_test."))}
    totals: Counter[str] = Counter(each.method for each in models.values())
    tests = [decisions[key] for key in decisions.keys() - models]
    shares = ", ".join(f"{verb} {totals[method]:,}" for method, verb in _VERBS.items() if totals[method])
    rerun = sum(not each.is_spared for each in tests)
    rows = [
        [
            project.nodes[key].selector if key in project.nodes else key,
            _VERBS[each.method],
            "" if each.is_spared else each.why.text,
        ]
        for key, each in sorted(models.items(), key=lambda pair: (pair[1].is_spared, pair[0]))
        if each.method != "reused"
    ]
    caption = f"After the merge, of {count(len(models), 'relation')} a build would {shares}"
    caption += f", and run {rerun:,} of {count(len(tests), 'test')}."
    return [Block(caption, ["model", "it would", "because"], rows)] if models else []
