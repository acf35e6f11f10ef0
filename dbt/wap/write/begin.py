"""How a command gets its branch, and makes it fit to work on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import Command, Mark, Step
from dbt.wap.core.pointers import Changes
from dbt.wap.core.project import Project
from dbt.wap.core.words import some
from dbt.wap.gate.record import Record, rolled_back
from dbt.wap.gate.restart import Restart, plan_restart
from dbt.wap.lake import checkpoints
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import adopt, catch_up_record, record_of
from dbt.wap.lake.workspace import Workspace, take_project
from dbt.wap.write.rollback import move_on, roll_back
from dbt.wap.write.take_up import require_no_lost_delete, take_up


@dataclass(frozen=True)
class Request:
    """A command that writes or tests, and asks the gate when it ends."""

    name: str
    selection: frozenset[str]
    signature: str
    origin: Origin
    retries: str | None = None  # The invocation that it retries.
    half_built: frozenset[str] = frozenset()  # The nodes of which that retry runs only the part that failed.
    follows: str | None = None  # The invocation by whose results it selects.
    partial: bool = False  # `--empty` or `--sample`.
    flags: Sequence[str] = ()  # The names of those that shape what it builds, such as `--vars`.
    attended: bool = False  # Someone at a terminal reads what it says.


def open_for_reading(lake: Lake) -> Branch:
    """The named or staging branch, as `show` and `compile` read it. If it holds nothing, it shows main."""
    with lake.lock():
        branch = _standing_branch(lake)
        lake.branches.recover(branch)
        if not branch.changes().relations and not branch.ledger.live_commands():
            branch.refresh(lake.catalog)
    return branch


def choose_branch(lake: Lake, request: Request) -> Branch:
    settings = lake.settings
    if request.retries is not None and (retried := _retried_branch(lake, request.retries)):
        return retried
    if request.name != "build" or settings.branch:
        return _standing_branch(lake)
    followed = lake.register.of_invocation(request.follows) if request.follows else None
    if followed is not None and followed.kind == "build" and followed in lake.register.surely_own():
        return lake.branches.at(followed)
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


@dataclass(frozen=True)
class Begun:
    branch: Branch  # Not the chosen one, if that was set aside.
    project: Project
    command: Command
    steps: Sequence[Step]  # One for each node that it is to build.
    notes: Sequence[str]  # For its last lines.
    lacking: Mapping[str, Collection[str]] = field(default_factory=dict)  # As in `Restart`.


def begin(
    workspace: Workspace, current: Project, request: Request, conflicts: Callable[[], Collection[str]], notify: Notify
) -> Begun:
    """Rolls back what the command must not build upon, takes main's news, and records the command as live."""
    lake, branch = workspace.lake, workspace.branch
    assert branch is not None
    command, is_retry = _describe(lake, branch, request), request.retries is not None
    project = adopt(lake, branch, current, command.selection)
    killed = _passed_over(lake, branch) if is_retry else []
    if branch.entry.kind == "build" and not branch.ledger.commands():  # It has only just been opened.
        _require_other_halves(project, request, [])
        require_no_lost_delete(lake, project, command)
        branch.checkpoints.add(None, "as main", Changes(), branch.ledger.picture())
        take_project(lake, branch, project, command.selection)
        command = _register(lake, branch, command, request)
        take_up(lake, branch, project, command, notify)
        return Begun(branch, project, command, _plan_steps(branch, [], project, command, request), killed)

    alone, is_staging = not branch.ledger.live_commands(), branch.entry.kind == "staging"
    if alone and command.writes:
        checkpoints.catch_up(lake, branch)
    if alone and is_staging and not is_retry and branch.changes().relations.keys() <= project.stores:
        _remember_the_unfed(workspace, branch, project)
        branch = _reopen(lake, branch)
    changes, record = catch_up_record(workspace, project) if alone else record_of(workspace, project)
    record = replace(record, conflicts=conflicts() if changes and command.writes else ())
    plan = plan_restart(record, project, command, is_retry=is_retry, half_built=request.half_built)
    resumed = [record.steps[each] for each in sorted(plan.resumed)]
    _require_other_halves(project, request, resumed)
    if command.writes and not is_retry:
        branch.ledger.clear_marks({mark.relation for mark in branch.ledger.marks("aside_reported")}, ["aside_reported"])
        is_unattended = alone and is_staging and not request.attended and branch.publishes_itself(lake.settings)
        if plan.obstacle and is_unattended:
            fresh, note = _set_aside(lake, branch, record, project, command, plan, notify)
            begun = begin(Workspace(lake, fresh), current, request, tuple, notify)
            return replace(begun, notes=[note, *begun.notes])
    notes = [*roll_back(lake, branch, record, plan, notify), *killed]
    _forget_stored_failures(lake, branch, project, command)
    if alone:
        notes += move_on(lake, branch, record.without(plan.discarded), project, command, notify, is_retry=is_retry)
    take_project(lake, branch, project, command.selection)
    if command.writes and branch.checkpoints.head() is None:
        checkpoints.catch_up(lake, branch)
    command = _register(lake, branch, command, request)
    return Begun(branch, project, command, _plan_steps(branch, resumed, project, command, request), notes, plan.lacking)


