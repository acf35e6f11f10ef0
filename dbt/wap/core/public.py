"""Keeps the names that users' programs read apart from the names of Python's fields, which are free to change."""

from dataclasses import fields, is_dataclass
from typing import Any, get_args


class Public(str):
    """A field's name in stored or printed JSON, given as `rows: Annotated[int, Public("rows")]`."""


def public_names(kind: Any) -> dict[str, str]:
    """By field. One that has no public name is left out."""
    return {each.name: str(name) for each in fields(kind) for name in get_args(each.type) if isinstance(name, Public)}


def to_public(value: Any) -> Any:
    if is_dataclass(value):
        return {name: to_public(getattr(value, field)) for field, name in public_names(value).items()}
    return [to_public(each) for each in value] if isinstance(value, (list, tuple)) else value
