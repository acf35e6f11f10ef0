"""Where a catalog is, with no secret in it and in one spelling where several are sure to mean the same."""

from urllib.parse import urlsplit

from dbt.wap.core.settings import Address, CatalogSettings
from dbt.wap.iceberg.storage import canonical

_DEFAULT_PORTS = {"http": "80", "https": "443", "thrift": "9083"}
# These choose among the catalogs of one server.
_SELECTORS = {"rest": ("warehouse", "prefix"), "glue": ("glue.id", "glue.region", "client.region", "glue.endpoint")}


def address_of(settings: CatalogSettings) -> Address:
    kind, properties = settings.type, settings.properties
    if kind == "sql":  # It is the state database, whatever that is called from here.
        server = settings.uri.removeprefix("sqlite:///") if settings.uri.startswith("sqlite:") else ""
    elif kind == "glue" and "glue.id" not in properties:  # The credentials choose the account.
        server = ""
    else:
        servers = sorted(_plain(each.strip()) for each in settings.uri.split(",") if each)
        chosen = [f"{key}={properties[key]}" for key in _SELECTORS.get(kind, ()) if key in properties]
        server = " ".join([*servers, *chosen])
    return Address(
        kind, server, properties.get("ref", "main") if kind == "nessie" else "", canonical(settings.warehouse)
    )


def _plain(uri: str) -> str:
    parts = urlsplit(uri)
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(f":{_DEFAULT_PORTS.get(parts.scheme)}")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
