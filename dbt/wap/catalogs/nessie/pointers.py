"""A Nessie reference as a map of pointers. A branch is two of them: itself and its base."""

from collections.abc import Callable, Collection, Iterator, Mapping
from http import HTTPStatus
from typing import Any

from dbt.wap.catalogs.nessie.api import Commit, NessieApi
from dbt.wap.catalogs.shared.compare import schemas_to_write
from dbt.wap.catalogs.shared.http import HttpRefusedError
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import EXISTS, MARKER_PREFIX, Changes, Listing, Pointer
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.storage import Storage

_ATTEMPTS = 10

Operation = Mapping[str, Any]


class NessiePointers:
    def __init__(self, api: NessieApi, settings: CatalogSettings, storage: Storage, ref: str) -> None:
        self.ref = ref
        self.api = api
        self._settings = settings
        self._storage = storage

    def read(self, schema: str | None = None) -> Listing:
        whole = self.api.head(self.ref).listing
        if schema is None:
            return whole
        relations = {name: each for name, each in whole.relations.items() if split_name(name)[0] == schema}
        return Listing(relations, {name: each for name, each in whole.schemas.items() if name == schema})

    def get(self, names: Collection[str]) -> dict[str, Pointer]:
        relations = self.read().relations if names else {}
        return {name: relations[name] for name in names if name in relations}

    def spark_options(self) -> Mapping[str, str]:
        return {**self._settings.file_options, "type": "nessie", "uri": self._settings.uri, "ref": self.ref}

    def apply(self, changes: Changes) -> None:
        self.change(lambda _: changes)

    def change(self, choose: Callable[[Listing], Changes]) -> Changes:
        """Commits what `choose` makes of the reference's present state, and returns that."""
        attempts = 0
        while True:
            head = self.api.head(self.ref)
            changes = choose(head.listing)
            try:
                self._write(self.ref, head, changes, "dbt-spark-wap: move pointers")
                return changes
            except HttpRefusedError as error:
                if error.status != HTTPStatus.CONFLICT or (attempts := attempts + 1) == _ATTEMPTS:
                    raise

    def _write(self, ref: str, head: Commit, changes: Changes, message: str) -> str:
        """Commits on `ref`, which is at `head`, and returns its new hash."""
        at, operations = head.hash, list(self._operations(head, changes))
        written = {tuple(each["key"]["elements"]) for each in operations if each["type"] == "PUT"}
        # Nessie does not let one commit turn a table into a view, or the reverse.
        clearing = [
            each for each in operations if each["type"] == "DELETE" and tuple(each["key"]["elements"]) in written
        ]
        for step in filter(None, (clearing, [each for each in operations if each not in clearing])):
            at = self.api.commit(ref, at, step, message)
        return at

    def _operations(self, head: Commit, changes: Changes) -> Iterator[Operation]:
        now = head.listing
        for schema, properties in schemas_to_write(now.schemas, changes).items():
            own = {key: value for key, value in properties.items() if key not in EXISTS}
            if now.schemas.get(schema) != {**EXISTS, **own}:
                yield namespace(schema, own, head.content_ids.get(tuple(schema.split("."))))
        for name, change in changes.relations.items():
            schema, table = split_name(name)
            key, old = (*schema.split("."), table), now.relations.get(name)
            if old is not None and (change.after is None or change.after.kind != old.kind):
                yield {"type": "DELETE", "key": {"elements": key}}
                old = None
            if change.after is not None and change.after != old:
                yield _put(key, self._content(change.after), old and head.content_ids[key])
        staying = {name: each.after for name, each in changes.relations.items()}
        occupied = {split_name(name)[0] for name, pointer in {**now.relations, **staying}.items() if pointer}
        for schema, removal in changes.schemas.items():
            if removal.after is None and schema in now.schemas and schema not in occupied:
                yield {"type": "DELETE", "key": {"elements": schema.split(".")}}

    def _content(self, pointer: Pointer) -> dict[str, Any]:
        metadata = self._storage.metadata(pointer.location)
        common = {"metadataLocation": pointer.location, "schemaId": metadata.schema["schema-id"]}
        if metadata.is_view:
            return {"type": "ICEBERG_VIEW", "versionId": metadata.view_version["version-id"], **common}
        layout = {
            "specId": metadata.document["default-spec-id"],
            "sortOrderId": metadata.document["default-sort-order-id"],
        }
        return {"type": "ICEBERG_TABLE", "snapshotId": metadata.snapshot_id or -1, **layout, **common}


def namespace(schema: str, properties: Mapping[str, str], content_id: str | None = None) -> Operation:
    levels = tuple(schema.split("."))
    return _put(levels, {"type": "NAMESPACE", "elements": levels, "properties": properties}, content_id)


def _put(key: tuple[str, ...], content: Mapping[str, Any], content_id: str | None) -> Operation:
    identified = {**content, "id": content_id} if content_id else content
    return {"type": "PUT", "key": {"elements": key}, "content": identified}


class NessieBranch(NessiePointers):
    """The two references cannot move in one step. The branch moves first: a crash then shows as a conflict,
    which `Branch.refresh` heals, where the other order would stage an old version over a newer one.
    """

    def __init__(self, main: NessiePointers, branch_id: str) -> None:
        super().__init__(main.api, main._settings, main._storage, f"wap_{branch_id}")
        self.base = NessiePointers(main.api, main._settings, main._storage, f"{self.ref}_base")
        self.marker = MARKER_PREFIX + branch_id

    def pyiceberg_options(self) -> Mapping[str, str]:
        """Through Nessie's Iceberg REST interface, which the server has only if it was given a warehouse."""
        root = self._settings.uri.rstrip("/").removesuffix("/api/v2")
        return {"type": "rest", "uri": f"{root}/iceberg/{self.ref}"}

    def read_with_base(self) -> tuple[Listing, Listing]:
        base = self.base.read()
        return self.read(), base

    def reset(self, changes: Changes) -> None:
        if changes:
            self.base.apply(self.change(changes.starting_from))

    def rebase(self, changes: Changes) -> None:
        self.change(changes.starting_from)
        self.base.apply(changes)
