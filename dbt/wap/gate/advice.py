"""What to type next."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from dbt.wap.core.evidence import ABSENT, Command
from dbt.wap.core.graph import reachable
from dbt.wap.core.names import STAGING
from dbt.wap.core.settings import Settings
from dbt.wap.core.words import MOST_NAMES, some
from dbt.wap.gate.blocked import blocked
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.record import rolled_back
from dbt.wap.gate.restart import plan_restart
from dbt.wap.gate.results import Results
from dbt.wap.gate.ties import Ties

_TRIES = 3


def next_steps(outcome: Outcome, settings: Settings) -> list[tuple[str, str]]:
    """Labelled commands that lead from here to a publish.

    The shortest way is a forecast, as nobody knows what a model will read. So if the same command keeps being
    refused, the way that depends on nothing in the record comes first: to start again from main.
    """
    steps, tries = _shortest_way(outcome, settings), _refusals(outcome)
    if tries < _TRIES:
        return steps
    why = f"refused {tries} times: if the data and the project were right this time"
    if outcome.branch.kind == "build":
        afresh = "Fix", f"dbt build{settings.flags}   ({why}, start again from main)"
    else:
        afresh = "Give up", f"dbt-wap branch drop {outcome.branch.name}{settings.flags}   ({why}, build afresh)"
    looks = [each for each in steps if each[0] == "Look"]
    return [*looks, afresh, *(each for each in steps if each[0] not in ("Look", afresh[0]))]


def _refusals(outcome: Outcome) -> int:
    """How many times in a row the last command has left the gate shut. To wait for other tests is no refusal."""
    last, verdict = outcome.record.last_command, outcome.verdict
    shut = {"rejected", "conflict"}
    if last and any(test.id in last.selection for test in verdict.awaited):
        shut.add("awaiting")
    is_sound = replace(verdict, command_failed=False).is_open and not outcome.conflicts
    if is_sound or outcome.state not in shut:
        return 0
    return 1 + len(list(takewhile(shut.__contains__, reversed(outcome.earlier_endings))))


def _shortest_way(outcome: Outcome, settings: Settings) -> list[tuple[str, str]]:
    verdict, branch, flags = outcome.verdict, outcome.branch, settings.flags
    usual = branch.name == settings.staging_branch and not settings.branch
    on_branch = "" if usual else f"DBT_WAP_BRANCH={branch.name} "
    if verdict.is_open and not outcome.conflicts:
        return [("Publish", f"dbt-wap publish {branch.name}{flags}")] if outcome.changes or outcome.held_calls else []
    if not verdict.rejects and not outcome.conflicts:
        if verdict.running:
            return [("Then", f"dbt-wap status {branch.name}{flags}")]
        return [("Test", f"{on_branch}dbt test{_select(it.name for it in verdict.awaited)}{flags}{_unbuilt(outcome)}")]

    causes = {fault.cause for fault in verdict.blocked.values()}
    steps = [
        ("Look", f"dbt-wap failures {each.test.name} --branch {branch.name}{flags}") for each in verdict.failed[:1]
    ]
    if "repaired" in causes and not verdict.command_failed:  # To rebuild would roll the repair back.
        return [("Test", f"{on_branch}dbt test{flags}   (what was rejected has changed since)")]
    is_sound = bool(outcome.changes) and replace(verdict, command_failed=False).is_open
    is_sound &= not (outcome.set_aside or outcome.conflicts)
    if (verdict.command_failed or (branch.kind == "build" and causes)) and _would_retry_do(outcome):
        steps.append(("Retry", f"dbt retry{flags}{'   (once the model or Spark is fixed)' * verdict.command_failed}"))
        if not causes and not (is_sound and branch.kind != "build"):
            return steps
    if is_sound:
        steps.append(("Publish", f"dbt-wap publish {branch.name}{flags}   (what is staged does not need what failed)"))
    elif branch.kind != "build":
        steps += _on_a_standing_branch(outcome, on_branch, flags)
    elif verdict.broken_views:
        views = (outcome.project.builders[name].selector for name in verdict.broken_views)
        steps.append(("Fix", f"{on_branch}dbt build{_select(views)}{flags}"))
    else:
        first = "fix the data or the model first: " * verdict.rejects
        steps.append(("Fix", f"dbt build{flags}   ({first}{_start_of_a_build(outcome)})"))
        if _has_edited_test(outcome):
            steps.append(("Test", f"{on_branch}dbt test{flags}   (if the test was wrong: it has been edited since)"))
    if verdict.command_failed and verdict.failed:
        steps.append(("Retry", f"dbt retry{flags}   (if the test was wrong: it rebuilds nothing that was built)"))
    return steps


def _start_of_a_build(outcome: Outcome) -> str:
    """Only the user knows how they wrote their selection."""
    record, project = outcome.record, outcome.project
    builds = [each for each in record.commands if each.name == "build"]
    left_out = builds and project.builders.keys() - project.written_by(builds[0].selection)
    words = "it starts again from main" + ", so select the same nodes" * bool(left_out)
    taken = {project.nodes[it.name].selector for it in record.steps.values() if it.taken and it.name in project.nodes}
    if taken:
        words += f". Select {some(sorted(taken))} too if the fault is there, or the staged version is used again"
    return words


def _has_edited_test(outcome: Outcome) -> bool:
    """dbt cannot retry one whose arguments changed."""
    tests = outcome.project.tests
    gone = [each for each in outcome.verdict.failed if each.test.id not in tests]
    return any(failure.is_answered_by(test) for failure in gone for test in tests.values())


def _unbuilt(outcome: Outcome) -> str:
    project, present = outcome.project, outcome.record.present
    read = project.reads(parent for test in outcome.verdict.awaited for parent in test.parents) & present.keys()
    names = sorted(
        project.builders[it].selector for it in read & project.builders.keys() if present[it].location == ABSENT
    )
    return f"   (first build {some(names)})" if names else ""


def _would_retry_do(outcome: Outcome) -> bool:
    """A retry builds only what the last command left undone, and not what a rollback takes along with that."""
    record, project, verdict, last = outcome.record, outcome.project, outcome.verdict, outcome.record.last_command
    pending = {name for name, fault in verdict.blocked.items() if fault.cause == "pending"}
    if outcome.conflicts or outcome.set_aside or verdict.failed or verdict.unfinished or not outcome.can_retry:
        return False
    if not verdict.blocked.keys() <= pending & project.relations(last.selection if last else ()):
        return False
    undone = frozenset(project.builders[name].id for name in pending & project.builders.keys())
    plan = plan_restart(record, project, Command(0, "build", "live", undone), is_retry=True)
    return all(record.steps[each].kind != "node" or record.steps[each].name in undone for each in plan.discarded)


def _on_a_standing_branch(outcome: Outcome, on_branch: str, flags: str) -> Iterator[tuple[str, str]]:
    record, project, verdict, name = outcome.record, outcome.project, outcome.verdict, outcome.branch.name
    was_waived = [each for each in verdict.failed if any(other.waiver for other in verdict.results.of(each.test))]
    removed = [each for each in verdict.failed if each.test.id not in project.tests]
    # The wrong rows may have come from further up, where no test looks.
    upstream = [project.builders[each] for each in sorted(_upstream(outcome))]
    keepers = [str(each.relation) for each in upstream if each.accumulates]
    undone = [record.steps[each].command for each in rolled_back(record.steps)]
    unwaived = (takewhile(lambda each: not each.waiver, verdict.results.of(it.test)) for it in verdict.failed)
    has_recurred = bool(undone) and any(sum(each.status == "fail" for each in since) > 1 for since in unwaived)
    refreshed = {each.id for each in upstream if not each.accumulates} | _compared(outcome)
    tries = {command for command in undone for failure in removed if command > failure.command}
    is_futile = ((keepers or was_waived) and has_recurred) or len(tries) > 1
    if not is_futile and (rebuild := _rebuild(outcome, refreshed, on_branch, flags)):
        yield "Fix", rebuild
    doubts = {
        "a waiver covers one version": was_waived,
        "removing a test does not clear its failure": removed,
        "a run may have updated only some of what it compares": [each for each in verdict.failed if each.asked],
    }
    for why, failure in [(why, each) for why, failures in doubts.items() for each in failures][:1]:
        yield (
            "Waive",
            f'dbt-wap waive {failure.test.name} --reason "..." --branch {name}{flags}   (if it is wrong: {why})',
        )
    why = f"   (if the wrong rows are in {some(keepers)}, which a rebuild may only add to)" if keepers else ""
    if loaded := sorted(
        name
        for name, fault in verdict.blocked.items()
        if fault[:2] == ("rejected", name) and name not in project.builders
    ):
        why += f"   (or repair {some(loaded)} on the branch, as with `dbt-wap sql`, and test again)"
    yield "Give up", f"dbt-wap branch drop {name}{flags}{why}"


def _upstream(outcome: Outcome) -> set[str]:
    """The sound, staged tables from which what was rejected or did not build is made."""
    record, project, faults = outcome.record, outcome.project, outcome.verdict.blocked
    flows = Ties(record, project).flows

    def inputs(name: str) -> set[str]:
        declared = project.reads(project.builders[name].parents) if name in project.builders else set()
        steps = {write.step for write in record.standing.get(name, ())}
        read = (each for step in steps for write, reads in flows[step] if write.relation == name for each, _ in reads)
        return {each for each in (*declared, *read) if each in record.staged}

    def stays(name: str) -> bool:
        """If another node's hook brought the fault, a rollback may take only that."""
        writers = [record.steps[each.step].relation for each in record.standing.get(name, ())]
        return name not in faults or (faults[name].origin != name and name in writers and writers[-1] != name)

    starts = (name for name, fault in faults.items() if fault.cause in ("rejected", "pending"))
    found = filter(stays, reachable(starts, inputs) & project.builders.keys())
    return {name for name in found if project.builders[name].kind == "table"}


