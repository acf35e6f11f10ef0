"""Nessie's references, contents and commits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from dbt.wap.catalogs.shared.http import Client, ClientCredentials, ignoring
from dbt.wap.core.errors import WapError
from dbt.wap.core.names import relation_name
from dbt.wap.core.pointers import EXISTS, MARKER_PREFIX, Kind, Listing, Pointer
from dbt.wap.core.settings import CatalogSettings

_KINDS: Mapping[str, Kind] = {"ICEBERG_TABLE": "table", "ICEBERG_VIEW": "view"}


@dataclass(frozen=True)
class Commit:
    """What a reference shows at one hash."""

    ref: str
    hash: str
    listing: Listing
    content_ids: Mapping[tuple[str, ...], str]


class NessieApi:
    def __init__(self, settings: CatalogSettings) -> None:
        self._trees = f"{settings.uri.rstrip('/')}/trees"
        own = {key.removeprefix("nessie."): value for key, value in settings.properties.items()}
        self.client = Client("Nessie", own.get("authentication.token"), _credentials(own), {})
        self._at = lru_cache(maxsize=8)(self._read)

    def _url(self, ref: str, at: str = "", *path: str) -> str:
        return "/".join([self._trees, quote(f"{ref}@{at}", safe="@"), *path])

    def hash_of(self, ref: str) -> str:
        return str(self.client.call("GET", self._url(ref))["reference"]["hash"])

    def head(self, ref: str) -> Commit:
        return self._at(ref, self.hash_of(ref))

    def _read(self, ref: str, at: str) -> Commit:
        relations, schemas, content_ids = {}, {}, {}
        query = {"content": "true", "max-records": "1000"}
        for page in self.client.pages(self._url(ref, at, "entries"), query, "page-token", "token"):
            for entry in page["entries"]:
                *levels, last = key = tuple(entry["name"]["elements"])
                content_ids[key] = entry["contentId"]
                if entry["type"] in _KINDS:
                    pointer = Pointer(_KINDS[entry["type"]], entry["content"]["metadataLocation"])
                    relations[relation_name(".".join(levels), last)] = pointer
                elif entry["type"] == "NAMESPACE" and not key[0].startswith(MARKER_PREFIX):
                    schemas[".".join(key)] = {**EXISTS, **entry["content"].get("properties", {})}
        return Commit(ref, at, Listing(relations, schemas), content_ids)

    def create(self, ref: str, source: str, at: str) -> None:
        body = {"type": "BRANCH", "name": source, "hash": at}
        self.client.call("POST", self._trees, body, {"name": ref, "type": "BRANCH"})

    def delete(self, ref: str) -> None:
        with ignoring(404):
            self.client.call("DELETE", self._url(ref, self.hash_of(ref)))

    def commit(self, ref: str, at: str, operations: Sequence[Mapping[str, Any]], message: str) -> str:
        """Refused with 409 if one of its keys has changed since `at`."""
        body = {"commitMeta": {"message": message}, "operations": operations}
        return str(self.client.call("POST", self._url(ref, at, "history", "commit"), body)["targetBranch"]["hash"])

    def merge(self, into: Commit, ref: str, at: str, message: str) -> None:
        body = {"fromRefName": ref, "fromHash": at, "commitMeta": {"message": message}}
        self.client.call("POST", self._url(into.ref, into.hash, "history", "merge"), body)


def _credentials(properties: Mapping[str, str]) -> ClientCredentials | None:
    if properties.get("authentication.type", "").upper() != "OAUTH2":
        return None
    oauth = {key.removeprefix("authentication.oauth2."): value for key, value in properties.items()}
    endpoint = oauth.get("token-endpoint")
    if endpoint is None and "issuer-url" in oauth:
        discovery = f"{oauth['issuer-url'].rstrip('/')}/.well-known/openid-configuration"
        endpoint = Client("The OAuth2 issuer", None, None, {}).call("GET", discovery).get("token_endpoint")
    if endpoint is None or not {"client-id", "client-secret"} <= oauth.keys():
        raise WapError(
            "For OAuth2 on Nessie, `catalog.properties` needs authentication.oauth2.client-id, .client-secret, "
            "and .token-endpoint or .issuer-url."
        )
    scope = {"scope": oauth["client-scopes"]} if "client-scopes" in oauth else {}
    return ClientCredentials(endpoint, scope, (oauth["client-id"], oauth["client-secret"]))
