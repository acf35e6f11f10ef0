"""The ways to reach a file. Each raises `OSError`."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pyiceberg.io import FileIO


class Files(Protocol):
    def open(self, location: str) -> Any:
        """A binary file that can seek."""

    def read(self, location: str) -> bytes:
        with self.open(location) as stream:
            return bytes(stream.read())

    def exists(self, location: str) -> bool: ...

    def delete(self, location: str) -> None: ...

    def write(self, location: str, data: bytes) -> None: ...


class LocalFiles(Files):
    def open(self, location: str) -> Any:
        return local_path(location).open("rb")

    def exists(self, location: str) -> bool:
        return local_path(location).exists()

    def delete(self, location: str) -> None:
        path = local_path(location)
        path.with_name(f".{path.name}.crc").unlink(missing_ok=True)  # Hadoop's checksum.
        path.unlink(missing_ok=True)

    def write(self, location: str, data: bytes) -> None:
        """The file is on disk when this returns, so that a pointer to it survives a power cut."""
        with local_path(location).open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


class PyIcebergFiles(Files):
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = properties

    @cached_property
    def _io(self) -> "FileIO":
        from pyiceberg.io import load_file_io  # Takes a second to import; local files do without.

        properties = {key: value for key, value in self._properties.items() if key != "warehouse"}  # It may be a name.
        if "s3.endpoint" in properties:  # Java's name, and the opposite default.
            is_path_style = properties.get("s3.path-style-access", "false").lower() == "true"
            properties.setdefault("s3.force-virtual-addressing", str(not is_path_style))
        return load_file_io(properties)

    def open(self, location: str) -> Any:
        return self._io.new_input(location).open()

    def exists(self, location: str) -> bool:
        return self._io.new_input(location).exists()

    def delete(self, location: str) -> None:
        self._io.delete(location)

    def write(self, location: str, data: bytes) -> None:
        with self._io.new_output(location).create() as stream:
            stream.write(data)


def is_local(location: str) -> bool:
    return location.startswith(("file:", "/"))


def is_on_s3(location: str) -> bool:
    return location.startswith(("s3:", "s3a:", "s3n:"))


def local_path(location: str) -> Path:
    # Hadoop does not percent-encode its paths, so they are not URLs to be parsed.
    return Path("/" + location.removeprefix("file:").lstrip("/"))
