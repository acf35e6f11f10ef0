"""A server as a child process, on a free port of loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import time

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.2)


class Server:
    def __init__(self, command, folder, port=None, env=None, **options):
        self.port = port
        self.log = folder / f"server-{port or id(self)}.log"
        self._command = [str(part) for part in command]
        self._options = {"cwd": folder, "env": {**os.environ, **(env or {})}, **options}

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        if self.port:
            wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, self._command[0])
        assert self.process.poll() is None, self.log.read_text(errors="replace")[-4000:]

    def stop(self, how=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
