"""Looks up one name in dbt's cache of relations. Its own way would copy the whole schema each time."""

from typing import Any


def cached_relation(cache: Any, catalog: str, schema: str, identifier: str) -> Any:
    name = identifier.strip("`")
    keys = [(catalog.lower(), schema.lower(), each.lower()) for each in (name, f"`{name}`")]
    return next((entry.inner for entry in map(cache.relations.get, keys) if entry is not None), None)
