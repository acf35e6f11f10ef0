"""Stands before a real HTTP catalog, for what that one will not do on demand: ask for tokens, or lose a reply."""

import base64
import http.client
import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import requests

from tests.servers.support.process import LOOPBACK
from tests.support.serving import InBackground

CLIENT, CLIENT_SECRET = "dbt-client", "oauth-client-s3cr3t"


@dataclass
class Request:
    method: str
    target: str  # As it was sent.
    headers: dict
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def json(self):
        return json.loads(self.body or "{}")

    @property
    def aws_key(self):
        return self.headers.get("authorization", "").partition("Credential=")[2].partition("/")[0]

    def is_(self, method, pattern):
        return self.method == method and re.search(f"{pattern}$", self.path) is not None


class Proxy(InBackground, ThreadingHTTPServer):
    def __init__(self, port, base=""):
        super().__init__((LOOPBACK, 0), _Handler)
        self.upstream = f"http://{LOOPBACK}:{port}{base}"
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.requests = []  # Each is a method and a path.
        self.tokens = None  # With a set, a request needs one of them.
        self.prefix = None
        self.edit_config = lambda config: config
        # Given a method and a path: None, a status to answer with, "lose request" or "lose reply".
        self.fault = lambda method, path: None
        self.rule = lambda request: None  # Given a `Request`: None, or the status and message with which to refuse.
        self.edit_answer = lambda request, answer: answer  # For JSON, other than the configuration.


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
        if status == 503:
            self.send_header("Retry-After", "1")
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
        request = Request(self.command, path, {key.lower(): value for key, value in self.headers.items()}, body)
        if refusal := proxy.rule(request):
            return self._refuse(*refusal)
        path = path.removeprefix("/unity-catalog")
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
        kept = ("content-type", "content-encoding", "accept", "nessie-client-spec", "x-iceberg-access-delegation")
        headers = {key: value for key, value in self.headers.items() if key.lower() in kept}
        answer = requests.request(self.command, proxy.upstream + path, data=body, headers=headers, timeout=60)
        if is_config:
            config = answer.json()
            config["overrides"] |= {"prefix": proxy.prefix} if proxy.prefix else {}
            for part in (config["defaults"], config["overrides"]):
                part.pop("uri", None)  # It would lead past the proxy.
            return self._reply(200, proxy.edit_config(config))
        is_json = answer.ok and answer.content.startswith(b"{")
        content = proxy.edit_answer(request, answer.json()) if is_json else answer.content
        return None if fault else self._reply(answer.status_code, content)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = _forward


class Gateway(InBackground, ThreadingHTTPServer):
    """Passes requests to an AWS service on as they are, so that their signatures hold."""

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), _GatewayHandler)
        self.upstream, self.url = port, f"http://{LOOPBACK}:{self.server_port}"
        self.requests = []
        self.denies = lambda request: False


class _GatewayHandler(_Handler):
    protocol_version = "HTTP/1.1"

    def _forward(self):
        headers = {key.lower(): value for key, value in self.headers.items() if key.lower() != "expect"}
        self.server.requests.append(request := Request(self.command, self.path, headers, self._body()))
        if self.server.denies(request):
            return self._reply(403, {"__type": "AccessDeniedException", "Message": "As the test asked"})
        upstream = http.client.HTTPConnection(LOOPBACK, self.server.upstream)
        upstream.request(self.command, self.path, request.body, headers)
        answer = upstream.getresponse()
        self.send_response_only(answer.status)
        for key, value in answer.getheaders():
            if key.lower() not in ("transfer-encoding", "connection"):
                self.send_header(key, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer.read())
        return upstream.close()

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = _forward
