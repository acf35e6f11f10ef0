"""Takes steps back, and moves a branch on to main's newer versions. Each says what it did."""

from dbt.wap.core.errors import Notify
from dbt.wap.core.evidence import Command, Mark, Write
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.words import some
from dbt.wap.gate.record import BY_HAND, Record
from dbt.wap.gate.restart import Restart, pinned
from dbt.wap.lake.at_versions import pointer_at
from dbt.wap.lake.branch import Branch, version_of
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.versions import differs, is_readable


def roll_back(lake: Lake, branch: Branch, record: Record, plan: Restart, notify: Notify) -> list[str]:
    """Returns what the command's last lines have to repeat."""
    after = record.without(plan.discarded).standing
    undone = {name: writes[len(after.get(name, ())) :] for name, writes in sorted(record.standing.items())}
    undone = {name: writes for name, writes in undone.items() if writes}
    now, base = branch.pointers.get(undone), branch.pointers.base.get(undone)
    targets = {
        name: pointer_at(lake, name, after[name][-1].version.location) if name in after else base.get(name)
        for name in undone
    }
    branch.pointers.apply(Changes({name: Change(now.get(name), target) for name, target in targets.items()}))
    branch.ledger.update_steps(plan.discarded, status="discarded")
    if restarted := (undone.keys() - after.keys()) & {*record.conflicts}:
        branch.restart(lake.catalog, restarted)
    if not undone:
        return []

    lines, causes = [], sorted(plan.blocked.keys() & undone.keys()) or sorted(plan.blocked)
    along = f"it goes back with {some(causes)}" if causes else "a hook has changed what it was built from"
    for name, writes in undone.items():
        on_main = "main's version" if name in base else "nothing, as main lacks it"
        back_to = f"what {_author(record, after[name][-1])} left" if name in after else on_main
        why = plan.blocked[name].words(name) if name in plan.blocked else along
        authors = ", ".join(dict.fromkeys(_author(record, each) for each in writes))
        lines.append(f"\n  {name} ({why}): back to {back_to}, which discards the work of {authors}")
    notify(f"Rolling back staged work that cannot be published:{''.join(lines)}")
    notes = [f"Rolled back first, as said above: {some(list(undone))}."]
    taken_back = [(name, record.steps[each.step]) for name, writes in undone.items() for each in writes]
    for kind, who in (("macro", "`dbt run-operation`"), ("outside", "`dbt-wap sql` or another program")):
        if names := sorted({name for name, step in taken_back if step.kind == kind}):
            notes.append(
                f"That took back what {who} did to {some(names)}. If it is needed, do it again before the tests."
            )
    edited = {
        name
        for writes in undone.values()
        for write in writes
        for name, _ in write.reads
        for each in after.get(name, ())
        if record.steps[each.step].name == BY_HAND and record.is_later(each, write)
    }
    if edited:
        notes.append(
            f"What you changed in {some(sorted(edited))} with `dbt-wap sql` stays. Rows that you deleted there "
            f"are not rebuilt. To go back: dbt-wap branch checkpoints {branch.name}{lake.settings.flags}"
        )
    return notes


def _author(record: Record, write: Write) -> str:
    step = record.steps[write.step]
    if step.kind == "outside":
        return step.name
    return f"run r{step.command}" + (
        f" ({step.relation}'s hooks)" if step.relation not in (None, write.relation) else ""
    )


def move_on(
    lake: Lake, branch: Branch, record: Record, project: Project, command: Command, notify: Notify, *, is_retry: bool
) -> list[str]:
    """Takes main's present version of all that the run need not keep reading as it did. Returns what to say."""
    storage, pins, kept = lake.storage, pinned(record, project, command, is_retry=is_retry), []

    is_branched = lake.settings.is_branched
    comparing = (each for each in project.tests.values() if each.compares and each.blocking and record.staged)
    compared = project.reads(parent for each in comparing for parent in each.parents)

    def keep(name: str, change: Change[Pointer]) -> bool:
        if (
            name in pins
            and is_branched(name)
            and change.before
            and is_readable(storage, change.before.location)
            and differs(storage, change.before, change.after)
        ):
            kept.append(name)
        elif name in compared and is_branched(name):  # Noted first, so that a crash cannot lose it.
            last = max((each.number for each in record.commands), default=0)
            branch.ledger.add_marks([Mark(name, "earlier", last, version_of(change.before))])
        return name in kept[-1:]

    taken = branch.refresh(lake.catalog, keep).relations
    read = {name for _, reads in record.ancestry for name, _ in reads}
    read |= {name for each in record.reused_in_this_run if record.staged or command.writes for name in each.inputs}
    read |= {name for result in record.results if record.staged and result.status != "fail" for name in result.reads}
    moved = [
        name
        for name, each in taken.items()
        if name in read and is_branched(name) and differs(storage, each.before, each.after)
    ]
    kept = sorted(project.reads(project.parents_of(command.selection)).intersection(kept))
    notes = []
    if moved:
        notify(f"Moving on to main's newer {some(moved)}")  # The command may not live to print its last lines.
        notes.append(f"Moved on to main's newer {some(moved)}. Tests of the older version do not count for it.")
    if kept:
        notes.append(
            f"Kept reading {some(kept)} as this run first did. Main has a newer version, which a new run reads."
        )
    return notes
