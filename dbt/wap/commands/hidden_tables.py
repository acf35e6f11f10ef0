"""Finds the placeholders and dropped tables that nothing needs any longer, where the catalog owns the storage."""

from collections.abc import Collection

from dbt.wap.core.clock import now_ms
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake

_LONGEST_STATEMENT_MS = 86_400_000


def unneeded_placeholders(lake: Lake, staying: Collection[Branch], without_drafts: Collection[str] = ()) -> list[str]:
    """One that holds a draft stays until `gc` has deleted the files, which it could not reach afterwards."""
    if (lending := lake.catalog.lending) is None or not (found := lending.own("new")):
        return []
    drafts = {each.location for each in lake.drafts.older_than(now_ms())} - set(without_drafts)
    needed = _lenders(lake, staying, drafts)
    # A command tells of a placeholder only when the statement that made it has ended.
    young = now_ms() - _LONGEST_STATEMENT_MS if any(map(lake.branches.is_in_use, staying)) else None
    return sorted(name for name, it in found.items() if name not in needed and (not young or 0 < it.made_ms < young))


def expired_drops(lake: Lake, staying: Collection[Branch], cutoff_ms: int) -> list[str]:
    """Once they are gone, the publications that dropped them cannot be undone."""
    if (lending := lake.catalog.lending) is None or not (found := lending.own("old")):
        return []
    needed = _lenders(lake, staying, ())
    return sorted(name for name, each in found.items() if each.made_ms <= cutoff_ms and name not in needed)


def _lenders(lake: Lake, branches: Collection[Branch], more: Collection[str]) -> set[str]:
    assert lake.catalog.lending
    held = {location for each in branches for location in each.held_locations()}
    held |= {location for each in lake.publications.pending() for location in each.changes.locations()}
    return lake.catalog.lending.lenders({*held, *more})


def discard(lake: Lake, names: Collection[str]) -> None:
    if lending := lake.catalog.lending:
        for name in names:
            lending.discard(name)
