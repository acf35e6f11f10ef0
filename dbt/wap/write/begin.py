"""How a command gets its branch, and makes it fit to work on."""

from dataclasses import dataclass, replace

from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Command, Mark
from dbt.wap.core.project import Project, quarantine_id
from dbt.wap.gate.restart import plan_restart
from dbt.wap.lake import checkpoints
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import record_of
from dbt.wap.lake.workspace import take


@dataclass(frozen=True)
class Request:
    """A command that writes or tests, and asks the gate when it ends."""

    name: str
    selection: frozenset[str]
    signature: str
    origin: Origin
    retries: str | None = None  # The invocation that it retries.
    partial: bool = False  # `--empty` or `--sample`.
    has_vars: bool = False
    attended: bool = False  # Someone at a terminal reads what it says.


def open_for_reading(lake: Lake) -> Branch:
    """The named or staging branch, as `show` and `compile` read it. If it holds nothing, it shows main."""
    with lake.lock():
        branch = _standing_branch(lake)
        lake.branches.recover(branch)
        if not branch.changes().relations and not branch.ledger.live_commands():
            branch.refresh(lake.catalog)
    return branch


def choose_branch(lake: Lake, request: Request, notify: Notify) -> Branch:
    settings = lake.settings
    if request.retries is not None and (retried := _retried_branch(lake, request.retries)):
        return retried
    if request.name != "build" or settings.branch:
        return _standing_branch(lake)
    staging = lake.branches.find(settings.staging_branch)
    if staging is not None:
        lake.branches.recover(staging)
        if staged := staging.changes().relations:
            notify(
                f"`dbt build` starts from main, and leaves aside the {len(staged)} relation(s) staged on "
                f"{staging.name}. See them: dbt-wap status staging{settings.flags}"
            )
    return lake.branches.open(lake.branches.unused_name("build"), "build", settings.publish or "auto")


def _standing_branch(lake: Lake) -> Branch:
    settings = lake.settings
    name = lake.branches.stored_name(settings.branch or settings.staging_branch)
    if branch := lake.branches.find(name):
        return branch
    if name == settings.staging_branch:
        return lake.branches.open(name, "staging", settings.publish or "auto")
    return lake.branches.open(name, "named", settings.publish or "manual")


def _retried_branch(lake: Lake, invocation_id: str) -> Branch | None:
    entry = lake.register.of_invocation(invocation_id)
    if entry is None or entry.status == "dropped":
        fate = f"ran on branch {entry.name}, which was dropped" if entry else "left no record on this target"
        raise WapError(
            f"The command to retry {fate}, so a retry would publish only a part of its work. "
            "Run that command again instead."
        )
    wanted = lake.settings.branch
    if wanted and lake.branches.stored_name(wanted) != entry.name:
        raise WapError(f"The command to retry ran on branch {entry.name}, not {wanted}. Name that branch, or none.")
    if entry.status != "open":
        return None
    branch = lake.branches.at(entry)
    earlier = branch.ledger.command_of(invocation_id)
    if earlier is not None and earlier.writes and branch.ledger.was_reset_away(invocation_id):
        raise WapError(
            f"Branch {entry.name} has been reset to before the command to retry, so a retry would publish "
            "only a part of its work. Run that command again instead."
        )
    return branch


