"""The addresses of a REST catalog, as its configuration gives them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from dbt.wap.catalogs.shared.http import Client, ClientCredentials, ignoring
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Kind, Pointer
from dbt.wap.core.settings import CatalogSettings

TRANSACTIONS = "POST /v1/{prefix}/transactions/commit"
VIEWS = "POST /v1/{prefix}/namespaces/{namespace}/views"
REGISTER = "POST /v1/{prefix}/namespaces/{namespace}/register"
RENAME = {"table": "POST /v1/{prefix}/tables/rename", "view": "POST /v1/{prefix}/views/rename"}


class RestApi:
    def __init__(self, settings: CatalogSettings) -> None:
        self._uri, self._properties = settings.uri.rstrip("/"), settings.properties
        headers = {
            key.removeprefix("header."): each for key, each in self._properties.items() if key.startswith("header.")
        }
        self.client = Client("The REST catalog", self._properties.get("token"), self._credentials(), headers)

    def _credentials(self) -> ClientCredentials | None:
        properties = self._properties
        if "credential" not in properties:
            return None
        credential = properties["credential"]
        client, secret = credential.split(":", 1) if ":" in credential else ("", credential)
        form = {"client_id": client, "client_secret": secret, "scope": properties.get("scope", "catalog")}
        form |= {key: properties[key] for key in ("audience", "resource") if key in properties}
        endpoint = properties.get("oauth2-server-uri") or f"{self._uri}/v1/oauth/tokens"
        return ClientCredentials(endpoint, {key: value for key, value in form.items() if value})

    @cached_property
    def _config(self) -> Mapping[str, Any]:
        query = {"warehouse": self._properties["warehouse"]} if "warehouse" in self._properties else {}
        return dict(self.client.call("GET", f"{self._uri}/v1/config", query=query))

    @cached_property
    def _effective(self) -> Mapping[str, str]:
        own = {**self._properties, "uri": self._uri}
        return {**self._config.get("defaults", {}), **own, **self._config.get("overrides", {})}

    def supports(self, endpoint: str) -> bool:
        if advertised := self._config.get("endpoints"):
            return endpoint in advertised
        # What the specification assumes of a server that does not say.
        return endpoint != VIEWS or self._effective.get("view-endpoints-supported", "").lower() == "true"

    def url(self, *path: str) -> str:
        return "/".join(filter(None, [self._effective["uri"].rstrip("/"), "v1", self._effective.get("prefix"), *path]))

    def joined(self, schema: str) -> str:
        return schema.replace(".", unquote(self._effective.get("namespace-separator", "%1F")))

    def schema_url(self, schema: str, *path: str) -> str:
        return self.url("namespaces", quote(self.joined(schema), safe=""), *path)

    def relation_url(self, kind: Kind, name: str) -> str:
        schema, table = split_name(name)
        return self.schema_url(schema, f"{kind}s", quote(table, safe=""))

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return ("table", "view") if self.supports(VIEWS) else ("table",)

    def pointer(self, name: str) -> Pointer | None:
        for kind in self.kinds:
            if found := self.find(self.relation_url(kind, name), {"snapshots": "refs"}):
                return Pointer(kind, found["metadata-location"])
        return None

    def rename(self, kind: Kind, old: str, new: str) -> None:
        body = {"source": identifier(old), "destination": identifier(new)}
        self.client.call("POST", self.url(f"{kind}s", "rename"), body)

    def drop(self, kind: Kind, name: str) -> None:
        self.client.call("DELETE", self.relation_url(kind, name), None, {"purgeRequested": "false"})

    def find(self, url: str, query: Mapping[str, str] | None = None) -> Any:
        """None if it does not exist."""
        with ignoring(404):
            return self.client.call("GET", url, query=query)
        return None

    def items(self, url: str, key: str, query: Mapping[str, str] | None = None) -> Iterator[Any]:
        size = {"pageSize": self._effective["rest-page-size"]} if "rest-page-size" in self._effective else {}
        for page in self.client.pages(url, {**(query or {}), "pageToken": "", **size}, "pageToken", "next-page-token"):
            yield from page.get(key) or ()


def identifier(name: str) -> dict[str, Any]:
    schema, table = split_name(name)
    return {"namespace": schema.split("."), "name": table}
