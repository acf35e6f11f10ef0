"""What sessions on a Spark server share: each new connection proves its branch, and no statement is sent twice."""

import contextlib
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.statements import Statement
from dbt.wap.core.types import Field
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.session import (
    ACTIVITY,
    Activity,
    Destination,
    Result,
    Session,
    read_activity,
    session_settings,
)

T = TypeVar("T")


class ConnectionLostError(SparkError):
    pass


class RemoteSession(Session):
    """A server cannot copy a session, so one is copied, or made anew, by replaying what shaped it."""

    def __init__(self, launch: Launch, destination: Destination, history: Sequence[str] = ()) -> None:
        super().__init__(destination)
        self._launch = launch
        self._server = launch.server
        self._history = list(history)
        self._connected = False
        self._reconnect()

    @abstractmethod
    def _connect(self, settings: dict[str, str]) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _is_alive(self) -> bool:
        """Whether the server still has this very session, and not a new one with its own defaults."""

    @abstractmethod
    def _describe(self, query: str) -> tuple[Field, ...]: ...

    def _equip(self) -> None:
        """Gives a new connection the adapter's jar, where it can be sent."""
        return

    def _abandon(self) -> None:
        self.close()  # The next statement gets a new connection.

    def _reconnect(self) -> None:
        self.close()
        for tries_left in range(self._server.connect_retries, -1, -1):
            try:
                self._connect(session_settings(self._launch.settings, self._destination))
                break
            except ConnectionLostError as error:
                if not tries_left:
                    raise WapError(
                        f"Cannot connect to {self._server}: {error}\n"
                        "Check `host`, `port`, `use_ssl` and the login in the profile, and that the server is up."
                    ) from None
                time.sleep(self._server.connect_timeout)
        self._connected = True
        self._equip()
        self._prove()
        for sql in self._history:
            if self._relay is not None:
                self._relay.tell(sql)
            # A temporary view may have lost its table since. Whoever reads it is told.
            with contextlib.suppress(*([] if Statement(sql).may_change_session else [SparkError])):
                self._send(sql)
        if self._history and self._jar_records:
            with contextlib.suppress(SparkError):  # On main nothing has shown that the jar knows the request.
                self._take_activity()  # The replay is not this session's own work.

    def _take_activity(self) -> Activity | None:
        """In one round trip: a server refuses a session that it has lost, and a new one would know nothing."""
        if self._cancelled or not self._connected:
            raise SparkError("The session has ended.")
        try:
            return read_activity(self._comment_of(ACTIVITY))
        except ConnectionLostError:
            self.close()
            raise

    def ask(self, request: str) -> str:
        return self._connected_for(lambda: self._comment_of(request))

    def _ask_about(self, query: str, request: str) -> str:
        return self._guarded(lambda: self._comment_of(request), query)

    def _guarded(self, work: Callable[[], T], code: str | None = "") -> T:
        with self._working():
            return self._connected_for(lambda: self._relayed(work, code))

    def _connected_for(self, work: Callable[[], T]) -> T:
        if self._cancelled:
            raise SparkError("Cancelled.")
        if not self._connected or not self._is_alive():
            self._has_gap = True
            self._reconnect()
        try:
            return work()
        except ConnectionLostError as error:
            self.close()
            raise SparkError(
                f"Lost the connection to {self._server}: {error}\nThe statement may or may not have taken effect, "
                "so it was not sent again. Run the command again."
            ) from None

    def fork(self) -> "RemoteSession":
        return type(self)(self._launch, self._destination, self._history)

    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        result = self._guarded(lambda: self._send(sql, fetch=fetch, limit=limit), sql)
        if Statement(sql).shapes_session:
            self._history.append(sql)
        return result

    def columns(self, query: str) -> tuple[Field, ...]:
        return self._guarded(lambda: self._describe(query), query)

    def close(self) -> None:
        if self._connected:
            self._connected = False
            self._disconnect()
