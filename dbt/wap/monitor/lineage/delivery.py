"""Hands events to the OpenLineage client, and gives up on a receiver that is down or slow."""

import logging
import os
import threading
import time
from collections.abc import Sequence

from openlineage.client.client import OpenLineageClient
from openlineage.client.event_v2 import RunEvent

from dbt.wap.core.errors import Notify

_EVENT_SECONDS = 5.0
_ALL_SECONDS = 60.0
_LOGGING = "OPENLINEAGE_CLIENT_LOGGING"


def deliver(events: Sequence[RunEvent], notify: Notify) -> None:
    sender, complaints, log = _Sender(events), _Complaints(), logging.getLogger("openlineage")
    handlers = [complaints, *([logging.StreamHandler()] if os.environ.get(_LOGGING) else [])]
    for each in handlers:
        log.addHandler(each)
    try:
        problem = sender.send() or (complaints.heard and "the client logged a problem")
    finally:
        for each in handlers:
            log.removeHandler(each)
    if problem:
        notify(
            f"OpenLineage events may not have been delivered ({problem}). Check the receiver, and OPENLINEAGE_URL or "
            f"openlineage.yml. {_LOGGING}=DEBUG shows more."
        )


class _Complaints(logging.Handler):
    """Some transports only log a failure. Their words may quote the configuration, with its keys."""

    heard = False

    def emit(self, record: logging.LogRecord) -> None:
        self.heard |= record.levelno >= logging.WARNING


class _Sender:
    """The client's own timeout bounds each read, and neither its retries nor a server that drips its answer."""

    def __init__(self, events: Sequence[RunEvent]) -> None:
        self._events = events
        self._sent = 0
        self._moved = time.monotonic()
        self._problem = ""

    def send(self) -> str:
        """What went wrong, if anything."""
        thread, end = threading.Thread(target=self._run, daemon=True), self._moved + _ALL_SECONDS
        thread.start()
        while thread.is_alive() and (left := min(end, self._moved + _EVENT_SECONDS) - time.monotonic()) > 0:
            thread.join(left)
        if thread.is_alive():
            late = time.monotonic() >= end
            waited = f"in {_ALL_SECONDS:g} seconds" if late else f"and then no answer for {_EVENT_SECONDS:g} seconds"
            self._problem = f"{self._sent} of {len(self._events)} sent {waited}"
        return self._problem

    def _run(self) -> None:
        try:
            client = OpenLineageClient()
            for event in self._events:
                if self._problem:
                    return
                client.emit(event)
                self._sent, self._moved = self._sent + 1, time.monotonic()
            if client.close(_EVENT_SECONDS) is False:
                self._problem = "some were still queued"
        except Exception as error:  # Its text may hold the address, and a key in that.
            status = getattr(getattr(error, "response", None), "status_code", None)
            self._problem = f"the receiver answered {status}" if status else type(error).__name__