def enrol(
    lake: Lake, branch: Branch, current: Project, request: Request, notify: Notify
) -> tuple[Branch, Command, Project]:
    """Restarts, refreshes and records the command as live. The branch differs if the old one was set aside."""
    chosen = branch.entry.id
    quarantines = {quarantine_id(each) for each in request.selection} & current.nodes.keys()
    request = replace(request, selection=request.selection | quarantines)
    command = _describe(lake, branch, request)
    lake.branches.recover(branch)
    project = lake.projects.adopt(branch.entry, current)
    alone = not branch.ledger.live_commands()
    if alone and command.writes:
        checkpoints.catch_up(lake, branch)
    if request.retries is None:
        if alone and branch.entry.kind == "staging" and not branch.changes().relations:
            branch = _reopen(lake, branch)
        elif command.writes:
            branch = _restart(lake, branch, project, command, notify, may_set_aside=alone and not request.attended)
            if branch.entry.id != chosen:
                project = lake.projects.adopt(branch.entry, current)
    # A test rewrites the table of its failing rows whole, so an older one must not cause a conflict.
    tests = [project.tests[each] for each in request.selection & project.tests.keys()]
    if stores := {test.stores for test in tests if test.stores} & branch.pointers.base.read().relations.keys():
        branch.restart(lake.catalog, stores)
    if alone and (command.writes or not branch.changes().relations):
        branch.refresh(lake.catalog)
    take(lake, branch, project.all_relations)
    if command.writes and branch.checkpoints.head() is None:
        checkpoints.catch_up(lake, branch)

    number = branch.ledger.add_command(command, request.origin)
    lake.register.update(branch.entry.id, used_ms=now_ms())
    lake.leases.take(branch.lease(number))
    selected = sorted(project.relations(request.selection) & project.builders.keys()) if command.writes else []
    branch.ledger.add_marks(Mark(relation, "pending", number) for relation in selected)
    if request.partial:
        branch.ledger.add_marks(Mark(relation, "partial", number) for relation in selected)
    return branch, replace(command, number=number), project


def _describe(lake: Lake, branch: Branch, request: Request) -> Command:
    earlier = branch.ledger.command_of(request.retries) if request.retries else None
    is_macro = request.name == "run-operation"
    return Command(
        number=0,
        name=request.name,
        status="live",
        selection=request.selection | (earlier.selection if earlier else frozenset()),
        signature=earlier.signature if earlier and is_macro else request.signature,
        narrows=request.name == "build" and lake.settings.require_tests == "selected",
        ran=is_macro or bool(request.selection),
    )


def _reopen(lake: Lake, staging: Branch) -> Branch:
    """With nothing staged, the staging branch is as good as new, and what failed on it holds nothing back."""
    if any(command.status != "succeeded" for command in staging.ledger.commands()):
        staging.restart(lake.catalog, (), staging.changes().schemas.keys())
        staging.ledger.clear_held_calls()
    staging.ledger.settle()
    lake.register.update(staging.entry.id, publish=lake.settings.publish or "auto")
    return lake.branches.at(lake.branches.current_entry(staging))


def _restart(
    lake: Lake, branch: Branch, project: Project, command: Command, notify: Notify, *, may_set_aside: bool
) -> Branch:
    record = record_of(lake.storage, branch, branch.changes())
    plan = plan_restart(record, project, command)
    branch.ledger.clear_marks({mark.relation for mark in record.marks}, ["aside_reported"])
    if plan.obstacle and may_set_aside and branch.publishes_itself(lake.settings) and branch.entry.kind == "staging":
        return _set_aside(lake, branch, plan.obstacle, notify)
    branch.ledger.add_marks(
        Mark(relation, "stale" if spoil.cause == "stale" else "untested", 0, spoil.detail)
        for relation, spoil in plan.marks.items()
    )
    if plan.relations:
        branch.restart(lake.catalog, plan.relations)
    if restarted := sorted(plan.relations & record.staged.keys()):
        notify(f"Starting again from main's version, as the staged one is spoiled: {', '.join(restarted)}")
    return branch


def _set_aside(lake: Lake, staging: Branch, obstacle: str, notify: Notify) -> Branch:
    name = lake.branches.unused_name("aside")
    lake.register.update(staging.entry.id, name=name, kind="aside")
    fresh = lake.branches.open(staging.name, "staging", "auto")
    fresh.ledger.add_marks(Mark(relation, "aside", 0, name) for relation in staging.changes().relations)
    fresh.ledger.add_marks(mark for mark in staging.ledger.marks() if mark.kind == "aside")
    notify(
        f"The staged work cannot be published ({obstacle}), so it was set aside as branch {name}, and this "
        f"command starts from main. See it: dbt-wap status {name}{lake.settings.flags}"
    )
    return fresh
