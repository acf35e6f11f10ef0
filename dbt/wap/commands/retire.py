"""Relations that a project published and no longer has, and the publication that drops them."""

from collections.abc import Collection, Mapping

from dbt.wap.commands.exclusive import publish_directly
from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.pointers import Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.words import some
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.workspace import Workspace
from dbt.wap.state.publications import Entry, Publication


def formerly_built(lake: Lake, project: Project) -> list[str]:
    """One that the project now declares as a source is still its own."""
    gone = (each for each in lake.publications.relation_names() if each not in project.all_relations)
    return list(filter(lake.publications.was_built_by_owner, gone))


def retired(lake: Lake, project: Project) -> dict[str, Pointer]:
    """Those that main still has."""
    return dict(sorted(lake.catalog.main.get(formerly_built(lake, project)).items()))


def readers(lake: Lake, names: Collection[str]) -> dict[str, list[str]]:
    """For each, the views on main that name it, whoever made them."""
    main = Workspace(lake, None, writable=False)
    views = (
        lake.catalog.main.get([name for name, kind in lake.outline.relations.items() if kind == "view"])
        if names
        else {}
    )
    read = {view: main.relations_in_view(each.location) for view, each in sorted(views.items())}
    return {name: [view for view in read if name in read[view]] for name in names}


def refuse_if_read(going: Collection[str], read_by: Mapping[str, Collection[str]]) -> None:
    broken = {name: left for name in going if (left := [each for each in read_by[name] if each not in going])}
    if broken:
        listed = "".join(f"\n  {name} is read by {some(views)}" for name, views in broken.items())
        raise WapError(
            f"That would break views, so nothing was dropped:{listed}\nRebuild or drop them first, or name the others."
        )


def drop(lake: Lake, going: Mapping[str, Pointer], origin: Origin, notify: Notify) -> int:
    """Only if main still has these very versions. Returns the publication's number."""
    entries = {name: Entry(each, None, None) for name, each in going.items()}
    return publish_directly(lake, Publication("", "retire", origin, now_ms(), entries), notify)
