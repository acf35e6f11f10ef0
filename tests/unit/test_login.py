import base64
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from dbt.wap.catalogs.rest.api import RestApi
from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import CatalogSettings
from tests.servers.support.imitations import is_signed
from tests.servers.support.proxy import Request
from tests.support.serving import InBackground

ANSWER = {"access_token": "from-google", "expires_in": 3600, "config": {"token": "for-this-table"}}


class Recorder(InBackground, ThreadingHTTPServer):
    pass


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {key.lower(): value for key, value in self.headers.items()}
        self.server.seen.append(Request(self.command, self.path, headers, body))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWER).encode())

    do_GET = do_POST = answer


@pytest.fixture
def server():
    with Recorder(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        yield server


def commit(server, properties):
    """The requests that load a table, and that change it."""
    api = RestApi(CatalogSettings("lake", "rest", server.url, "", properties))
    api.load("table", "a.t")
    api.change("POST", api.relation_url("table", "a.t"), {"updates": []})
    return server.seen[-2:]


def test_a_tables_own_token_is_used_to_change_it(server):
    found = [each.headers["authorization"] for each in commit(server, {"token": "for-the-catalog"})]
    assert found == ["Bearer for-the-catalog", "Bearer for-this-table"]


def test_basic(server):
    login = {"rest.auth.type": "basic", "rest.auth.basic.username": "dbt", "rest.auth.basic.password": "pä55"}
    assert base64.b64decode(commit(server, login)[0].headers["authorization"][6:]).decode() == "dbt:pä55"


def test_sigv4_covers_the_query_and_the_body_with_the_given_key(server):
    login = {"rest.auth.type": "sigv4", "rest.signing-name": "glue"}
    login |= {"rest.access-key-id": "given", "rest.secret-access-key": "its-secret"}
    requests = commit(server, login)
    assert [is_signed(each, "glue", {"given": "its-secret"}) for each in requests] == [True, True]
    assert not is_signed(requests[1], "glue", {"given": "another"})


def test_google(server, tmp_path):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()
    account = {"type": "service_account", "client_email": "dbt@localhost", "private_key": key, "token_uri": server.url}
    (tmp_path / "account.json").write_text(json.dumps(account))
    login = {"rest.auth.type": "google", "gcp.auth.credentials-path": str(tmp_path / "account.json")}
    assert commit(server, login)[0].headers["authorization"] == "Bearer from-google"


def test_an_unknown_kind_lists_the_known_ones(server):
    with pytest.raises(WapError, match="Use one of none, oauth2, basic, sigv4, google"):
        commit(server, {"rest.auth.type": "kerberos"})
