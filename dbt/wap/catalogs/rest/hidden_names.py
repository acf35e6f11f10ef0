"""The names of the tables that the adapter keeps in a catalog that owns the storage, and leaves out of listings."""

import re
from typing import Literal, NamedTuple

from dbt.wap.core.clock import now_ms
from dbt.wap.core.names import relation_name, split_name

# A placeholder, as Placeholders.java also names them, a table that was dropped, or the one that seal.py describes.
Role = Literal["new", "old", "seal"]

_LONGEST_STEM = 200
_HIDDEN = re.compile(r"(.*)__wap_(new|old|seal)_([0-9a-f]{6})([0-9a-f]{11})", re.DOTALL)


class HiddenName(NamedTuple):
    stem: str
    role: str
    mark: str  # Of the state database that made it.
    made_ms: int


def parsed(table: str) -> HiddenName | None:
    found = _HIDDEN.fullmatch(table)
    return HiddenName(found[1], found[2], found[3], int(found[4], 16)) if found else None


def stem_of(table: str) -> str:
    """What a table's name has in common with each that the adapter may give it."""
    hidden = parsed(table)
    return re.sub(r"__replaced_\w{8}$", "", hidden.stem if hidden else table)[:_LONGEST_STEM]


def hidden_name(name: str, role: Role, mark: str, *, made_ms: int | None = None) -> str:
    schema, table = split_name(name)
    return relation_name(schema, f"{stem_of(table)}__wap_{role}_{mark}{now_ms() if made_ms is None else made_ms:011x}")
