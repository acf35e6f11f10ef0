"""Reaches each file with the access that the catalog lends for the table in whose folder it lies.

A view comes with no access, so the versions of views are kept in the notes.
"""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, urljoin

from dbt.wap.catalogs.rest.api import RestApi
from dbt.wap.catalogs.rest.hidden_names import stem_of
from dbt.wap.catalogs.rest.notes import Notes
from dbt.wap.catalogs.shared.http import bearer
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import ForbiddenError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.pointers import Kind
from dbt.wap.core.secrets import is_secret, remember
from dbt.wap.iceberg.files import Files, LocalFiles, PyIcebergFiles, Stored, is_local, is_on_s3
from dbt.wap.iceberg.metadata import Json
from dbt.wap.iceberg.storage import canonical, is_within

T = TypeVar("T")

_UNTOLD_LIFE_MS = 20 * 60_000  # As in Loan.java. A loan is renewed half way through its life.
_OTHER_FOLDERS = ("write.data.path", "write.metadata.path")


@dataclass(frozen=True)
class _Loan:
    name: str
    config: Mapping[str, str] = field(repr=False)
    by_prefix: Mapping[str, Mapping[str, str]] = field(repr=False)
    signing: Json = field(repr=False)
    since_ms: int
    opened: dict[str, Files] = field(default_factory=dict)

    @property
    def is_fresh(self) -> bool:
        configs = (self.config, *self.by_prefix.values())
        ends = (
            int(value) for each in configs for key, value in each.items() if "expires-at" in key and value.isdigit()
        )
        return now_ms() < (self.since_ms + min(ends, default=self.since_ms + _UNTOLD_LIFE_MS)) // 2


