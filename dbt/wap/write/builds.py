"""Records what one command's steps write, and from which versions, as the catalog saw it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import ABSENT, UNVERSIONED, Mark, Step, Version, Write
from dbt.wap.core.project import Project
from dbt.wap.core.receipts import Receipt
from dbt.wap.core.words import some
from dbt.wap.gate.record import rolled_back
from dbt.wap.gate.ties import END_HOOKS
from dbt.wap.lake.branch import version_of
from dbt.wap.lake.versions import Versions, is_file
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.session import Activity


@dataclass
class _Open:
    """A step that is under way."""

    step: Step
    expected: Mapping[str, Version] = field(default_factory=dict)  # By dbt's graph, when it started.
    reads: set[tuple[str, Version]] = field(default_factory=set)
    is_blind: bool = False
    has_written: bool = False
    written: set[str] = field(default_factory=set)
    reused: Receipt | None = None


class Witness(Protocol):
    def activity(self) -> Activity | None: ...


class Observed(NamedTuple):
    reads: Collection[tuple[str, Version]] | None  # None if some could not be seen.
    written: Collection[str]


class BuildRecorder:
    def __init__(
        self,
        workspace: Workspace,
        versions: Versions,
        project: Project,
        own: Step,
        planned: Iterable[Step] = (),
        lacking: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        """`own` is the step for statements of no node. It is stored only if one of them writes."""
        assert workspace.branch is not None
        self._branch, self._ledger, self._lock = workspace.branch, workspace.branch.ledger, workspace.lake.lock
        self._storage = workspace.storage
        self._versions = versions
        self._project = project
        self._planned, self._lacking = {step.name: step for step in planned}, lacking or {}
        self._open: dict[str | None, _Open] = {None: _Open(own)}
        built = {step.relation for step in self._planned.values()}
        unfed = () if own.kind == "outside" else self._ledger.marks("unfed")
        self._has_unfed = bool(unfed)
        waiting = project.builders.keys() - built
        self._unfed = [each for each in unfed if each.relation in waiting and own.name not in each.inputs]

    def node_starting(self, node_id: str) -> None:
        node = self._project.nodes.get(node_id)
        if node is None or node.relation is None or node_id in self._open:
            return
        if node_id not in self._planned:
            raise WapError(f"dbt runs {node_id}, and did not say that it had selected it. Install dbt-core 1.11.")
        if names := some(sorted(self._project.builders[name].selector for name in self._lacking.get(node_id, ()))):
            raise WapError(f"{names} was rolled back, so this would load its older rows again. Select {names} too.")
        expected = self._versions.of(self._project.names(node.parents) - {node.relation})
        self._open[node_id] = _Open(self._planned[node_id], expected, self._still_rejected(expected))

    def _still_rejected(self, expected: Mapping[str, Version]) -> set[tuple[str, Version]]:
        """A source without versions is taken to hold the rows that failed, until that test has passed again."""
        names = {name for name, each in expected.items() if each.is_unversioned}
        if not any(names & each.reads.keys() for each in self._versions.failures):
            return set()
        answers = {each.test.id: each for each in self._ledger.results() if each.status != "error"}
        failures = (each for each in answers.values() if each.status == "fail" and each.test.id in self._project.tests)
        return {
            read for each in failures if names & each.reads.keys() for read in each.reads.items() if read[0] in expected
        }

    def has_begun(self, node_id: str) -> bool:
        """As when its Jinja has written something, or a retry goes on with it."""
        current = self._open[node_id]
        return current.has_written or current.step.status != "planned"

    def observed(self, node_id: str) -> Observed:
        current = self._open[node_id]
        return Observed(None if current.is_blind else current.reads, current.written)

    def node_reused(self, node_id: str, receipt: Receipt) -> None:
        self._open[node_id].reused = receipt

    def _record_reuse(self, current: _Open, receipt: Receipt) -> None:
        """What is staged counts as written again, so that the two steps stand or fall together."""
        inputs = sorted(receipt.inputs.keys() - receipt.outputs.keys())
        staged = self._ledger.last_writes(receipt.outputs.keys())
        if staged:
            self._announce(current)
            holds_rows = self._project.nodes[current.step.name].kind == "table"
            reads = frozenset({**current.expected, **self._versions.of(inputs)}.items() if holds_rows else ())
            self._ledger.add_writes(Write(current.step.number, name, it.version, reads) for name, it in staged.items())
        else:
            self._ledger.clear_marks(receipt.outputs.keys(), ["reused"])
            self._ledger.add_marks(
                Mark(name, "reused", current.step.command, "\t".join(inputs)) for name in receipt.outputs
            )

    def node_finished(self, node_id: str, *, succeeded: bool) -> None:
        if (current := self._open.pop(node_id, None)) is None:
            return
        node, project = self._project.nodes[node_id], self._project
        parents = [] if node.kind == "view" else [project.nodes[each] for each in project.read_nodes(node.parents)]
        locations = {name: each.location for name, each in current.expected.items()}
        inputs = {
            each.id: locations.get(each.relation or "", UNVERSIONED) for each in parents if each.kind != "ephemeral"
        }
        with self._lock():
            if succeeded and current.reused:
                self._record_reuse(current, current.reused)
            self._ledger.update_steps([current.step.number], status="done" if succeeded else "failed", inputs=inputs)
            if succeeded:
                self._ledger.clear_marks([str(node.relation), *current.written], ["aside", "aside_reported"])
                if self._has_unfed:
                    self._ledger.clear_marks([str(node.relation)], ["unfed"])

    def hooks_finished(self, *, succeeded: bool) -> None:
        """Ends the step of the statements of no node. Any that follow are the hooks at the end."""
        ended = self._open[None].step
        if ended.number:
            self._ledger.update_steps([ended.number], status="done" if succeeded else "failed")
        self._open[None] = _Open(replace(ended, name=END_HOOKS, number=0))

    @contextmanager
    def writing(self, node_id: str | None, session: Witness) -> Iterator[None]:
        """Wraps anything that may write. What a failed statement wrote counts too."""
        if node_id is not None and node_id not in self._open:  # A test, which at most stores its failures.
            yield
            return
        current = self._open[node_id]
        with self._lock() if not current.has_written else nullcontext():
            self._announce(current)
        position, earlier = self._ledger.last_position(), {current.step.relation, *current.written}
        try:
            yield
        finally:
            self._record(current, session.activity(), position)
        self._refuse_to_starve(current, current.written - earlier)

    def _refuse_to_starve(self, current: _Open, hooked: set[str]) -> None:
        """Its step fails, and so is rolled back before anything is built on it."""
        if starved := {it.relation: found for it in self._unfed if (found := hooked.intersection(it.inputs))}:
            below = self._project.relations(self._project.nodes_below(starved))
            nodes = [self._project.builders[name] for name in sorted(below & {it.relation for it in self._unfed})]
            self._ledger.add_steps(Step(current.step.command, "node", it.id, "discarded", it.relation) for it in nodes)
            names = some([each.selector for each in nodes])
            raise WapError(
                f"This changed {some(sorted(set().union(*starved.values())))}. The staged rows that {names} had "
                f"loaded from there were set aside or rolled back, and could now be lost for good. "
                f"Build {names} before this."
            )

    def _announce(self, current: _Open) -> None:
        """If the process dies now, what it leaves is known to be this step's."""
        if current.has_written:
            return
        if not current.step.number:
            (current.step,) = self._ledger.add_steps([current.step])
        if current.step.kind != "outside":
            self._ledger.update_steps([current.step.number], status="writing")
            self._ledger.update_command(current.step.command, wrote=True)
        current.has_written = True

    def _record(self, current: _Open, activity: Activity | None, position: int) -> None:
        current.is_blind |= activity is None
        changed = set(activity.changed) if activity else self._unrecorded(current)
        changed = {name for name in changed - self._project.stores if self._versions.has_pointer(name)}
        pointers = self._branch.pointers
        now, base = pointers.get(changed), pointers.base.get(changed)
        written = {
            name: self._versions.of_file(version_of(now.get(name)), version_of(base.get(name))) for name in changed
        }
        if activity is not None:
            current.reads |= self._versions.seen(
                activity, but={(name, each.location) for name, each in written.items()}
            )
        elif written:
            current.reads.update(self._within_reach(written.keys()).items())
        seen = {name for name, _ in current.reads}
        reads = current.reads | {(name, each) for name, each in current.expected.items() if name not in seen}
        with self._lock() if written else nullcontext():
            known = self._ledger.last_writes(written.keys())
            for name, version in sorted(written.items(), key=lambda each: (each[0] != current.step.relation, each)):
                last = known.get(name)
                before = last.version if last else self._versions.of_file(*[version_of(base.get(name))] * 2)
                if before.location == version.location and (last is None or last.position <= position):
                    continue  # If it was recorded since, another step wrote at the same time, and both count.
                own = [(name, before)] if self._builds_on(version, before) else []
                write = Write(current.step.number, name, version, frozenset())
                if name in now and now[name].kind == "table":  # Nothing else holds rows.
                    write = replace(write, reads=frozenset([*reads, *own]), is_blind=current.is_blind)
                if write.is_blind:
                    write = replace(write, out_of_reach=rolled_back(self._ledger.steps()))
                self._ledger.add_writes([write])
                current.written.add(name)

    def _within_reach(self, written: Collection[str]) -> dict[str, Version]:
        """Besides what is staged, a statement that nobody saw may have read any source, and through any view of one."""
        project = self._project
        sources = project.names(each.id for each in project.nodes.values() if each.kind == "source") - {*written}
        apart = {name for name, shown in self._views.items() if not any(each in written for each in shown)}
        versions = self._versions.of(sources | apart)
        return {name: each for name, each in versions.items() if name in sources or each.location != ABSENT}

    @cached_property
    def _views(self) -> Mapping[str, Collection[str]]:
        """The project's, each with the relations that a query on it reads."""
        project = self._project
        return {name: project.reads([each.id]) for name, each in project.builders.items() if each.kind == "view"}

    def _unrecorded(self, current: _Open) -> set[str]:
        """Where the catalog cannot say what changed, it is whatever no other open step is building."""
        others = {each.step.relation for each in list(self._open.values()) if each is not current}
        return {*self._branch.changes().relations, *filter(None, [current.step.relation])} - others

    def _builds_on(self, version: Version, before: Version) -> bool:
        """`create or replace` cuts a table's ancestry."""
        if not (is_file(version.location) and is_file(before.location) and self._storage.exists(before.location)):
            return False
        earlier = self._storage.metadata(before.location).snapshot_id
        return any(each["snapshot-id"] == earlier for each in self._storage.metadata(version.location).ancestry())
