import threading


class InBackground:
    """Makes a `socketserver` server serve, on a thread, for the length of a `with` block."""

    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
