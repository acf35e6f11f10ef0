"""Reuse during one dbt command: it is decided for each node, carried out, recorded for the gate, and counted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dbt.wap.commands.refreshing import declining, examined, full_build, worked_out
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import Command
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.receipts import Receipt, Why
from dbt.wap.core.words import count, some
from dbt.wap.iceberg.fingerprints import output_of
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.versions import is_file
from dbt.wap.lake.workspace import Workspace
from dbt.wap.publish.prepare import copy_for_main
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.refresh.prepare import Refresh
from dbt.wap.reuse.attempt import Attempt, foreign_versions
from dbt.wap.reuse.choose import Chooser
from dbt.wap.reuse.contents import Contents
from dbt.wap.reuse.work import Decision, Work
from dbt.wap.spark.sessions.session import Activity, Session
from dbt.wap.write.builds import BuildRecorder


@dataclass(frozen=True)
class _Told:
    """Stands in for a session, where the receipt says what was read."""

    told: Activity

    def activity(self) -> Activity:
        return self.told


class Reusing:
    def __init__(self, workspace: Workspace, builds: BuildRecorder) -> None:
        assert workspace.branch is not None
        self._workspace, self._lake, self._branch, self._builds = workspace, workspace.lake, workspace.branch, builds
        self._contents = Contents(workspace.storage, workspace.pointers)
        self.attempts: dict[str, Attempt] = {}  # Of the nodes that are running, and may leave a receipt.
        self._decisions: dict[str, Decision] = {}
        self._work: dict[str, Work] = {}
        self._drafts: dict[str, Receipt] = {}
        self._adopted: dict[str, Receipt] = {}  # Of other branches' tables that have yet to catch up.
        self._earned: list[Receipt] = []

    @cached_property
    def _chooser(self) -> Chooser:
        return Chooser(self._lake, self._branch, self._contents, self._branch.pointers.base.get)

    def decide(self, node_id: str, work: Work, session: Callable[[], Session]) -> Decision:
        if work.outputs and not work.bar and self._builds.has_begun(node_id):
            work = replace(work, bar=Why("hooks", "it has written something before its build"))
        decision = self._chooser.decide(work, lambda names: foreign_versions(self._workspace, session(), names))
        if decision.donor:
            decision = self._adopt(node_id, decision)
        elif decision.method == "reused" and decision.receipt and work.outputs:
            self._builds.node_reused(node_id, decision.receipt)
        if not (decision.is_spared or work.bar):
            with suppress(WapError):
                self.attempts[node_id] = Attempt(self._workspace, self._contents, work, decision.receipt)
        self._decisions[node_id], self._work[node_id] = decision, work
        return decision

    def refresh(self, node_id: str, session: Callable[[], Session], key: Sequence[str]) -> Refresh | None:
        """Call it once the attempt has been examined. None if the table is to be built in full."""
        work, attempt, workspace = self._work[node_id], self.attempts.get(node_id), self._workspace
        if work.refresh == "full":
            return None
        try:
            with declining():
                basis = (
                    work.bar
                    or work.unrefreshable
                    or self._chooser.basis(
                        work, lambda names: foreign_versions(workspace, session(), names), self._adopted.get(node_id)
                    )
                )
                if isinstance(basis, Why):
                    raise DeclinedError(*basis)
                if attempt is None or not attempt.goes_on_from(basis):
                    raise DeclinedError("hooks", "it does not find its session or its inputs as its last run did")
                preparation = examined(workspace, session(), work, basis, key)
                refresh, why = worked_out(preparation, self._contents, work, basis)
        except DeclinedError as error:
            self.decline(node_id, error.why)
            return None
        self._decisions[node_id] = Decision("refreshed", why, basis, self._decisions[node_id].donor)
        return refresh

    def check_refresh(self, node_id: str, session: Callable[[], Session]) -> None:
        """After its write. Its keys and its rows were read at two moments, and have to be of one state."""
        basis = self._decisions[node_id].receipt
        day_ends_ms = basis and basis.findings.day_ends_ms
        if not self.attempts[node_id].is_current(session) or (day_ends_ms and now_ms() >= day_ends_ms):
            raise DeclinedError("moved", "something that it reads changed while it was being refreshed")

    def decline(self, node_id: str, why: Why) -> None:
        decision = self._decisions[node_id] = full_build(self._workspace, self._work[node_id], why)
        if decision.method == "refused":
            raise WapError(
                f"It has `refresh: incremental`, and would have to be built in full, as {why.text}.\n"
                "Set `refresh: auto`, or if that cause will pass, build it once with --full-refresh."
            )

    def decision(self, node_id: str) -> Decision | None:
        return self._decisions.get(node_id)

    @property
    def methods(self) -> dict[str, str]:
        """Of the nodes that were not simply built."""
        return {key: each.method for key, each in self._decisions.items() if each.method != "built"}

    def as_if_run(self, receipt: Receipt) -> Activity:
        now = self._workspace.pointers(receipt.inputs.keys())
        loaded = frozenset((name, each.location) for name, each in now.items())
        return Activity(loaded, frozenset(now), frozenset(receipt.outputs))

    def _adopt(self, node_id: str, decision: Decision) -> Decision:
        lake, receipt, donor = self._lake, decision.receipt, decision.donor
        assert receipt is not None and donor is not None
        pointers = {name: self._stored(each) for name, each in decision.versions.items()}
        if pointers:
            witness = _Told(self.as_if_run(receipt))
            with self._builds.writing(node_id, witness), lake.lock():  # While the donor is open, `gc` spares its files.
                now = self._branch.pointers.get(pointers.keys())
                has_moved = any(now.get(name) != each.before for name, each in pointers.items())
                if has_moved or lake.register.get(donor.entry.id) is None:
                    return Decision("built", Why("output", f"{donor.name} or this branch has changed just now"))
                lake.receipts.note_adoption(donor.entry.id, self._branch.entry.id)
                self._branch.pointers.apply(Changes(pointers))
        adopted = {name: lake.storage.metadata(each.after.location) for name, each in pointers.items() if each.after}
        (self._drafts if decision.is_spared else self._adopted)[node_id] = replace(
            receipt, outputs={name: output_of(lake.storage, each) for name, each in adopted.items()}
        )
        return decision

    def _stored(self, change: Change[Metadata]) -> Change[Pointer]:
        before, after = (
            Pointer("view" if each.is_view else "table", each.location) if each else None
            for each in (change.before, change.after)
        )
        if change.after and before == after:
            after = copy_for_main(self._lake.storage, change.after, change.before, now_ms())
        return Change(before, after)

    def ran(self, node_id: str, session: Callable[[], Session]) -> None:
        """Its last statement has ended. The receipt counts once dbt says that the node has."""
        if (attempt := self.attempts.pop(node_id, None)) is None:
            return
        reads, written = self._builds.observed(node_id) if attempt.work.outputs else ((), ())
        if reads is not None:
            read = [(name, each.location) for name, each in reads if is_file(each.location)]
            with suppress(WapError):
                if receipt := attempt.receipt(session, read, written):
                    self._drafts[node_id] = receipt

    def finished(self, node_id: str, *, succeeded: bool) -> None:
        self.attempts.pop(node_id, None)
        self._work.pop(node_id, None)
        if (receipt := self._drafts.pop(node_id, None)) and succeeded:
            self._earned.append(receipt)

    def store(self) -> None:
        self._lake.receipts.add(self._branch.entry.id, {each.key: each for each in self._earned}.values())

    def _tally(self, project: Project, command: Command) -> dict[str, tuple[int, int]]:
        """How many relations and tests were spared, and of how many. dbt's selection may lack the unit tests."""
        chosen, nodes = {*command.selection, *self._decisions}, project.nodes
        spared = {key for key, each in self._decisions.items() if each.is_spared}
        built = {each for each in chosen & nodes.keys() if command.writes and nodes[each].kind in ("table", "view")}
        run = chosen & project.tests.keys() if command.name in ("build", "test") else set()
        run |= self._decisions.keys() - nodes.keys()
        return {noun: (len(spared & ids), len(ids)) for noun, ids in (("relation", built), ("test", run)) if ids}

    def has_spared_all(self, project: Project, command: Command) -> bool:
        tally = self._tally(project, command)
        return bool(tally) and all(spared == total for spared, total in tally.values())

    def notes(self, project: Project, command: Command) -> Iterator[str]:
        """For the last lines."""
        tally, wanted = self._tally(project, command), self._lake.settings.reuse_from
        donors = Counter(each.donor.name for each in self._decisions.values() if each.donor and each.is_spared)
        if any(spared for spared, _ in tally.values()):
            shares = " and ".join(f"{spared} of {count(total, noun)}" for noun, (spared, total) in tally.items())
            taken = "".join(f", {number} of them from {name}" for name, number in sorted(donors.items()))
            yield f"Reused {shares}{taken}."
        if refreshed := sum(each.method == "refreshed" for each in self._decisions.values()):
            yield f"Refreshed {count(refreshed, 'table')} from the rows that changed."
        if wanted and self._decisions and not (donors or self._adopted):
            cause = "had nothing to take" if self._chooser.donors else "matches no open branch"
            yield f"`reuse_from` ({some(wanted)}) {cause}."
