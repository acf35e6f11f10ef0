"""`dbt-wap verify`: compares a full build on a throw-away branch with main, and then deletes it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from dbt.wap.commands.gc import discard_drafts
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Project, quarantine_id
from dbt.wap.core.public import Public
from dbt.wap.core.words import count, some
from dbt.wap.iceberg.identity import has_same_content
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.monitor.diff.rows import RowDiff, compare_rows

_STAMPS = ("dbt_invocation_id", "dbt_quarantined_at")  # Of a quarantine table. Each run has its own.


@dataclass(frozen=True)
class Compared:
    name: Annotated[str, Public("name")]
    difference: Annotated[str | None, Public("difference")]  # None if main is equal.
    rows: Annotated[RowDiff | None, Public("rows")] = None  # From main to the full build.


@dataclass
class Verification:
    ignored: Collection[str]
    compared: list[Compared] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)  # Of all that were compared.
    branch_id: str | None = None

    def take(self, workspace: SparkWorkspace, project: Project, selection: Collection[str], succeeded: bool) -> None:
        """Call it when dbt has ended, and before the branch is closed."""
        branch, lake = workspace.branch, workspace.lake
        assert branch is not None
        self.branch_id = branch.entry.id
        with lake.lock():
            lake.branches.note_drafts(branch, branch.changes())
        for name in sorted(project.relations(selection) & project.builders.keys()) if succeeded else ():
            node = project.builders[name]
            self.compared.append(self._compare(workspace, name, node.key, self.ignored))
            for quarantine in project.relations([quarantine_id(node.id)]):
                self.compared.append(self._compare(workspace, quarantine, (), [*self.ignored, *_STAMPS]))

    def _compare(self, workspace: SparkWorkspace, name: str, key: Sequence[str], ignored: Collection[str]) -> Compared:
        assert workspace.branch is not None
        built, base = workspace.metadata(name), workspace.branch.pointers.base.get([name]).get(name)
        if built is None or base is None:
            return Compared(name, "main lacks it" if built else "a full build does not make it" if base else None)
        main = workspace.storage.metadata(base.location)
        self.columns |= {each.name.lower() for each in main.columns}
        if has_same_content(main, built):
            return Compared(name, None)
        if main.is_view != built.is_view:
            return Compared(name, "one is a view, and the other a table")
        one, other = ([(each.name, str(each.type)) for each in version.columns] for version in (main, built))
        if one != other:
            odd = sorted({name for name, _ in {*one} ^ {*other}})
            return Compared(name, f"the columns differ: {some(odd)}" if odd else "the columns are in another order")
        try:
            rows = compare_rows(workspace, name, key, 0, insist=False, without=ignored)
        except WapError as error:
            return Compared(name, f"it could not be compared: {error}")
        found = [f"main lacks {count(rows.added, 'row')}"] * bool(rows.added)
        found += [f"main has {count(rows.removed, 'row')} too many"] * bool(rows.removed)
        found += [f"{count(rows.changed, 'row')} with other {some(list(rows.changed_by_column))}"] * bool(rows.changed)
        return Compared(name, ", ".join(found) or None, rows)

    def clean_up(self, lake: Lake) -> None:
        if self.branch_id is not None:
            discard_drafts(lake, self.branch_id)
