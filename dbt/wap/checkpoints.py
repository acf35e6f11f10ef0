"""Marks the states of a branch, and returns it to one."""

from dbt.wap import journal
from dbt.wap.branch import Branch, version_of
from dbt.wap.catalogs.protocol import Change, Changes
from dbt.wap.errors import WapError
from dbt.wap.notices import Notify
from dbt.wap.record import TestResult
from dbt.wap.state.checkpoints import Checkpoint

_LABEL_LENGTH = 200


def mark(branch: Branch, label: str) -> int:
    """Makes the present state a checkpoint, and returns its number."""
    with branch.lake.lock():
        changes, head = branch.changes(), branch.checkpoints.head()
        branch.note_drafts(changes)
        label = " ".join(label.split())[:_LABEL_LENGTH]
        return branch.checkpoints.add(head.number if head else None, label, changes, branch.ledger.picture())


def catch_up(branch: Branch) -> None:
    """Call it before a write, so that the state before it can be returned to, whoever brought that about."""
    with branch.lake.lock():
        head, changes = branch.checkpoints.head(), branch.changes()
        if head is None:
            if changes and not branch.ledger.builds() and not branch.ledger.marks():
                branch.checkpoints.add(None, "as main", Changes(), branch.ledger.picture())
                mark(branch, "writes from outside, or by a command that did not end")
            else:
                mark(branch, "what the last publish left" if changes else "as main")
        elif head.changes != changes:
            mark(branch, "writes from outside, or by a command that did not end")


def find(branch: Branch, *, back: int | None, to: int | None) -> Checkpoint:
    known = {each.number: each for each in branch.checkpoints.all()}
    found = known.get(to) if to is not None else next((each for each in known.values() if each.is_head), None)
    for _ in range(min(back or 0, len(known) + 1)):
        found = found and known.get(-1 if found.parent is None else found.parent)
    if found is None:
        wanted = f"checkpoint {to}" if to is not None else f"checkpoint {back} back"
        raise WapError(
            f"Branch {branch.name} has no {wanted}. They start again at each publish. "
            f"List them: dbt-wap branch checkpoints {branch.name}{branch.lake.settings.flags}"
        )
    return found


def reset(branch: Branch, number: int, notify: Notify) -> None:
    """Later checkpoints stay, so a reset can be taken back."""
    with journal.settled(branch.lake, notify):
        branch.current_entry()
        branch.recover()
        branch.require_idle()
        catch_up(branch)
        then = find(branch, back=None, to=number)
        _check_files(branch, then)
        now = branch.changes()
        # First everything goes back to its base, and each base to the checkpoint's. A crash here stages nothing.
        branch.pointers.apply(now.reversed())
        bases = branch.pointers.base.read()
        branch.pointers.reset(
            Changes(
                {name: Change(bases.relations.get(name), each.before) for name, each in then.changes.relations.items()},
                {name: Change(bases.schemas.get(name), each.before) for name, each in then.changes.schemas.items()},
            )
        )
        branch.pointers.apply(then.changes)
        restored = branch.pointers.read().relations

        def read_these_versions(result: TestResult) -> bool:
            return all(version_of(restored.get(name)) == version for name, version in result.reads.items())

        branch.ledger.restore(then.ledger, read_these_versions)
        branch.checkpoints.move_head(number)


def _check_files(branch: Branch, checkpoint: Checkpoint) -> None:
    for name, change in checkpoint.changes.relations.items():
        if change.after is not None and not branch.lake.storage.exists(change.after.location):
            raise WapError(
                f"The version of {name} at checkpoint {checkpoint.number} has been cleaned away, perhaps by "
                "`remove_orphan_files` on main. The branch was left as it is."
            )
