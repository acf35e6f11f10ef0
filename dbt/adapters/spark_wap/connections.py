"""dbt's connections, each a claim on one of the command's Spark sessions."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any

from dbt.adapters.contracts.connection import AdapterResponse, Connection, ConnectionState
from dbt.adapters.events.types import ConnectionUsed, SQLQuery, SQLQueryStatus
from dbt.adapters.spark.connections import SparkConnectionManager
from dbt_common.events.contextvars import get_node_info
from dbt_common.events.functions import fire_event

from dbt.adapters.spark_wap.adapter_type import ADAPTER_TYPE
from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.data_tests import gives_verdict
from dbt.adapters.spark_wap.lifecycle.context import CommandContext
from dbt.adapters.spark_wap.lifecycle.reuse import NodeReuse
from dbt.adapters.spark_wap.lifecycle.verdicts import PASS, answer
from dbt.adapters.spark_wap.project.definitions import Compiled
from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.files import located, path_in
from dbt.wap.core.secrets import without_secrets
from dbt.wap.core.statements import MAINTENANCE_PROCEDURES, split
from dbt.wap.core.words import count
from dbt.wap.reuse.work import Decision
from dbt.wap.spark.sessions.bindings import bind
from dbt.wap.spark.sessions.pool import SessionPool
from dbt.wap.spark.sessions.session import Result, Session
from dbt.wap.write.execute import Execution, Executor

if TYPE_CHECKING:
    import agate


@dataclass
class SparkWapResponse(AdapterResponse):
    branch: str | None = None
    snapshot_id: str | None = None
    reuse: dict[str, str] | None = None


@dataclass
class Handle:
    """It has no session until a statement needs one, so commands that read only metadata start no JVM."""

    session: Session | None = None
    pool: SessionPool | None = None  # Set if the session is borrowed.
    cancelled: bool = False
    responses: list[SparkWapResponse] = field(default_factory=list)
    cached: list[str] = field(default_factory=list)  # Temporary views whose rows Spark is holding.
    is_metered: bool = False
    scanned: tuple[int, int] | None = None  # If so, by its session before the node's build.

    def cancel(self) -> None:
        self.cancelled = True
        if self.session is not None:
            self.session.cancel()

    def close(self) -> None:
        while self.cached and self.session is not None:
            with suppress(WapError):
                self.session.run(f"uncache table if exists {self.cached.pop()}")
        if self.pool is not None and self.session is not None:
            self.session.activity()  # What this node read is not the next one's.
            self.pool.give_back(self.session)
        self.session = self.pool = None


@dataclass(frozen=True)
class Cursor:
    """The part of a DB-API cursor that dbt and packages read."""

    result: Result
    response: SparkWapResponse

    @property
    def description(self) -> list[tuple[Any, ...]] | None:
        return [(column.name, str(column.type), *[None] * 5) for column in self.result.columns] or None

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self.result.rows)

    def fetchmany(self, size: int) -> list[tuple[Any, ...]]:
        return list(self.result.rows[:size])

    def fetchone(self) -> tuple[Any, ...] | None:
        return self.result.rows[0] if self.result.rows else None


class SparkWapConnectionManager(SparkConnectionManager):
    TYPE = ADAPTER_TYPE

    command: CommandContext
    reuse: NodeReuse

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            connection.handle, connection.state = Handle(), ConnectionState.OPEN
        return connection

    @contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        with messages.user_errors():
            yield

    def begin(self) -> None:
        """Spark has no transactions. The branch is the transaction."""

    @classmethod
    def get_response(cls, cursor: Cursor) -> AdapterResponse:
        return cursor.response

    @classmethod
    def data_type_code_to_name(cls, type_code: Any) -> str:
        return str(type_code)

    @property
    def node(self) -> Any:
        """The node that this thread is running. dbt names the connection after it."""
        manifest, name = self.command.manifest, self.get_thread_connection().name
        return getattr(manifest, "nodes", {}).get(name) or getattr(manifest, "unit_tests", {}).get(name)

    @property
    def handle(self) -> Handle:
        """This thread's."""
        handle: Handle = self.get_thread_connection().handle
        return handle

    def session(self) -> Session:
        handle = self.handle
        if handle.session is None:
            pool = self.command.workspace().sessions
            if self.node is None:
                handle.session = pool.shared()
            else:
                handle.session, handle.pool = pool.borrow(), pool
        if handle.cancelled:
            raise SparkError("Cancelled.")
        if handle.is_metered and handle.scanned is None:
            handle.scanned = handle.session.scanned()
        return handle.session

    def decide_on_reuse(self, compiled: Callable[[], Compiled]) -> Decision:
        session = self.handle.session
        return self.reuse.decide(self.node, compiled, has_changed_session=bool(session and not session.is_pristine))

    def writing(self, session: Session) -> AbstractContextManager[object]:
        running, node = self.command.running, self.node
        return running.builds.writing(node and node.unique_id, session) if running else nullcontext()

    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[AdapterResponse, "agate.Table"]:
        from dbt_common.clients.agate_helper import empty_table

        cursor = self._run(self._add_query_comment(sql), fetch=fetch, limit=limit or None)
        return cursor.response, self.get_result_from_cursor(cursor, None) if fetch else empty_table()

    def add_query(
        self,
        sql: str,
        auto_begin: bool = True,
        bindings: Any = None,
        abridge_sql_log: bool = False,
        *_: Any,
        **__: Any,
    ) -> tuple[Connection, Cursor]:
        """Never retries: a write whose outcome is unknown must not be sent again."""
        with messages.user_errors():
            bound = bind(sql, bindings) if bindings else sql
        return self.get_thread_connection(), self._run(bound, logged=f"{sql[:512]}..." if abridge_sql_log else sql)

    def maintain(self, call: str) -> None:
        """Runs a procedure at once, which a user's hook would have held back until the publish."""
        self._run(call, holds=frozenset())

    def _run(
        self,
        sql: str,
        *,
        fetch: bool = True,
        limit: int | None = None,
        logged: str | None = None,
        holds: frozenset[str] = MAINTENANCE_PROCEDURES,
    ) -> Cursor:
        connection, started = self.get_thread_connection(), perf_counter()
        name, node_info = connection.name or "", get_node_info()
        fire_event(ConnectionUsed(conn_type=self.TYPE, conn_name=name, node_info=node_info))
        fire_event(SQLQuery(conn_name=name, sql=without_secrets(logged or sql), node_info=node_info))
        with messages.user_errors():
            executor = Executor(self.command.workspace(), self.session, self.writing, holds, self._source_paths)
            executions = self._execute(executor, sql, fetch=fetch, limit=limit)
            if self.node is None:
                self.command.session_setup += [each.sql for each in split(sql) if each.shapes_session]
            response = self._account(executor, executions)
        fire_event(SQLQueryStatus(status=str(response), elapsed=perf_counter() - started, node_info=node_info))
        return Cursor(executions[-1].result if executions else Result(), response)

    def _source_paths(self) -> list[str]:
        paths = (
            path_in(each.schema, each.identifier) for each in getattr(self.command.manifest, "sources", {}).values()
        )
        return [located(path, self.command.workspace().settings.root) for path in paths if path]

    def _execute(self, executor: Executor, sql: str, *, fetch: bool, limit: int | None) -> list[Execution]:
        node = self.node
        if node is None or node.resource_type != "test" or not fetch or not gives_verdict(sql):
            return executor.run(sql, fetch=fetch, limit=limit)
        facts, handle = self.command.facts[node.unique_id], self.handle
        if node.compiled_code and self.decide_on_reuse(lambda: Compiled(node.compiled_code)).is_spared:
            facts.audit = "reused"
            return [Execution(PASS)]
        if attempt := self.reuse.attempt(node):
            attempt.examine_plain(sql)
        executions: list[Execution] = []

        def run() -> Result:
            self.reuse.examine(node)
            executions.extend(executor.run(sql, limit=limit))
            return executions[-1].result

        result = answer(sql, executor, facts, self.command.running.tests_of if self.command.running else {}, run)
        if handle.session is not None:
            facts.activity.append(handle.session.activity())
        return executions or [Execution(result)]

    def _account(self, executor: Executor, executions: list[Execution]) -> SparkWapResponse:
        for execution in executions:
            if execution.held:
                messages.info(f"{execution.held} is held back: it runs on main after the publish.")
        written = [change for execution in executions for change in execution.written.values()]
        rows = sum(map(executor.rows_written, written))
        has_rows = any(map(executor.holds_rows, written))
        return self.respond(f"OK {count(rows, 'row')}" if has_rows else "OK", rows)

    def respond(self, message: str, rows: int = 0) -> SparkWapResponse:
        response = SparkWapResponse(message, rows_affected=rows, branch=self.command.workspace().name)
        if self.node is not None:
            self.handle.responses.append(response)
        return response
