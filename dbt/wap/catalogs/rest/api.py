"""The addresses of a REST catalog and what it can do, as its configuration gives them."""

import secrets
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from dbt.wap.catalogs.rest.login import client_for, headers_in
from dbt.wap.catalogs.shared.http import bearer, ignoring
from dbt.wap.core.clock import now_ms
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Kind, Pointer
from dbt.wap.core.secrets import remember
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.iceberg.metadata import Json

TRANSACTIONS = "POST /v1/{prefix}/transactions/commit"
VIEWS = "POST /v1/{prefix}/namespaces/{namespace}/views"
REGISTER = "POST /v1/{prefix}/namespaces/{namespace}/register"
RENAME = {"table": "POST /v1/{prefix}/tables/rename", "view": "POST /v1/{prefix}/views/rename"}
PLACEHOLDER = "wap.placeholder"  # The property that marks one, as in Placeholders.java.
LACKING = (404, 405, 406, 501)  # How a server answers a request of a kind that it does not know.

_ABILITIES = {TRANSACTIONS: "transactions", VIEWS: "views", REGISTER: "register"} | dict.fromkeys(
    RENAME.values(), "rename"
)
# By the name under which they are signed for. Their configuration does not tell.
_AWS_LACKS = {
    "glue": {"transactions", "views", "register", "rename"},
    "s3tables": {"transactions", "views", "register"},
}
_DELEGATION = "header.X-Iceberg-Access-Delegation"


class RestApi:
    def __init__(self, settings: CatalogSettings) -> None:
        self._uri, self._without = settings.uri.rstrip("/"), settings.without
        self.properties = dict(settings.properties)
        if settings.lends_storage and _DELEGATION.lower() not in map(str.lower, self.properties):
            self.properties[_DELEGATION] = "vended-credentials,remote-signing"
        self.client = client_for(self._uri, self.properties)
        self.on_load: Callable[[str, Kind, Json], None] = lambda *_: None
        self._tokens: dict[str, str | None] = {}  # A server may give one with each table.

    @cached_property
    def _config(self) -> Json:
        query = {"warehouse": self.properties["warehouse"]} if "warehouse" in self.properties else {}
        return dict(self.client.call("GET", f"{self._uri}/v1/config", query=query))

    @cached_property
    def effective(self) -> Mapping[str, str]:
        own = {**self.properties, "uri": self._uri}
        found = {**self._config.get("defaults", {}), **own, **self._config.get("overrides", {})}
        self.client.add_headers(headers_in(found))
        return found

    @cached_property
    def lacks(self) -> set[str]:
        found = {*self._without, *_AWS_LACKS.get(self.properties.get("rest.signing-name", ""), ())}
        return found | ({"several_snapshots"} if self.is_nessie or "/unity-catalog/" in self._uri else set())

    @property
    def is_nessie(self) -> bool:
        return self.effective.get("nessie.is-nessie-catalog") == "true"

    def supports(self, endpoint: str) -> bool:
        if _ABILITIES[endpoint] in self.lacks:
            return False
        if advertised := self._config.get("endpoints"):
            return endpoint in advertised
        # What the specification assumes of a server that does not say. Older Nessies have views, and do not say.
        return (
            endpoint != VIEWS or self.effective.get("view-endpoints-supported", str(self.is_nessie)).lower() == "true"
        )

    def url(self, *path: str) -> str:
        return "/".join(filter(None, [self.effective["uri"].rstrip("/"), "v1", self.effective.get("prefix"), *path]))

    def joined(self, schema: str) -> str:
        return schema.replace(".", unquote(self.effective.get("namespace-separator", "%1F")))

    def schema_url(self, schema: str, *path: str) -> str:
        return self.url("namespaces", quote(self.joined(schema), safe=""), *path)

    def relation_url(self, kind: Kind, name: str) -> str:
        schema, table = split_name(name)
        return self.schema_url(schema, f"{kind}s", quote(table, safe=""))

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return ("table", "view") if self.supports(VIEWS) else ("table",)

    def load(self, kind: Kind, name: str) -> Any:
        """None if it does not exist."""
        url = self.relation_url(kind, name)
        if found := self.find(url, {"snapshots": "refs"}):
            self._tokens[url] = (found.get("config") or {}).get("token")
            remember({"token": self._tokens[url]})
            self.on_load(name, kind, found)
        return found

    def pointer(self, name: str) -> Pointer | None:
        for kind in self.kinds:
            if found := self.load(kind, name):
                return None if is_placeholder(found["metadata"]) else Pointer(kind, found["metadata-location"])
        return None

    def names(self, kind: Kind, schema: str) -> list[str]:
        """Their last parts. Empty if there is no such schema."""
        with ignoring(404):
            return [each["name"] for each in self.items(self.schema_url(schema, f"{kind}s"), "identifiers")]
        return []

    def change(self, method: str, url: str, body: object = None, query: Mapping[str, str] | None = None) -> Any:
        headers = bearer(self._tokens.get(url) if method == "POST" else None)
        if self._config.get("idempotency-key-lifetime"):
            headers["Idempotency-Key"] = _time_ordered_uuid()
        return self.client.call(method, url, body, query, headers)

    def rename(self, kind: Kind, old: str, new: str) -> None:
        self.change("POST", self.url(f"{kind}s", "rename"), {"source": identifier(old), "destination": identifier(new)})

    def drop(self, kind: Kind, name: str) -> None:
        must_purge = self.properties.get("rest.signing-name") == "s3tables"
        self.change("DELETE", self.relation_url(kind, name), None, {"purgeRequested": str(must_purge).lower()})

    def find(self, url: str, query: Mapping[str, str] | None = None) -> Any:
        """None if it does not exist."""
        with ignoring(404):
            return self.client.call("GET", url, query=query)
        return None

    def items(self, url: str, key: str, query: Mapping[str, str] | None = None) -> Iterator[Any]:
        size = {"pageSize": self.effective["rest-page-size"]} if "rest-page-size" in self.effective else {}
        for page in self.client.pages(url, {**(query or {}), "pageToken": "", **size}, "pageToken", "next-page-token"):
            yield from page.get(key) or ()


def identifier(name: str) -> dict[str, Any]:
    schema, table = split_name(name)
    return {"namespace": schema.split("."), "name": table}


def is_placeholder(document: Json) -> bool:
    """Once someone has written to it, it is a table like any other."""
    return PLACEHOLDER in (document.get("properties") or {}) and document.get("current-snapshot-id") in (None, -1)


def _time_ordered_uuid() -> str:
    """Version 7, which the specification asks for and Python has only from 3.14."""
    return str(uuid.UUID(int=now_ms() << 80 | 7 << 76 | secrets.randbits(12) << 64 | 2 << 62 | secrets.randbits(62)))
