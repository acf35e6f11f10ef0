"""Returns a branch to a checkpoint."""

from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.pointers import Change, Changes
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.checkpoints import catch_up, find
from dbt.wap.lake.lake import Lake
from dbt.wap.state.checkpoints import Checkpoint


def reset_branch(lake: Lake, branch: Branch, number: int, notify: Notify) -> None:
    """Later checkpoints stay, so a reset can be taken back."""
    with exclusive(lake, notify, branch, idle=True):
        catch_up(lake, branch)
        then = find(lake, branch, back=None, to=number)
        _check_files(lake, branch, then)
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
        branch.ledger.restore(then.ledger)
        branch.checkpoints.move_head(number)


def _check_files(lake: Lake, branch: Branch, checkpoint: Checkpoint) -> None:
    for name, change in checkpoint.changes.relations.items():
        if change.after is not None and not lake.storage.exists(change.after.location):
            raise WapError(
                f"The version of {name} at checkpoint {checkpoint.number} has been cleaned away, perhaps by "
                "`remove_orphan_files` on main. The branch was left as it is."
            )
