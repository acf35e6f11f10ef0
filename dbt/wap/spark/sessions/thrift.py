"""A session on a Spark Thrift server."""

import contextlib
import datetime
import getpass
import json
import logging
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pyhive import exc, hive
from TCLIService.ttypes import TOperationState
from thrift.Thrift import TException
from thrift.transport import TSocket, TTransport
from thrift_sasl import TSaslClientTransport

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.settings import Server
from dbt.wap.core.statements import Statement
from dbt.wap.core.types import Field, parse_type
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.errors import trace_message
from dbt.wap.spark.sessions.remote import ConnectionLostError, RemoteSession, T
from dbt.wap.spark.sessions.rows import Rows
from dbt.wap.spark.sessions.session import Destination, Result

_WAITING = (TOperationState.INITIALIZED_STATE, TOperationState.PENDING_STATE, TOperationState.RUNNING_STATE)
_NO_PYTHON = "A Thrift server runs no Python. Use `method: connect` or `method: session`."
_HANDSHAKE_SECONDS = 120

# Both log each statement and setting, secrets among them, and thrift prints a traceback for a refused connection.
for _name in ("pyhive", "thrift", TSocket.__name__):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class ThriftSession(RemoteSession):
    def __init__(self, launch: Launch, destination: Destination, history: Sequence[str] = ()) -> None:
        # A socket carries one exchange at a time, and the threads of `dbt source freshness` share a session.
        self._turn = threading.RLock()
        super().__init__(launch, destination, history)

    def _connected_for(self, work: Callable[[], T]) -> T:
        with self._turn:
            return super()._connected_for(work)

    def _connect(self, settings: dict[str, str]) -> None:
        # Only this spelling, given as the session opens, is in force before the catalog is first used.
        configuration = {f"set:hiveconf:{key}": value for key, value in settings.items()}
        socket, self._transport = _transport(self._server)
        socket.setTimeout(_HANDSHAKE_SECONDS * 1000)
        with _translated():
            self._connection = hive.connect(
                thrift_transport=self._transport,
                username=self._server.user,
                database=self._destination.catalog,
                configuration=configuration,
            )
        socket.setTimeout(None)

    def _disconnect(self) -> None:
        with contextlib.suppress(SparkError), _translated():
            self._connection.close()

    def _is_alive(self) -> bool:
        try:
            self._send("set spark.sql.defaultCatalog")
        except SparkError:
            return False
        return True

    def _send(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        if limit is not None and Statement(sql).is_query:  # The server collects every row before it sends one.
            sql = f"({sql}\n) limit {limit}"
        with self._turn, _translated(sql):
            cursor = self._connection.cursor(arraysize=10_000)
            cursor.execute(sql, async_=True)
            self._await(cursor, sql)
            described = [(name, kind.removesuffix("_TYPE").lower()) for name, kind, *_ in cursor.description or ()]
            # A statement that returns nothing is said to return this.
            columns = () if described == [("Result", "string")] else tuple(Field(*each) for each in described)
            rows = [_typed(columns, row) for row in cursor.fetchall()[:limit]] if columns and fetch else []
            cursor.close()
        return Result(columns, rows)

    def _await(self, cursor: Any, sql: str) -> None:
        timeout = self._server.query_timeout
        started = time.monotonic()
        try:
            while (status := cursor.poll(get_progress_update=False)).operationState in _WAITING:
                waited = time.monotonic() - started
                if self._cancelled or (timeout and waited > timeout):
                    cursor.cancel()
                    raise SparkError(
                        "Cancelled." if self._cancelled else f"Cancelled after `query_timeout`, {timeout} s."
                    )
                time.sleep(min(waited / 10, 1))
        except KeyboardInterrupt:
            self._connected = False
            self._transport.close()  # The server cancels the work of a connection that ends.
            raise
        if status.operationState != TOperationState.FINISHED_STATE:
            raise SparkError(trace_message(status.errorMessage or "The server ended the statement.", sql))

    def _describe(self, query: str) -> tuple[Field, ...]:
        rows = self._send(f"describe query {query}").rows
        return tuple(Field(name, parse_type(kind), comment=comment) for name, kind, comment in rows)

    def stage_rows(self, name: str, rows: Rows) -> None:
        self._guarded(lambda: self._send(rows.as_view(name)))

    def stage(self, name: str, data: object) -> None:
        raise WapError(_NO_PYTHON)

    def call(self, work: Callable[[Any], object]) -> None:
        raise WapError(_NO_PYTHON)


class _TlsSocket(TSocket.TSocket):  # type: ignore[misc]
    """Thrift's own hides why a handshake failed."""

    def open(self) -> None:
        super().open()
        plain: Any = self.handle  # type: ignore[has-type]
        self.handle = ssl.create_default_context().wrap_socket(plain, server_hostname=self.host)


def _transport(server: Server) -> tuple[Any, Any]:
    socket = (_TlsSocket if server.use_ssl else TSocket.TSocket)(server.host, server.port)
    if server.auth == "NOSASL":
        return socket, TTransport.TBufferedTransport(socket)
    mechanism = "GSSAPI" if server.auth == "KERBEROS" else "PLAIN"

    def client() -> Any:
        login = {"username": server.user or getpass.getuser(), "password": server.password or "unused"}
        return hive.get_installed_sasl(
            host=server.host, sasl_auth=mechanism, service=server.kerberos_service_name, **login
        )

    return socket, TSaslClientTransport(client, mechanism, socket)


@contextlib.contextmanager
def _translated(sql: str = "") -> Iterator[None]:
    try:
        yield
    except exc.Error as error:
        status = getattr(error.args[0], "status", None)
        raise SparkError(trace_message(getattr(status, "errorMessage", None) or str(error), sql)) from None
    except (TException, OSError, EOFError) as error:
        raise ConnectionLostError(str(getattr(error, "inner", None) or error) or type(error).__name__) from None


def _typed(columns: tuple[Field, ...], row: tuple[Any, ...]) -> tuple[Any, ...]:
    """The values as the other methods give them. Thrift sends dates and nested values as text."""
    return tuple(
        value if value is None else _value(str(each.type), value) for each, value in zip(columns, row, strict=True)
    )


def _value(kind: str, value: Any) -> Any:
    with contextlib.suppress(ValueError):
        if kind == "date":
            return datetime.date.fromisoformat(value)
        if kind in ("array", "struct", "map"):
            return json.loads(value)
    return value.hex() if isinstance(value, bytes) else value