def _passed_over(lake: Lake, retrying: Branch) -> list[str]:
    """A command that is killed writes no run_results.json, so `dbt retry` takes the one before it for the last."""
    entry = lake.register.last_used()
    if entry is None or entry.status != "open" or entry.id == retrying.entry.id:
        return []
    other = lake.branches.at(entry)
    lake.branches.reap(other)
    return [
        f"This was a retry of an earlier command. The last `dbt {each.name}`, on branch {other.name}, was interrupted, "
        f"and its work is not published. dbt cannot retry a command that was killed: run `dbt {each.name}` again."
        for each in other.ledger.commands()[-1:]
        if each.status == "interrupted" and each.signature
    ]


def _require_other_halves(project: Project, request: Request, resumed: Sequence[Step]) -> None:
    if parted := (request.half_built & project.nodes.keys()) - {step.name for step in resumed}:
        names = some(sorted(project.nodes[each].selector for each in parted))
        raise WapError(
            f"A retry would run only the failed batches of {names}, and the others cannot be kept. "
            "Run the command that failed again instead."
        )


def _forget_stored_failures(lake: Lake, branch: Branch, project: Project, command: Command) -> None:
    """A test rewrites the table of its failing rows whole, so an older one must not cause a conflict."""
    stores = {test.stores for test in project.tests.values() if test.stores and test.id in command.selection}
    if known := {*branch.pointers.get(stores), *branch.pointers.base.get(stores)}:
        branch.restart(lake.catalog, known)


def _register(lake: Lake, branch: Branch, command: Command, request: Request) -> Command:
    """A retry counts as having selected what the command before it did."""
    earlier = branch.ledger.command_of(request.retries) if request.retries else None
    stored = replace(command, selection=command.selection | (earlier.selection if earlier else frozenset()))
    number = branch.ledger.add_command(stored, request.origin)
    lake.register.update(branch.entry.id, used_ms=now_ms())
    lake.leases.take(branch.lease(number))
    return replace(command, number=number)


def _plan_steps(
    branch: Branch, unfinished: Sequence[Step], project: Project, command: Command, request: Request
) -> list[Step]:
    branch.ledger.update_steps([step.number for step in unfinished], command=command.number, status="writing")
    resumed = {step.name: replace(step, command=command.number) for step in unfinished}
    nodes = [project.nodes[each] for each in sorted((command.selection & project.nodes.keys()) - resumed.keys())]
    new = (
        Step(command.number, "node", node.id, "planned", node.relation, sampled=request.partial)
        for node in nodes
        if command.writes and node.relation and node.kind != "source"
    )
    return [*resumed.values(), *branch.ledger.add_steps(new)]


def _describe(lake: Lake, branch: Branch, request: Request) -> Command:
    earlier = branch.ledger.command_of(request.retries) if request.retries else None
    is_macro = request.name == "run-operation"
    return Command(
        number=0,
        name=request.name,
        status="live",
        selection=request.selection,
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


def _remember_the_unfed(workspace: Workspace, staging: Branch, project: Project) -> None:
    """A rollback may have given back what a hook had used up, and its command have ended before loading that again."""
    steps = staging.ledger.steps()
    undone = rolled_back(steps)
    if undone and any(it.step in undone and it.relation != steps[it.step].relation for it in staging.ledger.writes()):
        staging.ledger.add_marks(_unfed(record_of(workspace, project)[1], project))


def _unfed(record: Record, project: Project) -> Iterator[Mark]:
    """Each table that ran on the branch, with all that it read or was to read, and the macros that fed it."""
    inputs: dict[str, set[str]] = defaultdict(set)
    for node in (project.nodes[each.name] for each in record.steps.values() if each.name in project.nodes):
        if node.kind == "table" and node.relation:
            inputs[node.relation] |= project.reads(node.parents)
    for write in (each for each in record.writes if each.relation in inputs and not each.is_blind):
        inputs[write.relation] |= {name for name, _ in write.reads}
    turns: dict[str, list[int]] = defaultdict(list)
    for position, write in enumerate(record.writes):
        step = record.steps[write.step]
        turns[step.relation or step.name].append(position)
    macros = {each.name for each in record.steps.values() if each.kind == "macro"} & turns.keys()
    for name, reads in inputs.items():
        own = turns.get(name, [-1])
        feeders = {each for each in macros if turns[each][0] < own[0] and turns[each][-1] < own[-1]}
        yield Mark(name, "unfed", 0, "\t".join(sorted(reads - {name} | feeders)))


def _set_aside(
    lake: Lake, staging: Branch, record: Record, project: Project, command: Command, plan: Restart, notify: Notify
) -> tuple[Branch, str]:
    """Returns the new staging branch, and what the command's last lines have to repeat."""
    name = lake.branches.unused_name("aside")
    lake.register.update(staging.entry.id, name=name, kind="aside")
    fresh = lake.branches.open(staging.name, "staging", "auto")
    built = sorted(staging.changes().relations.keys() & project.builders.keys())
    fresh.ledger.add_marks(Mark(relation, "aside", 0, name) for relation in built)
    for failure in staging.ledger.results(passes=False):  # What failed on main's own rows still holds there.
        if failure.status == "fail" and failure.number in plan.failures:
            fresh.ledger.add_result(failure)
    fresh.ledger.add_marks(staging.ledger.marks("aside", "unfed", "reused"))
    fresh.ledger.add_marks(_unfed(record, project))
    notify(
        f"The staged work cannot be published ({plan.obstacle}), so it was set aside as branch {name}, and this "
        f"command starts from main. See it: dbt-wap status {name}{lake.settings.flags}"
    )
    left = sorted({*built} - project.relations(command.selection))
    return fresh, f"Set earlier work aside first, as said above{f'. Not built again: {some(left)}' * bool(left)}."