def _compared(outcome: Outcome) -> set[str]:
    """Either side of a failed comparison may be behind, as is a parent table that lacks a new key."""
    nodes = outcome.project.nodes
    sides = (it for each in outcome.verdict.failed if each.test.compares for it in each.test.parents)
    above = reachable(sides, lambda each: nodes[each].parents if each in nodes else ())
    return {each for each in above & nodes.keys() if nodes[each].kind == "table" and nodes[each].relation}


def _rebuild(outcome: Outcome, also: set[str], on_branch: str, flags: str) -> str | None:
    """The commands that do again every step that would be rolled back. None if some relation would stay blocked."""
    record, project, verdict = outcome.record, outcome.project, outcome.verdict
    names = {*outcome.conflicts, *verdict.blocked, *verdict.broken_views, *outcome.set_aside}
    writers = [record.steps[each.step] for name in names for each in record.standing.get(name, ())]
    chosen = also | {project.builders[name].id for name in names & project.builders.keys()}
    chosen |= {step.name for step in writers if step.name in project.nodes}
    record = replace(record, conflicts=outcome.conflicts)
    while True:  # A rollback can take other nodes' steps along.
        plan = plan_restart(record, project, Command(0, "build", "live", frozenset(chosen)), is_retry=False)
        after = record.without(plan.discarded)
        left = blocked(after, project, Results(after, project, {})).keys()
        if not (more := {project.builders[name].id for name in left & project.builders.keys()} - chosen):
            break
        chosen |= more
    half_done = Ties(after, project).relations(
        step.number for step in after.steps.values() if step.kind == "macro" and not step.is_done
    )
    if left - project.builders.keys() - half_done or {*outcome.conflicts} & {*after.staged} - project.stores:
        return None

    nodes = [project.nodes[each] for each in chosen]
    verbs = {node.verb for node in nodes}
    again = {command.name for command in verdict.unfinished} - verbs - {"test"}
    if plan.discarded and not nodes and not again:
        hooked = {record.steps[each].command for each in plan.discarded if record.steps[each].kind == "hooks"}
        firing = sorted(each.verb for each in project.builders.values())[:1]  # With nothing to build, no hook runs.
        again = {each.name for each in record.commands if each.number in hooked and each.writes} or {*firing}
    kinds = {record.steps[each].kind for each in plan.discarded}
    lost = ["a `dbt run-operation`"] * ("macro" in kinds and "run-operation" not in again)
    lost += ["a write by hand or by another program"] * ("outside" in kinds)
    caution = f"   (this rolls back {' and '.join(lost)}: repeat that before the tests)" * bool(lost)
    commands = [f"{on_branch}dbt {name}{' MACRO' * (name == 'run-operation')}{flags}" for name in sorted(again)]
    # A source without versions counts as fixed only once its test has passed.
    first = [each.test for each in verdict.failed if any(read.is_unversioned for read in each.reads.values())]
    # dbt does not know that what reads a seed through `source()` has to wait for it.
    sources = project.relations(each.id for each in project.nodes.values() if each.kind == "source")
    if len(verbs) > 1 and (seeds := [each for each in nodes if each.verb == "seed" and each.relation in sources]):
        commands.append(f"{on_branch}dbt seed{_select(each.selector for each in seeds)}{flags}")
        nodes = [each for each in nodes if each not in seeds]
        verbs = {node.verb for node in nodes}
    if len(verbs) > 1 or (nodes and first):  # One command, as only dbt knows their order.
        tests = (test.name for test in (*first, *verdict.awaited) if test.id in project.tests)
        selectors = [*(node.selector for node in nodes), *tests]
        on_branch = on_branch or f"DBT_WAP_BRANCH={STAGING} "
        return " && ".join([*commands, f"{on_branch}dbt build{_select(selectors)}{flags}"]) + caution
    commands += [f"{on_branch}dbt {verb}{_select(node.selector for node in nodes)}{flags}" for verb in verbs]
    return " && ".join([*commands, f"{on_branch}dbt test{flags}"]) + caution


def _select(names: Iterable[str]) -> str:
    listed = sorted(set(names))
    return f" --select {' '.join(listed)}" if 0 < len(listed) <= MOST_NAMES else ""
