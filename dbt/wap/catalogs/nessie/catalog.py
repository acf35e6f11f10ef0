"""Branches are Nessie's own, and a publish is one merge commit."""

import contextlib
import hashlib
from collections.abc import Collection, Mapping, Sequence
from http import HTTPStatus

from dbt.wap.catalogs.nessie.api import NessieApi
from dbt.wap.catalogs.nessie.pointers import NessieBranch, NessiePointers, namespace
from dbt.wap.catalogs.shared.compare import conflicts_with, landed_pointers
from dbt.wap.catalogs.shared.http import HttpRefusedError
from dbt.wap.core.errors import ConflictError, WapError
from dbt.wap.core.pointers import Changes, Listing, Outline, Pointer
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage

_ATTEMPTS = 3


class NessieCatalog:
    guarantee = "All or nothing: a publish is one merge commit in Nessie."
    publishes_with_state = False
    is_lazy = False
    has_views = True

    def __init__(self, settings: CatalogSettings, storage: Storage) -> None:
        self._api = NessieApi(settings)
        self._settings = settings
        self._storage = storage
        self.main = NessiePointers(self._api, settings, storage, settings.properties.get("ref", "main"))

    def outline(self, schema: str | None = None) -> Outline:
        return Outline.of(self.main.read(schema))

    def present(self, names: Collection[str]) -> Listing:
        return self.main.read()

    def create_branch(self, branch_id: str) -> NessieBranch:
        branch, start = self.branch(branch_id), self._api.hash_of(self.main.ref)
        for ref in (branch.base.ref, branch.ref):
            self._api.create(ref, self.main.ref, start)
        self._api.commit(branch.ref, start, [namespace(branch.marker, {})], "dbt-spark-wap: open the branch")
        return branch

    def branch(self, branch_id: str) -> NessieBranch:
        return NessieBranch(self._api, self._settings, self._storage, branch_id)

    def drop_branch(self, branch_id: str) -> None:
        branch = self.branch(branch_id)
        for ref in (branch.ref, branch.base.ref):
            self._api.delete(ref)

    def conflicts(self, changes: Changes) -> Sequence[str]:
        return conflicts_with(self.main.read(), changes)

    def landed(self, changes: Changes) -> Mapping[str, Pointer | None]:
        return landed_pointers(self.main.read().relations, changes, self._storage)

    def publish(self, changes: Changes, message: str) -> None:
        """The branch itself is not merged: it has its marker, and main gets copies whose logs are main's."""
        ref = f"wap_publishing_{hashlib.sha256(message.encode()).hexdigest()[:12]}"
        for attempt in range(1, _ATTEMPTS + 1):
            main = self._api.head(self.main.ref)
            if conflicts := conflicts_with(main.listing, changes):
                raise ConflictError(conflicts)
            try:
                if main.content_ids:
                    self._api.delete(ref)
                    self._api.create(ref, main.ref, main.hash)
                    if (at := self.main.commit(ref, main, changes, message)) != main.hash:
                        self._api.merge(main, ref, at, message)
                else:  # Nessie cannot merge into a branch that has no commit yet.
                    self.main.commit(main.ref, main, changes, message)
                return
            except HttpRefusedError as error:  # Someone was quicker, if only to create the same schema.
                if error.status != HTTPStatus.CONFLICT or attempt == _ATTEMPTS:
                    raise
            finally:
                with contextlib.suppress(WapError):
                    self._api.delete(ref)

    def close(self) -> None:
        self._api.client.close()
