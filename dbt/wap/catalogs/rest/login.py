"""The ways to log in to a REST catalog. They take the properties of Iceberg's Java client, which Spark gets too."""

from collections.abc import Mapping
from typing import Any

from requests import PreparedRequest
from requests.auth import AuthBase, HTTPBasicAuth

from dbt.wap.catalogs.shared.http import Client, ClientCredentials
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError, needs_extra

_KINDS = ("none", "oauth2", "basic", "sigv4", "google")


def client_for(uri: str, properties: Mapping[str, str]) -> Client:
    is_signed = properties.get("rest.sigv4-enabled", "").lower() == "true"
    kind = "sigv4" if is_signed else properties.get("rest.auth.type", "oauth2").lower()
    if kind not in _KINDS:
        raise WapError(f"dbt cannot log in with `rest.auth.type: {kind}`. Use one of {', '.join(_KINDS)}.")
    auth: AuthBase | None = None
    if kind == "basic":
        login = [properties.get(f"rest.auth.basic.{each}", "") for each in ("username", "password")]
        if not all(login):
            raise WapError("`rest.auth.type: basic` needs `rest.auth.basic.username` and `rest.auth.basic.password`.")
        auth = HTTPBasicAuth(*(each.encode() for each in login))
    elif kind in ("sigv4", "google"):
        auth = _SigV4(properties) if kind == "sigv4" else _Google(properties)
    oauth = properties if kind in ("oauth2", "sigv4") else {}
    return Client("The REST catalog", oauth.get("token"), _credentials(uri, oauth), headers_in(properties), auth)


def headers_in(properties: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix("header."): each for key, each in properties.items() if key.startswith("header.")}


def _credentials(uri: str, properties: Mapping[str, str]) -> ClientCredentials | None:
    if "credential" not in properties:
        return None
    credential = properties["credential"]
    client, secret = credential.split(":", 1) if ":" in credential else ("", credential)
    form = {"client_id": client, "client_secret": secret, "scope": properties.get("scope", "catalog")}
    form |= {key: properties[key] for key in ("audience", "resource") if key in properties}
    endpoint = properties.get("oauth2-server-uri") or f"{uri}/v1/oauth/tokens"
    return ClientCredentials(endpoint, {key: value for key, value in form.items() if value})


class _SigV4(AuthBase):
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = properties

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        from dbt.wap.iceberg import aws

        properties = self._properties
        region = properties.get("rest.signing-region") or aws.usual_region()
        if not region:
            raise WapError("SigV4 needs a region. Set `rest.signing-region` in `catalog.properties`.")
        if token := request.headers.pop("Authorization", None):
            request.headers["Original-Authorization"] = token
        body = request.body if isinstance(request.body, (bytes, str)) else b""
        signed = AWSRequest(request.method, request.url, {"x-amz-content-sha256": sha256(body)}, body)
        keys = aws.given_keys(properties, "rest") or aws.own_keys(properties)
        SigV4Auth(keys, properties.get("rest.signing-name", "execute-api"), region).add_auth(signed)
        request.headers.update(signed.headers)
        return request


class _Google(AuthBase):
    def __init__(self, properties: Mapping[str, str]) -> None:
        with needs_extra("google", "`rest.auth.type: google`"):
            import google.auth
            import google.auth.transport.requests
            import google.oauth2.service_account

        self._errors = google.auth.exceptions.GoogleAuthError
        self._transport = google.auth.transport.requests.Request()
        scopes = properties.get("gcp.auth.scopes", "https://www.googleapis.com/auth/cloud-platform").split(",")
        file = properties.get("gcp.auth.credentials-path")
        try:
            account: Any = google.oauth2.service_account.Credentials.from_service_account_file
            self._credentials = account(file, scopes=scopes) if file else google.auth.default(scopes)[0]
        except (self._errors, OSError, ValueError) as error:
            raise WapError(f"Cannot log in to Google: {error}") from None

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        try:
            self._credentials.before_request(self._transport, request.method, request.url, request.headers)
        except self._errors as error:
            raise WapError(f"Cannot log in to Google: {error}") from None
        return request
