"""Stands before a real HTTP catalog, for what that one will not do on demand: ask for tokens, or lose a reply."""

import base64
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import requests

from tests.servers.support.process import LOOPBACK
from tests.support.serving import InBackground

CLIENT, CLIENT_SECRET = "dbt-client", "oauth-client-s3cr3t"


class Proxy(InBackground, ThreadingHTTPServer):
    def __init__(self, port):
        super().__init__((LOOPBACK, 0), _Handler)
        self.upstream = f"http://{LOOPBACK}:{port}"
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.requests = []  # Each is a method and a path.
        self.tokens = None  # With a set, a request needs one of them.
        self.prefix = None
        self.edit_config = lambda config: config
        # Given a method and a path: None, a status to answer with, "lose request" or "lose reply".
        self.fault = lambda method, path: None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _reply(self, status, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(data)

    def _refuse(self, status, message):
        self._reply(status, {"error": {"message": message, "type": "Refused", "code": status}})

    def _issue_token(self, body):
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ") + "==").decode("latin1")
        if CLIENT_SECRET not in (basic.partition(":")[2], *parse_qs(body.decode()).get("client_secret", ())):
            return self._reply(401, {"error": "invalid_client", "error_description": f"not known: {body.decode()}"})
        self.server.tokens.add(token := f"issued-token-{len(self.server.requests)}")
        return self._reply(200, {"access_token": token, "token_type": "bearer", "expires_in": 3600})

    def _forward(self):
        proxy, body, path = self.server, self._body(), self.path
        proxy.requests.append((self.command, path))
        if path.endswith("/tokens"):
            return self._issue_token(body)
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if proxy.tokens is not None and given not in proxy.tokens:
            return self._refuse(401, f"The token {given} is not valid")
        is_config = path.startswith("/v1/config")
        if proxy.prefix and not is_config:
            if not path.startswith(f"/v1/{proxy.prefix}/"):
                return self._refuse(400, "The prefix is missing")
            path = path.replace(f"/{proxy.prefix}", "", 1)
        fault = proxy.fault(self.command, path)
        if fault not in (None, "lose reply"):
            return None if fault == "lose request" else self._refuse(fault, "As the test asked")
        kept = ("content-type", "content-encoding", "accept", "nessie-client-spec")
        headers = {key: value for key, value in self.headers.items() if key.lower() in kept}
        answer = requests.request(self.command, proxy.upstream + path, data=body, headers=headers, timeout=60)
        if is_config:
            config = answer.json()
            config["overrides"] |= {"prefix": proxy.prefix} if proxy.prefix else {}
            return self._reply(200, proxy.edit_config(config))
        return None if fault else self._reply(answer.status_code, answer.content)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = _forward
