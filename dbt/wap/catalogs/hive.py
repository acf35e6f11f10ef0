"""A Hive Metastore: each pointer is swapped under its lock, and on the condition that it has not moved."""

import contextlib
import getpass
import logging
import socket
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlparse

from hive_metastore import ThriftHiveMetastore, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TException
from thrift.transport import TSocket, TTransport

from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.catalogs.shared.metastore import POINTER, hive_type, parameters_for, pointer_in
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import ConflictError, RefusedError, WapError
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Change, Changes, Kind, Pointer
from dbt.wap.iceberg.metadata import Metadata

logging.getLogger(TSocket.__name__).setLevel(logging.CRITICAL)  # It prints a traceback for a refused connection.

_TIMEOUT_SECONDS = 120
_LOCK_SECONDS = 180
_VIEW = "VIRTUAL_VIEW"
_REFUSALS = (ttypes.InvalidObjectException, ttypes.InvalidOperationException, ttypes.NoSuchObjectException)


class HiveMain(LazyMain):
    @property
    def _locks(self) -> bool:
        return self._settings.properties.get("iceberg.engine.hive.lock-enabled", "true").lower() != "false"

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            transport = self._connect()
            try:
                yield ThriftHiveMetastore.Client(TBinaryProtocol(transport))
            finally:
                transport.close()
        except _REFUSALS as error:
            raise RefusedError(f"The Hive Metastore refused: {error.message}") from None
        except (TException, OSError) as error:
            cause = getattr(error, "message", None) or error
            raise WapError(f"The Hive Metastore at {self._settings.uri} failed: {cause}") from None

    def _connect(self) -> Any:
        *preferred, last = self._settings.uri.split(",")
        for uri in preferred:
            with contextlib.suppress(TException):
                return self._open(uri)
        return self._open(last)

    def _open(self, uri: str) -> Any:
        address, properties = urlparse(uri.strip()), self._settings.properties
        plain = TSocket.TSocket(address.hostname, address.port or 9083)
        plain.setTimeout(_TIMEOUT_SECONDS * 1000)
        if properties.get("hive.kerberos-authentication", "").lower() == "true":
            service = properties.get("hive.kerberos-service-name", "hive")
            transport = TTransport.TSaslClientTransport(plain, host=address.hostname, service=service)
        else:
            transport = TTransport.TBufferedTransport(plain)
        transport.open()
        return transport

    def _schema_names(self) -> list[str]:
        with self._client() as client:
            return list(client.get_all_databases())

    def _schema_properties(self, schema: str) -> Mapping[str, str] | None:
        with self._client() as client, contextlib.suppress(ttypes.NoSuchObjectException):
            database = client.get_database(schema)
            named = {"location": database.locationUri, "comment": database.description}
            return {**(database.parameters or {}), **{key: value for key, value in named.items() if value}}
        return None

    def _relation_kinds(self, schema: str) -> Mapping[str, Kind]:
        with self._client() as client:
            views = set(client.get_tables_by_type(schema, "*", _VIEW))
            return {name: "view" if name in views else "table" for name in client.get_all_tables(schema)}

    def _pointer(self, name: str) -> Pointer | None:
        with self._client() as client:
            entry = _entry(client, name)
        return entry and pointer_in(entry.parameters)

    def _write_schema(self, schema: str, now: Mapping[str, str] | None, wanted: Mapping[str, str]) -> None:
        parameters = dict(wanted)
        location = parameters.pop("location", None) or f"{self._settings.warehouse}/{schema}"
        database = ttypes.Database(schema, parameters.pop("comment", None), location, parameters)
        with self._client() as client, contextlib.suppress(ttypes.AlreadyExistsException):
            if now is None:
                client.create_database(database)
            else:
                client.alter_database(schema, database)

    def _drop_schema(self, schema: str) -> None:
        with self._client() as client:
            client.drop_database(schema, deleteData=False, cascade=False)

    def clean_up(self, changes: Changes) -> None:
        """Between attempts, a lock with the mark of these changes is a dead publisher's."""
        marks = {_mark(name, change) for name, change in changes.relations.items()}
        if self._locks:
            with self._client() as client:
                for schema in {split_name(name)[0] for name in changes.relations}:
                    for lock in client.show_locks(ttypes.ShowLocksRequest(dbname=schema)).locks or ():
                        if lock.agentInfo in marks:
                            _unlock(client, lock.lockid)

    def _write_relations(self, changes: Changes) -> None:
        with self._client() as client:
            for name, change in changes.relations.items():
                # No generator may hold the lock: Thrift's exceptions are frozen, and cannot pass through one.
                lock = _lock(client, name, _mark(name, change)) if self._locks else None
                try:
                    self._swap(client, name, change)
                finally:
                    if lock is not None:
                        _unlock(client, lock)

    def _swap(self, client: Any, name: str, change: Change[Pointer]) -> None:
        schema, table = split_name(name)
        entry = _entry(client, name)
        if (entry is None) != (change.before is None) or (entry and pointer_in(entry.parameters)) != change.before:
            raise ConflictError([name])
        if change.after is None:
            client.drop_table(schema, table, deleteData=False)
            return
        new = entry or ttypes.Table(table, schema, getpass.getuser(), int(time.time()), 0, partitionKeys=[])
        replaced = change.before and self._storage.metadata(change.before.location)
        _describe(new, self._storage.metadata(change.after.location), replaced)
        try:
            if change.before is None:
                client.create_table(new)
            else:
                _alter(client, new, change.before.location)
        except (ttypes.AlreadyExistsException, ttypes.MetaException) as error:
            if isinstance(error, ttypes.AlreadyExistsException) or "has been modified" in str(error.message):
                raise ConflictError([name]) from None
            raise


