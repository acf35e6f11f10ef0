"""Passes TCP on, to add TLS or to cut a connection at a chosen moment."""

import contextlib
import socket
import socketserver
import threading

from tests.servers.support.process import LOOPBACK
from tests.support.serving import InBackground


class Relay(InBackground, socketserver.ThreadingTCPServer):
    def __init__(self, port, tls=None):
        super().__init__((LOOPBACK, 0), _Handler)
        self.upstream, self.tls, self.port = port, tls, self.server_address[1]
        self.sent = bytearray()
        # Once these bytes have been sent, in this order, the client hears no more on that connection.
        self.cut_after = []
        self.delivers_the_last = True
        self.clients, self.hung_up = [], 0

    def hang_up(self):
        """Ends the connections that are open now. New ones are taken."""
        for each in self.clients:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
                self.hung_up += 1


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, relay.upstream)) as server:
            client = relay.tls.wrap_socket(self.request, server_side=True) if relay.tls else self.request
            relay.clients.append(client)
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf, answered = threading.Event(), threading.Event()
            threading.Thread(target=self._answers, args=(server, client, deaf, answered), daemon=True).start()
            while data := client.recv(65536):
                relay.sent += data
                if relay.cut_after and relay.cut_after[0] in data and relay.cut_after.pop(0) and not relay.cut_after:
                    deaf.set()
                    if relay.delivers_the_last:
                        server.sendall(data)
                        answered.wait(30)
                    break
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def _answers(server, client, deaf, answered):
        with contextlib.suppress(OSError):
            while (data := server.recv(65536)) and not deaf.is_set():
                client.sendall(data)
            answered.set()
            client.shutdown(socket.SHUT_RDWR)
