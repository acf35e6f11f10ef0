"""Names of relations and branches.

A relation's name is `schema.table`, spelt as the catalog stores it.
"""

import re
from collections.abc import Iterable, Iterator

from dbt.wap.core.errors import WapError

MAIN = "main"
STAGING = "staging"
_BRANCH_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./:+-]{0,199}")
_SCRATCH = re.compile(r"__tmp_\d{20}$")
_QUOTED_TABLE = re.compile(r"(.*?)\.`((?:[^`]|``)*)`", re.DOTALL)


def relation_name(schema: str, table: str) -> str:
    # A schema may be nested, so a dot in the table's name has to be told from the one before it.
    if "." in table or "`" in table:
        table = "`" + table.replace("`", "``") + "`"
    return f"{schema}.{table}"


def split_name(name: str) -> tuple[str, str]:
    if quoted := name.endswith("`") and _QUOTED_TABLE.fullmatch(name):
        return quoted[1], quoted[2].replace("``", "`")
    schema, _, table = name.rpartition(".")
    return schema, table


def is_scratch(name: str) -> bool:
    """Whether it is one of Elementary's temporary tables. They live on a branch, and are never published."""
    return "__tmp_" in name and _SCRATCH.search(name) is not None


def check_branch_name(name: str) -> str:
    if name.lower() == MAIN:
        raise WapError("`main` is not a branch. To write straight to main, set `wap: false` in the profile.")
    if not _BRANCH_NAME.fullmatch(name) or ".." in name:
        raise WapError(
            f"{name[:220]!r} is not a valid branch name. Start with a letter or digit, go on with letters, "
            "digits and _ . / : + - (no `..`), and use at most 200 characters."
        )
    return name


class Spellings:
    """Makes a case-sensitive catalog ignore case: new names are lower case, and others are found as stored."""

    def __init__(self, schemas: Iterable[str], relations: Iterable[str]) -> None:
        schemas, relations = list(schemas), list(relations)
        if all(name == name.lower() for name in (*schemas, *relations)):  # The usual case, and the rest is slow.
            schemas = relations = []
        paths = {tuple(schema.split(".")) for schema in schemas}
        for schema, table in map(split_name, relations):
            paths.add((*schema.split("."), table))
        paths = {path[:size] for path in paths for size in range(1, len(path) + 1)}
        self._stored: dict[str, str] = {}
        for *parents, last in sorted(paths):
            if last != last.lower():
                self._stored[".".join([*parents, last])] = last
                if (*parents, last.lower()) not in paths:
                    self._stored.setdefault(".".join([*parents, last.lower()]), last)

    def _resolve(self, parts: Iterable[str]) -> list[str]:
        stored: list[str] = []
        for part in parts:
            known = self._stored.get(".".join([*stored, part]))
            stored.append(known or self._stored.get(".".join([*stored, part.lower()]), part.lower()))
        return stored

    def schema(self, schema: str) -> str:
        return ".".join(self._resolve(schema.split(".")))

    def relation(self, schema: str, table: str) -> str:
        *levels, last = self._resolve([*schema.split("."), table])
        return relation_name(".".join(levels), last)

    def pairs(self) -> Iterator[tuple[str, str]]:
        return iter(self._stored.items())
