"""Marks the states of a branch."""

from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Changes
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.state.checkpoints import Checkpoint

_LABEL_LENGTH = 200


def mark(lake: Lake, branch: Branch, label: str) -> int:
    """Makes the present state a checkpoint, and returns its number."""
    with lake.lock():
        changes, head = branch.changes(), branch.checkpoints.head()
        lake.branches.note_drafts(branch, changes)
        label = " ".join(label.split())[:_LABEL_LENGTH]
        return branch.checkpoints.add(head.number if head else None, label, changes, branch.ledger.picture())


def catch_up(lake: Lake, branch: Branch) -> None:
    """Call it before a write, so that the state before it can be returned to, whoever brought that about."""
    with lake.lock():
        head, changes = branch.checkpoints.head(), branch.changes()
        if head is None:
            if changes and not branch.ledger.steps():
                branch.checkpoints.add(None, "as main", Changes(), branch.ledger.picture())
                mark(lake, branch, "writes from outside, or by a command that did not end")
            else:
                mark(lake, branch, "what the last publish left" if changes else "as main")
        elif head.changes != changes:
            mark(lake, branch, "writes from outside, or by a command that did not end")


def find(lake: Lake, branch: Branch, *, back: int | None, to: int | None) -> Checkpoint:
    known = {each.number: each for each in branch.checkpoints.all()}
    found = known.get(to) if to is not None else next((each for each in known.values() if each.is_head), None)
    for _ in range(min(back or 0, len(known) + 1)):
        found = found and known.get(-1 if found.parent is None else found.parent)
    if found is None:
        wanted = f"checkpoint {to}" if to is not None else f"checkpoint {back} back"
        raise WapError(
            f"Branch {branch.name} has no {wanted}. They start again at each publish. "
            f"List them: dbt-wap branch checkpoints {branch.name}{lake.settings.flags}"
        )
    return found
