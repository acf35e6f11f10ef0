"""The entry that Hive and Glue keep for an Iceberg relation, beside its pointer."""

from collections.abc import Mapping

from dbt.wap.core.pointers import Kind, Pointer
from dbt.wap.core.types import Field
from dbt.wap.iceberg.metadata import Metadata

POINTER = "metadata_location"
_KINDS: Mapping[str, Kind] = {"ICEBERG": "table", "ICEBERG-VIEW": "view"}
# Iceberg's writers copy these from the metadata. A stale one would mislead.
_DERIVED = ("current-", "default-", "snapshot-count", "numRows", "numFiles", "totalSize", "uuid")


def pointer_in(parameters: Mapping[str, str] | None) -> Pointer | None:
    kind = _KINDS.get((parameters or {}).get("table_type", "").upper())
    if kind is None or not parameters or POINTER not in parameters:
        return None
    return Pointer(kind, parameters[POINTER])


def parameters_for(metadata: Metadata, old: Mapping[str, str], replaced: Metadata | None) -> dict[str, str]:
    """What others have added to the old entry stays."""
    gone = replaced.properties if replaced else {}
    kept = {key: value for key, value in old.items() if key not in gone and not key.startswith(_DERIVED)}
    facts = {
        "previous_metadata_location": old.get(POINTER),
        "uuid": metadata.uuid,
        "current-snapshot-id": metadata.snapshot_id,
        "numRows": metadata.total("records"),
        "numFiles": metadata.total("data-files"),
        "totalSize": metadata.total("files-size"),
    }
    return {
        **kept,
        **metadata.properties,
        **{key: str(value) for key, value in facts.items() if value is not None},
        **({} if metadata.is_view else {"EXTERNAL": "TRUE"}),
        "table_type": "ICEBERG-VIEW" if metadata.is_view else "ICEBERG",
        POINTER: metadata.location,
    }


def hive_type(column: Field) -> str:
    spelt = str(column.type).replace("`", "").replace("timestamp_ntz", "timestamp")
    return "string" if spelt in ("variant", "time", "void") else spelt
