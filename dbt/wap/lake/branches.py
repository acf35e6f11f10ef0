"""Opens, finds and closes branches."""

from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake


def open_scratch(lake: Lake) -> Branch:
    """A copy of main that is never published. Those of dead processes are cleared away."""
    with lake.lock():
        for entry in lake.register.open():
            if entry.kind == "scratch" and not lake.leases.is_held(entry.id):
                lake.close_branch(Branch(lake, entry), "dropped")
        branch = lake.open_branch(lake.unused_name("scratch"), "scratch", "manual")
        lake.leases.take(branch.entry.id)
    return branch