class Loans(Files):
    def __init__(self, api: RestApi, notes: Notes) -> None:
        self._api, self._notes = api, notes
        self._loans: dict[str, _Loan] = {}  # By folder.
        self._gone: set[str] = set()
        api.on_load = self._learn

    @cached_property
    def folders(self) -> dict[str, str]:
        """Each with the name under which its table was last seen."""
        return self._notes.all("folder")

    def _learn(self, name: str, kind: Kind, answer: Json) -> None:
        document, file = answer["metadata"], answer["metadata-location"]
        if kind == "view":
            self._notes.put("view", file, document)
            return
        config = answer.get("config") or {}
        by_prefix = {each["prefix"]: each["config"] for each in answer.get("storage-credentials") or ()}
        for part in (config, *by_prefix.values()):
            remember({key: value for key, value in part.items() if is_secret(key) and "refresh" not in key})
        loan = _Loan(name, config, by_prefix, answer.get("remote-signing-config") or {}, now_ms())
        home, properties = document["location"], document.get("properties") or {}
        others = [file.rpartition("/")[0], *filter(None, map(properties.get, _OTHER_FOLDERS))]
        for folder in [home, *(each for each in others if not is_within(f"{each}/file", home))]:
            self._loans[self.note_folder(folder, name)] = loan

    def note_folder(self, folder: str, name: str) -> str:
        folder = canonical(folder).rstrip("/")
        self._gone.discard(folder)
        if self.folders.get(folder) != name:
            self.folders[folder] = name
            self._notes.put("folder", folder, name)
        return folder

    def folder_of(self, location: str) -> str | None:
        path = canonical(location)
        above = [path[:end] for end in range(len(path) - 1, 0, -1) if path[end] == "/"]
        if not any(each in self.folders for each in above):  # Another command may have noted it since.
            self.folders.update({each: name for each in above if (name := self._notes.get("folder", each))})
        return next((each for each in above if each in self.folders), None)

    def lender(self, location: str) -> str | None:
        """The name that its table has on the server now. None if that has been dropped."""
        loan = self._loan(location, anew=True)
        return loan.name if loan else None

    def _loan(self, location: str, *, anew: bool = False) -> _Loan | None:
        if (folder := self.folder_of(location)) is None or folder in self._gone:
            return None
        known = self._loans.get(folder)
        if known and known.is_fresh and not anew:
            return known
        for name in self._possible_names(folder):
            if self._api.load("table", name) and self._loans.get(folder) is not known:
                return self._loans[folder]
        self._gone.add(folder)
        return None

    def _possible_names(self, folder: str) -> Iterator[str]:
        """A command that renamed it may have died before it could note that."""
        yield (name := self.folders[folder])
        if (noted := self._notes.get("folder", folder)) not in (None, name):
            yield noted
        schema, table = split_name(name)
        try:
            others = self._api.names("table", schema)
        except ForbiddenError:
            others = [stem_of(table)]
        yield from (relation_name(schema, each) for each in others if each != table and stem_of(each) == stem_of(table))

    def _files(self, loan: _Loan, location: str) -> Files:
        prefix = max((each for each in loan.by_prefix if location.startswith(each)), key=len, default="")
        if prefix not in loan.opened:
            properties = {**self._api.effective, **loan.config, **loan.by_prefix.get(prefix, {})}
            if is_on_s3(location):
                from dbt.wap.iceberg.s3 import S3Files

                signs = properties.get("s3.remote-signing-enabled", "").lower() == "true"
                loan.opened[prefix] = S3Files(properties, self._signer(loan, properties) if signs else None)
            else:
                loan.opened[prefix] = LocalFiles() if is_local(location) else PyIcebergFiles(properties)
        return loan.opened[prefix]

    def _signer(self, loan: _Loan, properties: Mapping[str, str]) -> Callable[[Any, str], None]:
        base, endpoint = (
            properties.get(f"signer.{each}") or properties.get(f"s3.signer.{each}") for each in ("uri", "endpoint")
        )
        url = f"{self._api.relation_url('table', loan.name)}/sign"
        if endpoint or (base and not loan.signing):
            url = urljoin((base or properties["uri"]).rstrip("/") + "/", quote(endpoint or "v1/aws/s3/sign", "/:%"))
        login = {key: ", ".join(each) for key, each in (loan.signing.get("headers") or {}).items()}

        def sign(request: Any, region: str) -> None:
            headers = {key: [each] for key, each in request.headers.items() if key.lower().startswith("x-amz-")}
            asked = {"method": request.method, "region": region, "uri": request.url, "headers": headers}
            asked |= {"properties": loan.signing["properties"]} if loan.signing.get("properties") else {}
            answer = self._api.client.call("POST", url, asked, None, bearer(loan.config.get("token")) | login)
            request.url = answer["uri"]
            for key, values in answer["headers"].items():
                del request.headers[key]
                request.headers[key] = ", ".join(values)

        return sign

    def _using(self, location: str, work: Callable[[Files], T]) -> T:
        """A key may end sooner than the server said, so a failure is tried once more with a new one."""
        for anew in (False, True):
            if (loan := self._loan(location, anew=anew)) is None:
                break
            try:
                return work(self._files(loan, location))
            except (OSError, ForbiddenError) as error:
                if anew or isinstance(error, FileNotFoundError):
                    raise
        raise FileNotFoundError("its table is no longer in the catalog, which alone gives access to it")

    def _view(self, location: str) -> bytes | None:
        document = self._notes.get("view", location) if ".json" in location[-8:] else None
        return document and json.dumps(document).encode()

    def under(self, folder: str) -> list[Stored]:
        return self._using(f"{folder}/", lambda files: files.under(folder))

    def open(self, location: str) -> Any:
        view = self._view(location)
        return io.BytesIO(view) if view else self._using(location, lambda files: files.open(location))

    def read(self, location: str) -> bytes:
        return self._view(location) or self._using(location, lambda files: files.read(location))

    def exists(self, location: str) -> bool:
        return bool(self._view(location)) or self._using(location, lambda files: files.exists(location))

    def delete(self, location: str) -> None:
        self._using(location, lambda files: files.delete(location))

    def write(self, location: str, data: bytes) -> None:
        self._using(location, lambda files: files.write(location, data))
