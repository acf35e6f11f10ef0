"""The branches under `reuse_from`, and the terms on which their tables may be adopted."""

import threading
from collections.abc import Mapping
from fnmatch import fnmatchcase

from dbt.wap.core.errors import WapError
from dbt.wap.core.names import STAGING
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.core.receipts import Receipt
from dbt.wap.gate.blocked import Fault
from dbt.wap.gate.decide import Ask, decide
from dbt.wap.iceberg.graft import grafted
from dbt.wap.iceberg.identity import is_only_maintained
from dbt.wap.iceberg.manifests import missing_file
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.rebase import Maintained
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.record import record_of
from dbt.wap.lake.workspace import Workspace
from dbt.wap.reuse.contents import Contents
from dbt.wap.reuse.work import Work


class RefusedOfferError(WapError):
    """Its message completes "not taken from that branch, as ..."."""


class Donor:
    def __init__(self, lake: Lake, branch: Branch) -> None:
        self._lake, self.branch = lake, branch
        self.receipts = lake.receipts.of(branch.entry.id)
        self._lock = threading.Lock()
        self._blocked: Mapping[str, Fault] | None = None

    def _fault(self, name: str) -> Fault | None:
        with self._lock:
            if self._blocked is None:
                project = self._lake.projects.of_branch(self.branch.entry)
                _, record = record_of(Workspace(self._lake, self.branch), project)
                self._blocked = decide(record, project, Ask()).blocked
            return self._blocked.get(name)

    def versions(self, work: Work, receipt: Receipt, contents: Contents) -> dict[str, Change[Metadata]]:
        """What would take the place of the adopter's own, given that definition and inputs match."""
        if not (names := receipt.outputs.keys()):
            return {}
        if not receipt.is_alone:
            raise RefusedOfferError("its hooks wrote other tables too")
        if work.stamps and not work.insists:
            raise RefusedOfferError("its rows would carry the time of that run")
        storage, pointers = self._lake.storage, self.branch.pointers
        theirs, base, ours = pointers.get(names), pointers.base.get(names), contents.locate(names)
        found = {}
        for name, made in receipt.outputs.items():
            if name not in theirs or theirs[name].location != made.location:
                raise RefusedOfferError(f"{name} has been changed or rolled back there since it was built")
            if fault := self._fault(name):
                raise RefusedOfferError(f"it is blocked there: {fault.words(name)}")
            if not storage.exists(made.location) or missing_file(storage, storage.metadata(made.location)):
                raise RefusedOfferError("some of its files are gone")
            found[name] = self._following(storage.metadata(made.location), base.get(name), ours.get(name), work)
        return found

    def _following(self, built: Metadata, base: Pointer | None, now: Pointer | None, work: Work) -> Change[Metadata]:
        storage = self._lake.storage
        present = now and storage.metadata(now.location)
        if now == base:
            return Change(present, built)
        start = storage.metadata_if_kept(base and base.location)
        if start and present and not work.accumulates and (graft := grafted(built, start, present)):
            return Change(present, graft)
        if start and present and start.snapshot_id == present.snapshot_id and is_only_maintained(start, present):
            expired = Maintained(storage, start, built, present)
            if built.uuid == start.uuid and expired.can_follow():
                return Change(present, Metadata(present.location, expired.followed().document))
        raise RefusedOfferError("main's version has changed since, in a way that its files do not fit")


def donors_of(lake: Lake, adopter: Branch | None) -> list[Donor]:
    """Newest first."""
    patterns = [lake.settings.staging_branch if each == STAGING else each for each in lake.settings.reuse_from]
    entries = lake.branches.listed() if patterns else []
    return [
        Donor(lake, lake.branches.at(entry))
        for entry in entries
        if any(fnmatchcase(entry.name, each) for each in patterns) and not (adopter and adopter.entry.id == entry.id)
    ]
