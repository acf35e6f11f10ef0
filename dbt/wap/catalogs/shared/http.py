"""JSON over HTTP for the REST and Nessie catalogs, with a bearer token, OAuth2 client credentials or a signature."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase
from urllib3 import Retry

from dbt.wap.core.errors import ForbiddenError, RefusedError, WapError
from dbt.wap.core.parallel import PARALLEL_REQUESTS
from dbt.wap.core.secrets import remember

_TIMEOUT_SECONDS = (20, 300)
_UNAUTHORIZED = (401, 419)

logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # It would print each try before our error.


class HttpRefusedError(RefusedError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class HttpForbiddenError(HttpRefusedError, ForbiddenError):
    pass


class _Retry(Retry):
    """Only what cannot have had an effect is sent again: a read, or a request that the server has put off."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        is_put_off = status_code == 429 or (status_code == 503 and has_retry_after)
        return is_put_off or super().is_retry(method, status_code, has_retry_after)


@contextmanager
def ignoring(status: int) -> Iterator[None]:
    try:
        yield
    except HttpRefusedError as error:
        if error.status != status:
            raise


@dataclass(frozen=True)
class ClientCredentials:
    endpoint: str
    form: Mapping[str, str] = field(repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)  # Sent as a header, where the form has none.


class Client:
    def __init__(
        self,
        label: str,
        token: str | None,
        credentials: ClientCredentials | None,
        headers: Mapping[str, str],
        auth: AuthBase | None = None,
    ) -> None:
        self._label = label
        self._token = token
        self._credentials = credentials
        self._auth = auth
        self._renewing = threading.Lock()
        self._session = requests.Session()
        self._session.headers.update(headers)
        retry = _Retry(
            4, backoff_factor=0.3, allowed_methods=["GET"], status_forcelist=[502, 503, 504], raise_on_status=False
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry, pool_maxsize=PARALLEL_REQUESTS))

    def add_headers(self, headers: Mapping[str, str]) -> None:
        self._session.headers.update(headers)

    def call(
        self,
        method: str,
        url: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """Raises `HttpRefusedError` if the request surely had no effect, and `WapError` if nobody knows."""

        def send(all_headers: Mapping[str, str]) -> requests.Response:
            return self._send(method, url, json=body, params=query, headers=all_headers, auth=self._auth)

        token, given = self._token or self._renew(None), headers or {}
        response = send({**bearer(token), **given})
        if response.status_code in _UNAUTHORIZED and (self._credentials is not None or "Authorization" in given):
            own = {key: value for key, value in given.items() if key != "Authorization"}
            response = send({**bearer(self._renew(token)), **own})
        return self._answer(response)

    def pages(self, url: str, query: Mapping[str, str], parameter: str, key: str) -> Iterator[Any]:
        """Follows the token under `key` in each page, which the next request sends as `parameter`."""
        while True:
            yield (page := self.call("GET", url, query=query))
            if not page.get(key):
                return
            query = {**query, parameter: page[key]}

    def _renew(self, expired: str | None) -> str | None:
        with self._renewing:
            if self._credentials is not None and self._token == expired:
                grant, login = {"grant_type": "client_credentials", **self._credentials.form}, self._credentials.login
                answer = self._answer(self._send("POST", self._credentials.endpoint, data=grant, auth=login))
                self._token = answer.get("access_token")
                remember({"token": self._token})
            return self._token

    def _send(self, method: str, url: str, **arguments: Any) -> requests.Response:
        try:
            return self._session.request(method, url, timeout=_TIMEOUT_SECONDS, **arguments)
        except requests.RequestException as error:
            cause: BaseException = error
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            raise WapError(
                f"{self._label} gave no answer to {method} {url}: {cause}. Check `catalog.uri`, and that it is up."
            ) from None

    def _answer(self, response: requests.Response) -> Any:
        try:
            body = response.json() if response.content else {}
        except ValueError:
            body = None
        if response.ok and isinstance(body, dict):
            return body
        detail = body.get("error") or body if isinstance(body, dict) else "the reply is not JSON. Check `catalog.uri`"
        said = str(detail.get("message") or detail if isinstance(detail, dict) else detail).strip().rstrip(".")[:600]
        status, request = response.status_code, response.request
        text = f"{self._label} answered {status} to {request.method} {str(request.url).partition('?')[0]}: {said}."
        if status in (*_UNAUTHORIZED, 403):
            text += " Check the token or credential in `catalog.properties`, and its rights."
        if status == 404 and body == {}:
            text += " Check `catalog.uri`."
        if status == 501 or (400 <= status < 500 and status not in (408, 429)):
            raise (HttpForbiddenError if status == 403 else HttpRefusedError)(text, status)
        raise WapError(text)

    def close(self) -> None:
        self._session.close()


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}
