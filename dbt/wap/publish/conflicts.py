"""Finds what someone else has changed on main since a branch took it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from dbt.wap.core.pointers import Changes, Pointer
from dbt.wap.gate.outcome import Outcome
from dbt.wap.iceberg.identity import is_only_maintained
from dbt.wap.iceberg.rebase import Maintained
from dbt.wap.lake.lake import Lake


def with_conflicts(lake: Lake, outcome: Outcome) -> Outcome:
    conflicts = lake.catalog.main.conflicts(outcome.changes)
    tables = maintained(lake, outcome.changes, conflicts)

    project, verdict = outcome.project, outcome.verdict
    to_build = [project.builders[name] for name in verdict.blocked.keys() & project.builders.keys()]
    in_use = {*verdict.blocked, *project.reads(parent for each in to_build for parent in each.parents)}

    def can_follow(name: str) -> bool:
        """Models and tests run on the branch, where files that main has since compacted and expired cannot be read."""
        # A waived test still runs, and fails the command if it cannot.
        results = (each.result for each in verdict.holding.get(name, ()))
        is_done = name not in in_use and all(each and each.status != "fail" and not each.waiver for each in results)
        return name in tables and tables[name].can_follow() and (is_done or not tables[name].is_stranded())

    return replace(
        outcome,
        conflicts=[name for name in conflicts if not can_follow(name)],
        maintained={name: Pointer("table", each.main.location) for name, each in tables.items()},
    )


def maintained(lake: Lake, changes: Changes, conflicts: Collection[str]) -> Mapping[str, Maintained]:
    """Those of the conflicts that nothing but maintenance caused."""
    found, storage = {}, lake.storage
    main: Mapping[str, Pointer] = lake.catalog.main.get(changes.relations.keys() & set(conflicts)) if conflicts else {}
    for name, now in main.items():
        before, after = changes.relations[name].before, changes.relations[name].after
        if before is not None and after is not None and all(storage.exists(each.location) for each in (before, after)):
            base, staged, present = (storage.metadata(each.location) for each in (before, after, now))
            if staged.uuid == base.uuid and is_only_maintained(base, present):
                found[name] = Maintained(storage, base, staged, present)
    return found
