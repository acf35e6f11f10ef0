"""The profile keys that say how to reach Spark."""

import re
from typing import Any

from dbt.adapters.spark_wap.profile.checks import check_choice
from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import Server
from dbt.wap.core.words import as_text

_PORTS = {"connect": 15002, "thrift": 10000}


def server_of(credentials: Any) -> Server:
    method = credentials.method
    check_choice("method", method, ["session", *_PORTS])
    if credentials.headers and method != "connect":
        raise WapError(
            "`headers` are for `method: connect`. For a REST catalog, set `header.*` in `catalog.properties`."
        )
    if method == "session":
        return Server()
    if not credentials.host or any(char in credentials.host for char in "/;@ "):
        raise WapError(f"`method: {method}` needs `host`: the server's name alone, such as spark.example.com.")
    if credentials.catalog is None:
        raise WapError(
            f"`method: {method}` needs `catalog`, as the default one is a folder of this project. "
            "Describe the catalog and warehouse that the server reaches, with `catalog.uri` and `catalog.warehouse`."
        )
    auth = (credentials.auth or "NONE").upper()
    check_choice("auth", auth, ["NONE", "NOSASL", "LDAP", "CUSTOM", "KERBEROS"])
    if auth in ("LDAP", "CUSTOM") and not credentials.password:
        raise WapError(f"`auth: {auth}` needs `password`.")
    if auth == "KERBEROS" and not credentials.kerberos_service_name:
        raise WapError("`auth: KERBEROS` needs `kerberos_service_name`, such as hive.")
    same = ("host", "user", "password", "token", "kerberos_service_name", "use_ssl", "query_timeout")
    return Server(
        method=method,
        port=credentials.port or _PORTS[method],
        auth=auth,
        headers=_headers(credentials.headers or {}),
        connect_retries=max(0, credentials.connect_retries),
        connect_timeout=credentials.connect_timeout,
        **{key: getattr(credentials, key) for key in same},
    )


def _headers(given: dict[str, Any]) -> dict[str, str]:
    headers = {name.lower(): value for name, value in as_text(given).items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[a-z0-9_.-]+", name) or not (value.isascii() and value.isprintable()):
            raise WapError(
                f"gRPC cannot send the header {name!r}. Name it with letters, digits and _ . - and keep its value "
                "to plain ASCII."
            )
    return headers
