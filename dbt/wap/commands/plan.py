"""`dbt-wap plan`: what a build would reuse, refresh and build, decided as a build does, with nothing written."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from graphlib import TopologicalSorter

from dbt.wap.commands.refreshing import declining, examined, full_build, worked_out
from dbt.wap.commands.status import look_at
from dbt.wap.core.pointers import Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.receipts import Why
from dbt.wap.core.words import some
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.reuse.attempt import foreign_versions
from dbt.wap.reuse.choose import Chooser
from dbt.wap.reuse.contents import Contents
from dbt.wap.reuse.work import OFF, Decision, Work


class Forecast:
    """The catalog as the build would find it at each node: main, under what is staged, adopted or about to change."""

    def __init__(self, workspace: SparkWorkspace) -> None:
        self._workspace, lake, branch = workspace, workspace.lake, workspace.branch
        self._over: dict[str, Pointer | None] = {}
        self._rebuilt: set[str] = set()
        self._hidden = self._rebuilt  # So that no receipt matches them.
        if branch is not None:
            outcome = look_at(lake, branch)
            gone = {*outcome.verdict.blocked, *outcome.conflicts}  # These are rolled back first.
            self._over = {name: each.after for name, each in outcome.changes.relations.items() if name not in gone}
        self._contents = Contents(lake.storage, self._locate)
        self._chooser = Chooser(lake, branch, self._contents, lake.catalog.main.get)

    def _locate(self, names: Collection[str]) -> dict[str, Pointer]:
        found = {**self._workspace.lake.catalog.main.get(names), **self._over}
        return {name: pointer for name in names if (pointer := found.get(name)) and name not in self._hidden}

    def _foreign(self, names: Collection[str]) -> Mapping[str, str]:
        return foreign_versions(self._workspace, self._workspace.sessions.shared(), names)

    def _refresh(self, work: Work, planned: Decision, key: Sequence[str]) -> Decision:
        """Of a change that has yet to be made, only the way through the query can be judged."""
        workspace, self._hidden = self._workspace, set()
        try:
            with declining():
                offer = planned.receipt if planned.donor else None
                basis = work.bar or work.unrefreshable or offer or self._chooser.basis(work, self._foreign)
                if isinstance(basis, Why):
                    raise DeclinedError(*basis)
                preparation = examined(workspace, workspace.sessions.shared(), work, basis, key)
                changed = {*self._contents.changed(basis.inputs), *self._rebuilt}
                is_known = self._rebuilt.isdisjoint(preparation.inputs) and not offer
                if is_known and self._locate([work.key, *changed]) == workspace.pointers([work.key, *changed]):
                    return Decision("refreshed", worked_out(preparation, self._contents, work, basis)[1])
                preparation.check_shape(changed)
                return Decision("refreshed", planned.why, donor=planned.donor)
        except DeclinedError as error:
            return full_build(workspace, work, error.why)
        finally:
            self._hidden = self._rebuilt

    def decide(
        self,
        reads: Collection[str],
        relation: str | None,
        describe: Callable[[], Work],
        refreshes_by: Sequence[str] | None,
    ) -> Decision:
        """`refreshes_by` is the key, which may be empty, of a model that asks for a refresh."""
        describe = cache(describe)
        workspace = self._workspace
        if not (workspace.settings.reuse and workspace.settings.wap):
            decision = OFF
        elif waiting := sorted(self._rebuilt.intersection(reads)):
            decision = Decision("built", Why("input", f"this build changes {some(waiting)}"))
        else:
            decision = self._chooser.decide(describe(), self._foreign)
        if refreshes_by is not None and decision is not OFF and not decision.is_spared:
            decision = self._refresh(describe(), decision, refreshes_by)
        if relation and not decision.is_spared:
            self._rebuilt.add(relation)
        for name, change in decision.versions.items():
            assert change.after and decision.receipt
            self._over[name] = Pointer(
                "view" if change.after.is_view else "table", decision.receipt.outputs[name].location
            )
        return decision


def plan(
    workspace: SparkWorkspace,
    project: Project,
    selection: Iterable[str],
    describe: Callable[[str], Work],
    refreshing: Collection[str],
) -> dict[str, Decision]:
    """In an order in which they could run. A unit test reads no rows, so it waits for nothing."""
    forecast, known = Forecast(workspace), {*project.nodes, *project.tests}
    selected = {*selection} - {key for key, each in project.nodes.items() if each.kind in ("source", "ephemeral")}
    graph = {key: project.parents_of([key]) for key in sorted(known | selected)}
    return {
        key: forecast.decide(
            project.reads(graph[key]),
            next(iter(project.relations([key])), None),
            partial(describe, key),
            project.nodes[key].key if key in refreshing else None,
        )
        for key in TopologicalSorter(graph).static_order()
        if key in selected
    }