def _mark(name: str, change: Change[Pointer]) -> str:
    versions = [each.location if each else "" for each in (change.before, change.after)]
    return f"dbt-spark-wap-{sha256(' '.join([name, *versions]))[:32]}"


def _lock(client: Any, name: str, mark: str) -> int:
    part = ttypes.LockComponent(ttypes.LockType.EXCLUSIVE, ttypes.LockLevel.TABLE, *split_name(name))
    lock = client.lock(
        ttypes.LockRequest([part], user=getpass.getuser(), hostname=socket.gethostname(), agentInfo=mark)
    )
    deadline = time.monotonic() + _LOCK_SECONDS
    while lock.state == ttypes.LockState.WAITING and time.monotonic() < deadline:
        time.sleep(0.2)
        lock = client.check_lock(ttypes.CheckLockRequest(lock.lockid))
    if lock.state != ttypes.LockState.ACQUIRED:
        _unlock(client, lock.lockid)
        raise WapError(f"Someone else has held the metastore's lock on {name} for {_LOCK_SECONDS} seconds.")
    return int(lock.lockid)


def _unlock(client: Any, lock: int) -> None:
    with contextlib.suppress(TException, OSError):
        client.unlock(ttypes.UnlockRequest(lock))


def _alter(client: Any, entry: Any, expected: str) -> None:
    condition = {"expected_parameter_key": POINTER, "expected_parameter_value": expected}
    context = ttypes.EnvironmentContext({"DO_NOT_UPDATE_STATS": "true", **condition})
    try:
        client.alter_table_with_environment_context(entry.dbName, entry.tableName, entry, context)
    except ttypes.InvalidOperationException as error:
        if "types incompatible" not in str(error.message) or not entry.sd.cols:
            raise
        # The column list only mirrors Iceberg's, which a replace may change in any way. Hive compares it by position.
        columns, entry.sd.cols = entry.sd.cols, []
        _alter(client, entry, expected)
        entry.sd.cols = columns
        _alter(client, entry, entry.parameters[POINTER])


def _entry(client: Any, name: str) -> Any:
    with contextlib.suppress(ttypes.NoSuchObjectException):
        try:
            return client.get_table_req(ttypes.GetTableRequest(*split_name(name))).table
        except TApplicationException:  # Before Hive 2.3.
            return client.get_table(*split_name(name))
    return None


def _describe(entry: Any, metadata: Metadata, replaced: Metadata | None) -> None:
    columns = [
        ttypes.FieldSchema(each.name, hive_type(each), each.comment and each.comment[:255])
        for each in metadata.stored_columns
    ]
    entry.sd = entry.sd or ttypes.StorageDescriptor(
        inputFormat="org.apache.hadoop.mapred.FileInputFormat",
        outputFormat="org.apache.hadoop.mapred.FileOutputFormat",
        serdeInfo=ttypes.SerDeInfo(serializationLib="org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"),
    )
    entry.sd.cols, entry.sd.location = columns, metadata.document["location"]
    entry.tableType = _VIEW if metadata.is_view else "EXTERNAL_TABLE"
    entry.viewOriginalText = entry.viewExpandedText = metadata.view_sql if metadata.is_view else None
    entry.parameters = parameters_for(metadata, entry.parameters or {}, replaced)
    if metadata.is_view:
        entry.parameters.pop("EXTERNAL", None)
