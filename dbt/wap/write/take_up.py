"""`dbt build` starts from main, but takes over the sound work on the staging branch that it reads."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from dbt.wap.core.digest import digest
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Command
from dbt.wap.core.graph import reachable
from dbt.wap.core.names import STAGING, split_name
from dbt.wap.core.project import Project
from dbt.wap.core.words import some
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.gate.outcome import Outcome
from dbt.wap.gate.ties import Ties
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import catch_up_record
from dbt.wap.lake.versions import differs
from dbt.wap.lake.workspace import Workspace, take


def take_up(lake: Lake, branch: Branch, project: Project, command: Command, notify: Notify) -> None:
    with suppress(WapError):  # Another branch's damage must not stop a build. Its last lines tell of it.
        if (staging := lake.branches.find(STAGING)) and (names := _staged(lake, staging, _inputs(project, command))):
            _take(lake, staging, branch, project, command, names, notify)


def require_no_lost_delete(lake: Lake, project: Project, command: Command) -> None:
    """A macro that empties a landing table after each build waits for tests. Main then keeps rows that were loaded."""
    loaders = (each for each in project.builders.values() if each.accumulates and each.id in command.selection)
    sources = project.reads(parent for each in loaders for parent in each.parents) - project.builders.keys()
    emptied: list[str] = []
    with suppress(WapError):
        if sources and (staging := lake.branches.find(STAGING)) and staging.entry.publish == "auto":
            overtaken = _changed(lake, staging, sources) - _staged(lake, staging, sources)
            emptied = [name for name in sorted(overtaken) if _was_emptied_by_a_macro(lake, staging, name)]
    if emptied and staging:
        raise WapError(
            f"A `dbt run-operation` deleted rows of {some(emptied)} on branch {staging.name}, and that was never "
            "published. Main has changed since, so this build could load those rows a second time. It built nothing.\n"
            f"Delete on main the rows that were loaded already, if any, and run: dbt-wap branch drop {staging.name}"
            f"{lake.settings.flags}\nFrom then on, run `dbt test` after the macro, or call it from a post-hook."
        )


def _was_emptied_by_a_macro(lake: Lake, branch: Branch, name: str) -> bool:
    write = branch.ledger.last_writes([name]).get(name)
    step = write and branch.ledger.steps()[write.step]
    pointers = branch.pointers.get([name]).get(name), branch.pointers.base.get([name]).get(name)
    if not (step and step.kind == "macro" and step.is_done and pointers[0] and pointers[1]):
        return False
    now, before = (lake.storage.metadata(each.location) for each in pointers if each)
    operation = now.snapshot.get("summary", {}).get("operation")
    has_shrunk = operation == "delete" or (now.total("records") or 0) < (before.total("records") or 0)
    return has_shrunk and bool(before.total("records"))


def left_elsewhere(lake: Lake, branch: Branch, project: Project, command: Command) -> Iterator[str]:
    """For a build's last lines: what it read in main's version, though a newer one is staged on another branch."""
    builds = (each for each in lake.register.surely_own() if each.kind == "build" and each.id != branch.entry.id)
    if not (others := list(filter(None, [lake.branches.find(STAGING), *map(lake.branches.at, builds)]))):
        return
    steps, writes = branch.ledger.steps(), branch.ledger.writes()
    read = _inputs(project, command) - {each.relation for each in writes}
    read |= {name for write in writes for name, version in write.reads if not version.is_new}
    built = project.written_by(command.selection)
    taken = {each.relation for each in writes if steps[each.step].taken}
    for other in others:
        try:
            names = _staged(lake, other, (read | built if other.entry.kind == "staging" else read - built) - taken)
            if other.entry.kind == "staging":
                names |= _changed(lake, other, read - built - taken)
            ours, theirs = branch.pointers.get(names), other.pointers.get(names)
            names = {name for name in names if ours.get(name) != theirs.get(name)}  # The others were promoted.
        except WapError:
            yield f"Branch {other.name} cannot be read, so nothing that is staged there was used."
            continue
        if names:
            yield (
                f"Started from main's {some(sorted(names))}, and not from what is staged on {other.name}. "
                f"See that: dbt-wap status {other.name}{lake.settings.flags}"
            )


def _inputs(project: Project, command: Command) -> set[str]:
    """What it reads and does not build."""
    nodes = (project.nodes[each] for each in command.selection & project.nodes.keys())
    built = project.relations(each.id for each in nodes if each.kind != "source")
    return project.reads(project.parents_of(command.selection)) - built


def _changed(lake: Lake, branch: Branch, names: Collection[str]) -> set[str]:
    now, base = lake.branches.recover(branch).pointers.get(names), branch.pointers.base.get(names)
    return {name for name in names if now.get(name) != base.get(name)}


def _staged(lake: Lake, branch: Branch, names: Collection[str]) -> set[str]:
    """Without those whose rows or columns main has changed since."""
    staged = _changed(lake, branch, names)
    base, main = branch.pointers.base.get(staged), lake.catalog.main.get(staged)
    return {name for name in staged if not differs(lake.storage, base.get(name), main.get(name))}


def _take(
    lake: Lake, staging: Branch, branch: Branch, project: Project, command: Command, wanted: set[str], notify: Notify
) -> None:
    """Whole steps, with all the staged work that they read."""
    if staging.entry.publish != "auto" or lake.branches.is_in_use(staging):
        return
    changes, record = catch_up_record(Workspace(lake, staging), project)
    verdict, ties = decide(record, project, Ask()), Ties(record, project)

    def needs(name: str) -> set[str]:
        steps = {each.step for each in record.standing.get(name, ())}
        steps |= {each for step in steps for each in ties.followers(step)}
        reads = {read for step in steps for _, reads in ties.flows[step] for read, _ in reads}
        return {
            each for each in (*ties.relations(steps), *reads, *record.behind.get(name, ())) if each in record.staged
        }

    def would_lose_rows(group: set[str]) -> bool:
        """A step that used up its input would run again on nothing, or be parted from what was built of its rows.

        What a command's hooks did to an input is left too, as this build runs them again.
        """
        steps = (record.steps[each] for each in ties.used_up if not group.isdisjoint(ties.relations([each])))
        writers = (record.steps[each.step] for name in group & wanted for each in record.standing.get(name, ()))
        return any(each.kind == "hooks" for each in writers) or any(
            step.kind == "hooks"
            or step.name in command.selection
            or not ties.relations(ties.readers(step.number)) <= group
            for step in steps
        )

    faulty = {*verdict.blocked, *lake.catalog.main.conflicts(changes)}
    # Only the staging branch knows what a replaced version has to be compared with.
    owing = (each for each in verdict.required if each.test.compares and each.reader and not each.is_met)
    faulty |= {name for it in owing if not it.versions.items() <= record.present.items() for name in it.holds}
    # A hook may have used up the input of a model that is still to be built.
    undone = (each.number for each in record.steps.values() if not each.is_done and each.relation in faulty)
    faulty |= ties.relations({each for step in undone for each in ties.followers(step)})
    groups = [] if verdict.unfinished else [reachable([name], needs) for name in wanted]
    names = {name for group in groups if group.isdisjoint(faulty) and not would_lose_rows(group) for name in group}
    if not names:
        return
    take(lake, branch, names)
    homes = {split_name(name)[0] for name in names} - branch.pointers.read().schemas.keys()
    branch.pointers.apply(changes.only(names, homes))
    writes = [
        each for each in record.writes if each.relation in names and each in record.standing.get(each.relation, ())
    ]
    numbers = list(dict.fromkeys(each.step for each in writes))
    copies = branch.ledger.add_steps(
        replace(record.steps[each], command=command.number, taken=True) for each in numbers
    )
    renumbered = {old: new.number for old, new in zip(numbers, copies, strict=True)}
    branch.ledger.add_writes(replace(each, step=renumbered[each.step], out_of_reach=frozenset()) for each in writes)
    read = {name for each in writes for name, _ in each.reads}
    branch.ledger.add_marks(replace(record.reused[name], command=0) for name in sorted(read & record.reused.keys()))
    lake.receipts.add(branch.entry.id, filter(None, map(lake.receipts.of(staging.entry.id).get, names)))
    for result in record.results:  # A waiver has to come along, and a test that has run there is required here.
        if not names.isdisjoint(result.reads) or not read.isdisjoint(result.reads):
            branch.ledger.add_result(replace(result, command=command.number - 1))
    notify(f"Taking up what is staged on {staging.name}, as this build reads it: {some(sorted(names))}")


def hand_back_failures(lake: Lake, outcome: Outcome) -> None:
    """Tells the staging branch that the work which a build took up was rejected. Call it under the lock."""
    staging = lake.branches.find(STAGING) if any(each.taken for each in outcome.record.steps.values()) else None
    if staging is not None and not lake.branches.is_in_use(staging):
        known = {(each.test.id, digest(each.reads)) for each in staging.ledger.results(passes=False)}
        for failure in outcome.verdict.results.failures:
            if (failure.test.id, digest(failure.reads)) not in known:
                staging.ledger.add_result(failure)
