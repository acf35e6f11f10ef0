"""AWS Glue: each pointer is swapped on the condition that the table's version has not moved."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from pyiceberg.catalog import glue

from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.catalogs.shared.metastore import hive_type, parameters_for, pointer_in
from dbt.wap.core.errors import ConflictError, ForbiddenError, RefusedError, WapError
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Change, Changes, Kind, Pointer
from dbt.wap.iceberg import aws
from dbt.wap.iceberg.metadata import Metadata

_ABSENT = "EntityNotFoundException"
_RACES = ("ConcurrentModificationException", "AlreadyExistsException", "VersionMismatchException", _ABSENT)
_KEYS = (".access-key-id", ".secret-access-key", ".session-token")
_OTHER_FOLDERS = ("write.data.path", "write.metadata.path")
_KEPT = ("Owner", "Retention", "Description")


@cache
def _client(**properties: str) -> Any:
    """Making one reads megabytes of service descriptions."""
    role = {"botocore_session": aws.session_for(properties)} if aws.ROLE in properties else {}
    if role:  # As in Spark, the role comes first.
        properties = {key: value for key, value in properties.items() if not key.endswith(_KEYS)}
    return glue.GlueCatalog("glue", None, **properties, **role).glue


class GlueMain(LazyMain):
    has_views = False

    @contextlib.contextmanager
    def _calling(self, *tolerated: str, about: str | None = None) -> Iterator[Any]:
        try:
            yield _client(**self._settings.properties)
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if about is not None and code in _RACES:
                raise ConflictError([about]) from None
            if code == "AccessDeniedException":
                raise ForbiddenError(f"Glue said: {error}") from None
            if code not in tolerated:
                is_final = error.response["ResponseMetadata"]["HTTPStatusCode"] < 500 and "Throttl" not in code
                raise (RefusedError if is_final else WapError)(f"Glue said: {error}") from None
        except BotoCoreError as error:
            raise WapError(f"Cannot use Glue: {error}. Check `catalog.properties`, and the AWS credentials.") from None

    def _schema_names(self) -> list[str]:
        with self._calling() as client:
            pages = client.get_paginator("get_databases").paginate()
            return [each["Name"] for page in pages for each in page["DatabaseList"]]

    def _schema_properties(self, schema: str) -> Mapping[str, str] | None:
        with self._calling(_ABSENT) as client:
            database = client.get_database(Name=schema)["Database"]
            named = {"location": database.get("LocationUri"), "comment": database.get("Description")}
            return {**database.get("Parameters", {}), **{key: value for key, value in named.items() if value}}
        return None

    def _relation_kinds(self, schema: str) -> Mapping[str, Kind]:
        with self._calling(_ABSENT) as client:
            pages = client.get_paginator("get_tables").paginate(
                DatabaseName=schema, AttributesToGet=["NAME", "TABLE_TYPE"]
            )
            tables = [each for page in pages for each in page["TableList"]]
            return {each["Name"]: "view" if each.get("TableType") == "VIRTUAL_VIEW" else "table" for each in tables}
        return {}

    def _entry(self, name: str) -> Mapping[str, Any]:
        schema, table = split_name(name)
        with self._calling(_ABSENT) as client:
            return dict(client.get_table(DatabaseName=schema, Name=table)["Table"])
        return {}

    def _pointer(self, name: str) -> Pointer | None:
        return pointer_in(self._entry(name).get("Parameters"))

    def _write_schema(self, schema: str, now: Mapping[str, str] | None, wanted: Mapping[str, str]) -> None:
        parameters = dict(wanted)
        named = {"LocationUri": parameters.pop("location", None), "Description": parameters.pop("comment", None)}
        database = {"Name": schema, "Parameters": parameters, **{key: each for key, each in named.items() if each}}
        with self._calling("AlreadyExistsException") as client:
            if now is None:
                client.create_database(DatabaseInput=database)
            else:
                client.update_database(Name=schema, DatabaseInput=database)

    def _drop_schema(self, schema: str) -> None:
        if self._relation_kinds(schema):  # Glue would drop them with it.
            raise ConflictError([schema])
        with self._calling(_ABSENT) as client:
            client.delete_database(Name=schema)

    def _write_relations(self, changes: Changes) -> None:
        for name, change in changes.relations.items():
            self._swap(name, change)

    def _swap(self, name: str, change: Change[Pointer]) -> None:
        schema, table = split_name(name)
        entry = self._entry(name)
        if bool(entry) != bool(change.before) or pointer_in(entry.get("Parameters")) != change.before:
            raise ConflictError([name])
        with self._calling(about=name) as client:
            if change.after is None:
                client.delete_table(DatabaseName=schema, Name=table)
                return
            replaced = change.before and self._storage.metadata(change.before.location)
            new = _describe(table, entry, self._storage.metadata(change.after.location), replaced)
            if entry:
                archive = self._settings.properties.get("glue.skip-archive", "true").lower() == "false"
                client.update_table(
                    DatabaseName=schema, TableInput=new, VersionId=entry["VersionId"], SkipArchive=not archive
                )
            else:
                client.create_table(DatabaseName=schema, TableInput=new)


def _describe(table: str, old: Mapping[str, Any], metadata: Metadata, replaced: Metadata | None) -> dict[str, Any]:
    columns = [
        {
            "Name": column.name,
            "Type": hive_type(column),
            "Parameters": {
                "iceberg.field.id": str(stored["id"]),
                "iceberg.field.optional": str(not column.required).lower(),
                "iceberg.field.current": "true",
            },
            **({"Comment": " ".join(column.comment.split())[:255]} if column.comment else {}),
        }
        for column, stored in zip(metadata.stored_columns, metadata.schema["fields"], strict=True)
    ]
    comment = metadata.properties.get("comment")
    # Lake Formation lends access to these too.
    folders = {each for key in _OTHER_FOLDERS if (each := metadata.properties.get(key))}
    folders |= set(old.get("StorageDescriptor", {}).get("AdditionalLocations", ()))
    more = {"AdditionalLocations": sorted(folders)} if folders else {}
    return {
        **{key: old[key] for key in _KEPT if key in old},
        **({"Description": comment[:2048]} if comment else {}),
        "Name": table,
        "TableType": "EXTERNAL_TABLE",
        "Parameters": parameters_for(metadata, old.get("Parameters", {}), replaced),
        "StorageDescriptor": {"Columns": columns, "Location": metadata.document["location"], **more},
    }
