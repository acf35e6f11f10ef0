"""Finds what a person means by a name on the command line."""

from collections.abc import Collection, Mapping

from dbt.wap.core.errors import WapError, suggestion
from dbt.wap.core.names import split_name
from dbt.wap.core.project import quarantine_id
from dbt.wap.lake.lake import Lake
from dbt.wap.state.publications import Publication
from dbt.wap.state.runs import Run

_LARGEST_NUMBER = 2**31 - 1


def relation_among(lake: Lake, typed: str, known: Collection[str], what: str) -> str:
    """By `schema.table`, with or without the catalog, or by a model's or table's name alone. Case is ignored."""
    _require(typed, what)
    wanted = typed.replace("`", "").lower().removeprefix(f"{lake.settings.catalog.name.lower()}.")
    project = lake.projects.of_target()
    quarantines = project.relations(map(quarantine_id, project.nodes))  # Each has its model's selector.
    models = {name for name, node in project.builders.items() if node.selector.lower() == wanted} - quarantines
    exact = [name for name in known if name.replace("`", "").lower() in (wanted, typed.lower())]
    short = [name for name in known if split_name(name)[1].lower() == wanted]
    found = exact or [name for name in known if name in models] or short
    if len(found) > 1:
        raise WapError(f"{typed} could be {' or '.join(sorted(found))}. Give its schema too.")
    if not found:
        nearest = suggestion(wanted, known) or suggestion(wanted, (split_name(name)[1] for name in known))
        raise WapError(f"There is no {typed} among {what}.{nearest}")
    return found[0]


def test_among(typed: str, names: Mapping[str, str], what: str) -> str:
    """`names` has each test's name by its id. Returns the id."""
    _require(typed, what)
    found = [test_id for test_id, name in names.items() if typed in (test_id, name)]
    if len(found) > 1:
        raise WapError(f"Several tests are called {typed}. Give one of their ids: {', '.join(sorted(found))}")
    if not found:
        raise WapError(f"There is no {typed} among {what}.{suggestion(typed, names.values())}")
    return found[0]


def _require(typed: str, what: str) -> None:
    if not typed.strip():
        raise WapError(f"The name is empty. Give one of {what}.")


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 11 and int(text) <= _LARGEST_NUMBER else -1


def publication_numbered(lake: Lake, typed: str) -> Publication:
    found = lake.publications.get(_number(typed))
    if found is None or found.status == "abandoned":
        raise WapError(f"There is no publication {typed}. List them: dbt-wap log{lake.settings.flags}")
    return found


def is_run(typed: str) -> bool:
    return typed.startswith("r") and _number(typed[1:]) >= 0


def run_numbered(lake: Lake, typed: str) -> Run:
    """By its own number, such as r12, or by that of its publication."""
    found = lake.runs.get(_number(typed[1:])) if is_run(typed) else lake.runs.of_publication(_number(typed))
    if found is None:
        raise WapError(
            f"There is no run {typed}. Runs are kept for 30 days. List them: dbt-wap log{lake.settings.flags}"
        )
    return found
