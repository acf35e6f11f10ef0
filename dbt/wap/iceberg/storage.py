"""Reads and writes Iceberg's metadata files in the warehouse."""

import gzip
import json
import os
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbt.wap.core.errors import WapError
from dbt.wap.iceberg.metadata import Metadata

if TYPE_CHECKING:
    from pyiceberg.io import FileIO


class Storage:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = dict(properties)
        # A metadata file never changes, so it can be kept. Long histories make them large.
        self.metadata = lru_cache(maxsize=256)(self._read_metadata)

    @cached_property
    def io(self) -> "FileIO":
        from pyiceberg.io import load_file_io  # Takes a second to import; local files do without.

        properties = {key: value for key, value in self._properties.items() if key != "warehouse"}  # It may be a name.
        if "s3.endpoint" in properties:  # Java's name, and the opposite default.
            is_path_style = properties.get("s3.path-style-access", "false").lower() == "true"
            properties.setdefault("s3.force-virtual-addressing", str(not is_path_style))
        return load_file_io(properties)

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

    def open(self, location: str) -> Any:
        """A binary file that can seek."""
        path = _local_path(location)
        return path.open("rb") if path else self.io.new_input(location).open()

    def read(self, location: str) -> bytes:
        with self.open(location) as stream:
            return bytes(stream.read())

    def exists(self, location: str) -> bool:
        try:
            path = _local_path(location)
            return path.exists() if path else self.io.new_input(location).exists()
        except OSError as error:
            raise WapError(f"Cannot tell whether {location} exists: {error.strerror or error}.") from error

    def delete(self, location: str) -> None:
        try:
            if path := _local_path(location):
                path.with_name(f".{path.name}.crc").unlink(missing_ok=True)  # Hadoop's checksum.
                path.unlink(missing_ok=True)
            else:
                self.io.delete(location)
        except FileNotFoundError:
            return
        except OSError as error:
            raise WapError(f"Cannot delete {location}: {error.strerror or error}.") from error

    def write_metadata(self, location: str, document: Mapping[str, Any]) -> None:
        data = json.dumps(document, separators=(",", ":")).encode()
        self.write(location, gzip.compress(data) if location.endswith(".gz.metadata.json") else data)

    def write(self, location: str, data: bytes) -> None:
        """The file is on disk when this returns, so that a pointer to it survives a power cut."""
        try:
            if path := _local_path(location):
                with path.open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            else:
                with self.io.new_output(location).create() as stream:
                    stream.write(data)
        except OSError as error:
            raise WapError(f"Cannot write {location}: {error.strerror or error}.") from error


def canonical(location: str) -> str:
    """One spelling for the several that a file has."""
    path = _local_path(location)
    return str(path) if path else re.sub(r"^s3[an]:", "s3:", location)


def is_within(location: str, folder: str) -> bool:
    return canonical(location).startswith(canonical(folder).rstrip("/") + "/")


def _local_path(location: str) -> Path | None:
    # Hadoop does not percent-encode its paths, so they are not URLs to be parsed.
    if location.startswith(("file:", "/")):
        return Path("/" + location.removeprefix("file:").lstrip("/"))
    return None
