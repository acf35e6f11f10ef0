"""Branches are Nessie's own, and a publish is one merge commit."""

import contextlib
from dataclasses import dataclass
from http import HTTPStatus

from dbt.wap.catalogs.nessie.api import NessieApi
from dbt.wap.catalogs.nessie.pointers import NessieBranch, NessiePointers, namespace
from dbt.wap.catalogs.protocol import Main, Resumable
from dbt.wap.catalogs.shared.compare import conflicts_with, progress_of
from dbt.wap.catalogs.shared.http import HttpRefusedError
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import ConflictError, WapError
from dbt.wap.core.pointers import Changes, Progress
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage

_ATTEMPTS = 3


class NessieMain(NessiePointers, Main, Resumable):
    guarantee = "All or nothing: a publish is one merge commit in Nessie."

    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        super().__init__(NessieApi(settings), settings, storage, settings.properties.get("ref", "main"))

    def progress(self, changes: Changes) -> Progress:
        return progress_of(self.read().relations, changes, self._storage)

    def commit(self, changes: Changes, message: str) -> None:
        """The branch itself is not merged: it has its marker, and main gets copies whose logs are main's."""
        ref = f"wap_publishing_{sha256(message)[:12]}"
        for attempt in range(1, _ATTEMPTS + 1):
            main = self.api.head(self.ref)
            if conflicts := conflicts_with(main.listing, changes):
                raise ConflictError(conflicts)
            try:
                if main.content_ids:
                    self.api.delete(ref)
                    self.api.create(ref, main.ref, main.hash)
                    if (at := self._write(ref, main, changes, message)) != main.hash:
                        self.api.merge(main, ref, at, message)
                else:  # Nessie cannot merge into a branch that has no commit yet.
                    self._write(main.ref, main, changes, message)
                return
            except HttpRefusedError as error:  # Someone was quicker, if only to create the same schema.
                if error.status != HTTPStatus.CONFLICT or attempt == _ATTEMPTS:
                    raise
            finally:
                with contextlib.suppress(WapError):
                    self.api.delete(ref)

    def close(self) -> None:
        self.api.client.close()


@dataclass(frozen=True)
class NessieBranches:
    main: NessieMain

    def create(self, branch_id: str) -> None:
        api, branch = self.main.api, self.open(branch_id)
        start = api.hash_of(self.main.ref)
        for ref in (branch.base.ref, branch.ref):
            api.create(ref, self.main.ref, start)
        api.commit(branch.ref, start, [namespace(branch.marker, {})], "dbt-spark-wap: open the branch")

    def open(self, branch_id: str) -> NessieBranch:
        return NessieBranch(self.main, branch_id)

    def drop(self, branch_id: str) -> None:
        branch = self.open(branch_id)
        for ref in (branch.ref, branch.base.ref):
            self.main.api.delete(ref)
