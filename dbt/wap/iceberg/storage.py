"""Reads and writes Iceberg's metadata files in the warehouse."""

import gzip
import json
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

from cachetools import LRUCache, cached

from dbt.wap.core.errors import WapError
from dbt.wap.iceberg.files import Files, LocalFiles, PyIcebergFiles, Stored, is_local, is_on_s3, local_path
from dbt.wap.iceberg.metadata import Metadata

_ROLE = "client.assume-role.arn"
_MOST_KEPT = 30_000  # Counted in snapshots, each of which takes about 4 kB.
_UUID = re.compile(rb'"(?:table|view)-uuid"\s*:\s*"([^"]+)"')


class Storage:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = properties
        self._local, self._remote = LocalFiles(), PyIcebergFiles(properties)
        self.files_at: Callable[[str], Files] = self._own_files  # A catalog that owns the storage replaces it.
        # A metadata file never changes, so it can be kept. Long histories make them large.
        kept = LRUCache[Any, Metadata](_MOST_KEPT, lambda each: min(_MOST_KEPT, 5 + len(each.snapshots)))
        self.metadata: Callable[[str], Metadata] = cached(kept, lock=threading.Lock(), key=str)(self._read_metadata)

    def _own_files(self, location: str) -> Files:
        if is_local(location):
            return self._local
        if is_on_s3(location) and self._properties.keys() & {_ROLE, "s3.sse.type", "s3.acl"}:
            from dbt.wap.iceberg.s3 import S3Files

            keys = {"s3.access-key-id"} if _ROLE in self._properties else ()  # As in Spark, the role comes first.
            return S3Files({key: value for key, value in self._properties.items() if key not in keys})
        return self._remote

    def _read_metadata(self, location: str) -> Metadata:
        try:
            data = self.read(location)
            return Metadata(location, json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data))
        except (OSError, ValueError, EOFError) as error:
            raise WapError(
                f"Cannot read the Iceberg metadata file {location}: {getattr(error, 'strerror', None) or error}. "
                "Check that the warehouse is reachable from here and has not been moved or cleaned."
            ) from error

    def metadata_if_kept(self, location: str | None) -> Metadata | None:
        return self.metadata(location) if location and self.exists(location) else None

    def uuid_at(self, location: str) -> str | None:
        """Of the table or view that a metadata file describes. Writers put it first, so the rest need not be read."""
        try:
            with self.open(location) as stream:
                found = _UUID.search(stream.read(1000))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise WapError(f"Cannot read {location}: {error.strerror or error}.") from error
        return found[1].decode() if found else self.metadata(location).uuid

    def under(self, folder: str) -> list[Stored]:
        try:
            return self.files_at(folder).under(folder)
        except OSError as error:
            raise WapError(f"Cannot list {folder}: {error.strerror or error}.") from error

    def open(self, location: str) -> Any:
        """A binary file that can seek."""
        return self.files_at(location).open(location)

    def read(self, location: str) -> bytes:
        return self.files_at(location).read(location)

    def exists(self, location: str) -> bool:
        try:
            return self.files_at(location).exists(location)
        except FileNotFoundError:
            return False
        except OSError as error:
            raise WapError(f"Cannot tell whether {location} exists: {error.strerror or error}.") from error

    def delete(self, location: str) -> None:
        try:
            self.files_at(location).delete(location)
        except FileNotFoundError:
            return
        except OSError as error:
            raise WapError(f"Cannot delete {location}: {error.strerror or error}.") from error

    def write_metadata(self, location: str, document: Mapping[str, Any]) -> None:
        data = json.dumps(document, separators=(",", ":")).encode()
        self.write(location, gzip.compress(data) if location.endswith(".gz.metadata.json") else data)

    def write(self, location: str, data: bytes) -> None:
        try:
            self.files_at(location).write(location, data)
        except OSError as error:
            raise WapError(f"Cannot write {location}: {error.strerror or error}.") from error


def canonical(location: str) -> str:
    """One spelling for the several that a file has."""
    return str(local_path(location)) if is_local(location) else re.sub(r"^s3[an]:", "s3:", location)


def is_within(location: str, folder: str) -> bool:
    return canonical(location).startswith(canonical(folder).rstrip("/") + "/")


def as_folder(location: str) -> str:
    """The canonical names of the files in it start with this."""
    return canonical(location).rstrip("/") + "/"
