"""Decides whether some work can be left out. That takes a receipt whose definition, inputs and output all match."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.core.receipts import Receipt, Why
from dbt.wap.core.words import some
from dbt.wap.iceberg.fingerprints import layout_digest
from dbt.wap.iceberg.manifests import missing_file
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.versions import is_readable
from dbt.wap.reuse.contents import Contents, Locate
from dbt.wap.reuse.donors import Donor, RefusedOfferError, donors_of
from dbt.wap.reuse.work import PARTS, Decision, Work
from dbt.wap.state.receipts import Shelf

# Gives the present versions of other catalogs' tables. It needs Spark, so it is asked last.
ForeignVersions = Callable[[Collection[str]], Mapping[str, str]]

_NEW = Why("new", "there is no record of an earlier run")
_RERUN = Why("rerun", "it builds on its own rows, and its last run changed them")
_MOST_FILES_SOUGHT = 100  # Each is a request to the storage, in every build.


class Chooser:
    def __init__(self, lake: Lake, branch: Branch | None, contents: Contents, on_main: Locate) -> None:
        self._lake, self._branch, self._contents, self._on_main = lake, branch, contents, on_main
        self._main = lake.receipts.of(lake.receipts.main)
        self._own = lake.receipts.of(branch.entry.id) if branch else Shelf({})

    @cached_property
    def donors(self) -> list[Donor]:
        return donors_of(self._lake, self._branch)

    def decide(self, work: Work, foreign: ForeignVersions) -> Decision:
        if work.bar:
            return Decision("built", work.bar)
        try:
            return self._decide(work, foreign)
        except WapError as error:  # If that is no passing fault, the build says more.
            return Decision("built", Why("unreadable", f"its last run could not be checked: {error}"))

    def _decide(self, work: Work, foreign: ForeignVersions) -> Decision:
        refusals = []
        for receipt, is_mains in self._candidates(work):
            why = work.forced or self._objection(work, receipt, foreign) or self._other_output(receipt, is_mains)
            if why is None:
                return Decision("reused", receipt=receipt)
            refusals.append(Decision("built", why, receipt))
        refusal = refusals[0] if refusals else Decision("built", work.forced or _NEW)
        said, start = "", None
        for donor in () if work.forced else self.donors:
            if (offered := donor.receipts.get(work.key)) is not None:
                try:
                    if why := self._objection(work, offered, foreign, is_offer=True):
                        start = start or self._start_at(donor, work, offered, foreign, why)
                        raise RefusedOfferError(why.text)
                    versions = donor.versions(work, offered, self._contents)
                    return Decision("promoted", receipt=offered, donor=donor.branch, versions=versions)
                except WapError as error:
                    said = said or f"; not taken from {donor.branch.name}, as {error}"
        if start and isinstance(self.basis(work, foreign), Why):
            return start
        return Decision("built", refusal.why._replace(text=refusal.why.text + said), refusal.receipt)

    def _start_at(
        self, donor: Donor, work: Work, offer: Receipt, foreign: ForeignVersions, why: Why
    ) -> Decision | None:
        """If the inputs have only moved on since, its table is adopted, and then refreshed."""
        if not work.may_refresh or self._unfit_to_refresh(work, offer, foreign):
            return None
        now = self._contents.locate(changed := self._contents.changed(offer.inputs))
        kept = {name: {0, *self._lake.storage.metadata(each.location).snapshots} for name, each in now.items()}
        if any(kept[name].isdisjoint(offer.inputs[name].snapshots) for name in changed):
            return None
        return Decision("built", why, offer, donor.branch, donor.versions(work, offer, self._contents))

    def basis(self, work: Work, foreign: ForeignVersions, adopted: Receipt | None = None) -> Receipt | Why:
        """The receipt from which a refresh can start: all is as it says, but for the rows of its inputs."""
        refusals = []
        for receipt, is_mains in [(adopted, False)] if adopted else self._candidates(work):
            if (why := self._unfit_to_refresh(work, receipt, foreign) or self._other_output(receipt, is_mains)) is None:
                return receipt
            refusals.append(why)
        return refusals[0] if refusals else _NEW

    def _unfit_to_refresh(self, work: Work, receipt: Receipt, foreign: ForeignVersions) -> Why | None:
        """Even with `reuse: true`, as old and new rows would stand side by side."""
        if why := self._other_work(replace(work, insists=False), receipt):
            is_movable = why.code in ("clock", "date", "function")
            return why._replace(text=why.text + ". To refresh it, move that into a view on top" * is_movable)
        if not receipt.is_plain:
            return Why("hooks", "its hooks change its rows or its session, or it was no plain table when it last ran")
        now = self._contents.of(receipt.inputs.keys())
        if names := sorted(name for name, it in receipt.inputs.items() if name not in now or now[name].form != it.form):
            return Why("columns", f"{some(names)} has other columns or SQL, or is another table")
        if why := self._other_foreign(receipt, foreign):
            return Why("foreign", f"{why.text}, and only changes in this catalog can be followed")
        return None

    def _candidates(self, work: Work) -> Iterator[tuple[Receipt, bool]]:
        """The branch's own counts only for the very version that it made, and not after a rollback."""
        own = self._own.get(work.key)
        if own is not None:
            now = self._contents.locate(work.outputs[:1]) if work.outputs else {}
            if own.location == next((each.location for each in now.values()), None):
                yield own, False
        if mains := self._main.get(work.key):
            yield mains, True

    def _objection(
        self, work: Work, receipt: Receipt, foreign: ForeignVersions, *, is_offer: bool = False
    ) -> Why | None:
        own = {name: each for name, each in receipt.inputs.items() if name in receipt.outputs}
        if work.accumulates and not own and (is_offer or not work.insists):
            return Why("rerun", "it was built afresh there") if is_offer else _RERUN
        if why := self._other_work(work, receipt):
            return why
        if changed := self._contents.changed({name: it for name, it in receipt.inputs.items() if name not in own}):
            return Why("input", f"{some(changed)} changed")
        if is_offer and (changed := self._contents.changed(own)):
            return Why("input", f"it built on other rows of {some(changed)}")
        is_at_rest = all(each.equals(receipt.outputs[name].content) for name, each in own.items())
        if not (is_offer or work.insists or is_at_rest):
            return _RERUN
        return self._other_foreign(receipt, foreign)

    def _other_work(self, work: Work, receipt: Receipt) -> Why | None:
        """Why it might give other rows on the same inputs."""
        for part, text in PARTS.items():
            if part in work.definition and work.definition[part] != receipt.definition.get(part):
                return Why(part, text)
        found = receipt.findings
        if why := found.unversioned or (None if work.insists else found.unsteady):
            return why
        if not work.insists and (views := sorted(name for name in receipt.inputs if name in work.unsteady_views)):
            return Why("off", f"it reads {some(views)}, which has `reuse: false`")
        if found.day_ends_ms and not work.insists and not receipt.made_ms <= now_ms() < found.day_ends_ms:
            return Why("date", "it reads the date, and last ran on another day")
        return None

    def _other_foreign(self, receipt: Receipt, foreign: ForeignVersions) -> Why | None:
        found = receipt.findings
        now = foreign(found.foreign.keys()) if found.foreign else {}
        changed = sorted(name.replace("`", "") for name, each in found.foreign.items() if now.get(name) != each)
        return Why("input", f"{some(changed)} changed") if changed else None

    def _other_output(self, receipt: Receipt, is_mains: bool) -> Why | None:
        storage, names = self._lake.storage, receipt.outputs.keys()
        now = self._contents.locate(names) if names else {}
        base = self._on_main(names) if names and is_mains else now
        for name, made in receipt.outputs.items():
            if name not in now:
                return Why("output", f"{name} is not there")
            present = storage.metadata(now[name].location)
            is_same = made.content.equals(self._contents.at(present.location))
            if not is_same or made.layout != layout_digest(present, made.properties) or now[name] != base.get(name):
                return Why("output", f"{name} is no longer as its last run left it")
            is_small = (present.total("data-files") or 0) <= _MOST_FILES_SOUGHT
            if missing_file(storage, present) if is_small else not is_readable(storage, present.location):
                return Why("output", f"{name} has lost a file")
        return None
