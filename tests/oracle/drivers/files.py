"""A warehouse on disk, and a stand-in for it in memory."""

import io
import json
import marshal
from pathlib import Path

import fastavro

_LONGS = (
    "sequence_number",
    "min_sequence_number",
    "added_snapshot_id",
    *(f"{kind}_rows_count" for kind in ("added", "existing", "deleted")),
)
_INTS = ("content", "partition_spec_id", *(f"{kind}_files_count" for kind in ("added", "existing", "deleted")))


def _record(name, **types):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": each} for key, each in types.items()]}


_LIST = _record("manifest_file", manifest_path="string", **dict.fromkeys(_LONGS, "long"), **dict.fromkeys(_INTS, "int"))
_DATA_FILE = _record("r2", content="int", file_path="string", record_count="long", file_size_in_bytes="long")
_MANIFEST = _record("manifest_entry", status="int", snapshot_id="long", data_file=_DATA_FILE)


class DiskFiles:
    def __init__(self, now_ms):
        self.now_ms = now_ms

    def _write(self, path, data):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)

    def document(self, path):
        return json.loads(Path(path).read_bytes())

    def write_document(self, path, document):
        self._write(path, json.dumps(document).encode())

    def records(self, path):
        return list(fastavro.reader(io.BytesIO(Path(path).read_bytes())))

    def write_records(self, path, records):
        fastavro.writer(buffer := io.BytesIO(), _LIST if "/snap-" in path else _MANIFEST, records)
        self._write(path, buffer.getvalue())

    def write_data(self, path):
        self._write(path, b"")

    def under(self, folder):
        return [str(each) for each in Path(folder).rglob("*") if each.is_file()]

    def delete(self, path):
        Path(path).unlink()


class MemoryFiles:
    """Documents are kept as they are given, and manifests in `QuickAvro`'s form."""

    def __init__(self, now_ms):
        self.now_ms, self.contents, self.parsed = now_ms, {}, {}
        self.document, self.write_document = self.contents.__getitem__, self.contents.__setitem__
        self.delete = self.contents.pop

    def records(self, path):
        return marshal.loads(self.contents[path])

    def write_records(self, path, records):
        self.contents[path] = marshal.dumps(records)

    def write_data(self, path):
        self.contents[path] = b""

    def under(self, folder):
        return [each for each in self.contents if each.startswith(f"{folder}/")]


class QuickAvro:
    class reader(list):
        metadata = {"avro.schema": "{}"}

        def __init__(self, stream):
            super().__init__(marshal.loads(stream.read()))

    @staticmethod
    def writer(stream, schema, records, *_, **__):
        stream.write(marshal.dumps(list(records)))


def memory_storage(storage_class, metadata_class, driver):
    class MemoryStorage(storage_class):
        def _read_metadata(self, location):
            if location not in driver.files.contents:
                return super()._read_metadata(location)
            if location not in driver.files.parsed:
                driver.files.parsed[location] = metadata_class(location, driver.files.contents[location])
            return driver.files.parsed[location]

        def read(self, location):
            if location not in driver.files.contents:
                raise FileNotFoundError(2, "No such file or directory")
            return driver.files.contents[location]

        def exists(self, location):
            return location in driver.files.contents

        def write(self, location, data):
            driver.files.contents[location] = data

        def uuid_at(self, location):
            return self.metadata(location).uuid if self.exists(location) else None

        write_metadata = write

    return MemoryStorage
