"""The Spark sessions of one command."""

import threading
from collections.abc import Callable

from dbt.wap.core.errors import WapError
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.open import open_session
from dbt.wap.spark.sessions.session import Destination, Session


class SessionPool:
    """Run hooks and macros share one session. Each node gets a copy of it, so that it sees what
    `on-run-start` set, while what the node sets reaches no other node. Untouched copies are reused.
    """

    def __init__(self, launch: Launch, destination: Callable[[], Destination]) -> None:
        self._launch = launch
        self._destination = destination
        self._lock = threading.RLock()
        self._shared: Session | None = None
        self._idle: list[Session] = []
        self._borrowed: set[Session] = set()
        self.failure: WapError | None = None
        self.check: Callable[[Session], None] = lambda _: None  # The first session has to pass it.

    def shared(self) -> Session:
        with self._lock:
            if self.failure is not None:
                raise self.failure.with_traceback(None)
            if self._shared is None:
                try:
                    self._shared = open_session(self._launch, self._destination())
                    self.check(self._shared)
                except WapError as error:
                    # A server may come back. A Spark that could not start would only make each node wait for the same.
                    self.failure = error if self._shared or not self._launch.server.is_remote else None
                    raise
            return self._shared

    def borrow(self) -> Session:
        with self._lock:
            session = self._idle.pop() if self._idle else self.shared().fork()
            self._borrowed.add(session)
            return session

    def give_back(self, session: Session) -> None:
        with self._lock:
            self._borrowed.discard(session)
            if session.is_pristine:
                self._idle.append(session)
            else:
                session.close()

    def close(self) -> None:
        with self._lock:
            for session in [*self._borrowed, *self._idle, *([self._shared] if self._shared else [])]:
                session.close()
            self._shared, self._idle, self._borrowed = None, [], set()
