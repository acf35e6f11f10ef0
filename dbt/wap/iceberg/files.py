"""The ways to reach a file. Each raises `OSError`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from pyiceberg.io import FileIO


class Stored(NamedTuple):
    location: str
    size: int
    modified_ms: int


class Files(Protocol):
    def under(self, folder: str) -> list[Stored]:
        """At any depth. Empty if there is no such folder."""

    def open(self, location: str) -> Any:
        """A binary file that can seek."""

    def read(self, location: str) -> bytes:
        with self.open(location) as stream:
            return bytes(stream.read())

    def exists(self, location: str) -> bool: ...

    def delete(self, location: str) -> None: ...

    def write(self, location: str, data: bytes) -> None: ...


class LocalFiles(Files):
    def under(self, folder: str) -> list[Stored]:
        found = []
        for parent, _, names in os.walk(local_path(folder)):  # It follows no link to another folder.
            for path in (f"{parent}/{each}" for each in names):
                with suppress(FileNotFoundError):
                    facts = os.lstat(path)
                    found.append(Stored(path, facts.st_size, facts.st_mtime_ns // 1_000_000))
        return found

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

    def under(self, folder: str) -> list[Stored]:
        from pyarrow.fs import FileSelector
        from pyiceberg.io.pyarrow import PyArrowFileIO

        if not isinstance(self._io, PyArrowFileIO):
            raise OSError(f"{type(self._io).__name__} cannot list files")
        scheme, host, path = self._io.parse_location(folder, self._io.properties)
        listed = self._io.fs_by_scheme(scheme, host).get_file_info(FileSelector(path, True, True))
        files = (each for each in listed if each.is_file)
        return [Stored(folder + each.path.removeprefix(path), each.size, each.mtime_ns // 1_000_000) for each in files]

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
