"""The turn that a command takes to change a branch or main."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbt.wap.commands.carry_out import carry_out
from dbt.wap.core.errors import ConflictError, Notify, WapError
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.publish import journal
from dbt.wap.state.publications import Publication


@contextmanager
def exclusive(lake: Lake, notify: Notify, branch: Branch | None = None, *, idle: bool = False) -> Iterator[None]:
    """Holds the lake's lock, with no publication pending, and the branch open and cleared of dead commands.

    With `idle`, no command may be running on the branch. The lock must not be held already.
    """
    while True:
        with lake.lock():
            if not (pending := lake.publications.pending()):
                if branch is not None:
                    lake.branches.current_entry(branch)
                    lake.branches.recover(branch)
                    if idle and lake.branches.is_in_use(branch):
                        raise WapError(f"A dbt command is running on branch {branch.name}. Wait for it, or stop it.")
                yield
                return
        for each in pending:
            if carry_out(lake, each.number, notify).status == "complete":
                notify(f"Finished publication {each.number} from branch {each.branch}, which had been left half done.")
                if branch and each.branch_id == branch.entry.id and lake.register.get(each.branch_id) is None:
                    raise WapError(
                        f"Branch {branch.name} had begun to publish, so it is now on main, and gone. "
                        f"To take that back: dbt-wap undo {each.number}{lake.settings.flags}"
                    )


def publish_directly(lake: Lake, publication: Publication, notify: Notify) -> int:
    """For one that has no branch, and so no gate. Returns its number."""
    with exclusive(lake, notify):
        if conflicts := lake.catalog.main.conflicts(publication.changes):
            raise ConflictError(conflicts)
        number = journal.begin(lake, publication)
    ended = carry_out(lake, number, notify)
    if ended.status == "abandoned":
        raise ConflictError(ended.conflicts)
    return number
