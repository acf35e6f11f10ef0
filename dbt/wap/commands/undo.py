"""Takes a publication back, as a new publication."""

from dbt.wap.audit.views import ViewCheck
from dbt.wap.commands.exclusive import publish_directly
from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Change, Changes
from dbt.wap.gate.record import Record
from dbt.wap.lake.at_versions import pinned
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.ownership import lies_in
from dbt.wap.publish.revert import later_work, loss, successor
from dbt.wap.state.publications import Entry, Publication


class UndoRefusedError(WapError):
    def __init__(self, number: int, problems: list[str]) -> None:
        listed = "".join(f"\n  {problem}" for problem in problems)
        super().__init__(f"Publication {number} cannot be undone. Main is unchanged.{listed}")


def latest_own(lake: Lake) -> Publication:
    """What `undo` means when it is given no number."""
    flags = lake.settings.flags
    if not (found := lake.publications.latest(1, own=True)):
        raise WapError(f"This project, target and schema have published nothing yet. See: dbt-wap log{flags}")
    (latest,) = found
    if latest.schema is None and not _is_seen_to_be_own(lake, latest):
        raise WapError(
            f"The latest publication of this project and target is {latest.number}, by {latest.origin.actor}. An "
            "earlier release made it and did not record the schema, so it may not be yours. Main is unchanged.\n"
            f"Find yours: dbt-wap log{flags}\nIf it is that one: dbt-wap undo {latest.number}{flags}"
        )
    return latest


def _is_seen_to_be_own(lake: Lake, publication: Publication) -> bool:
    """By its branch, or by writing in the owner's schema and in no other but those that dbt derives from it."""
    own = lake.owner.schema.lower()
    schemas = {split_name(name)[0].lower() for name in publication.relations}
    fits = own in schemas and all(each == own or each.startswith(f"{own}_") for each in schemas)
    is_here = lies_in(publication, lake.settings.catalog.warehouse)
    return is_here and (fits or publication.branch == lake.owner.staging_branch)


def plan_undo(lake: Lake, publication: Publication, notify: Notify) -> Changes:
    """From what main holds now to what it held before. Raises if that would lose later work, or cannot be had."""
    main = lake.catalog.main.get(publication.relations.keys())
    problems = [
        f"{name}: {problem}"
        for name, entry in publication.relations.items()
        if (problem := later_work(lake, name, entry, main.get(name), publication) or loss(lake, entry, main.get(name)))
    ]
    if problems:
        raise UndoRefusedError(publication.number, problems)
    changes = Changes(
        {name: Change(main.get(name), entry.before) for name, entry in publication.relations.items()},
        publication.changes.reversed().schemas,
    )
    # A schema that has been filled or altered since stays as it is.
    changes = changes.only(changes.relations.keys(), changes.schemas.keys() - set(lake.catalog.main.conflicts(changes)))
    with pinned(lake, changes.relations, notify) as workspace:
        broken = ViewCheck(workspace).broken(changes, Record(), lake.projects.of_target())
    if problems := [
        f"the view {name} stays, and {why}" for name, why in broken.items() if name not in changes.relations
    ]:
        raise UndoRefusedError(publication.number, problems)
    return changes


def dependants(lake: Lake, publication: Publication) -> list[str]:
    """What stays of later publications, though it may have been built from what goes back, or tested against that."""
    project, undone = lake.projects.of_target(), publication.relations.keys()
    related = project.relations(project.nodes_below(undone))
    for compared in (project.reads(each.parents) for each in project.tests.values() if each.compares):
        related |= set() if compared.isdisjoint(undone) else compared
    last = ((name, lake.publications.of_relation(name, 1)) for name in sorted(related - undone))
    return [name for name, found in last if any(it.number > publication.number and not it.undoes for it in found)]


def undo(lake: Lake, publication: Publication, changes: Changes, origin: Origin, notify: Notify) -> int:
    """Applies what `plan_undo` gave, if main is still as it was then. Returns the new publication's number."""
    at_ms = now_ms()
    entries = {
        name: Entry(change.before, change.after, successor(lake, name, changes, at_ms))
        for name, change in changes.relations.items()
    }
    undoing = Publication("", "undo", origin, at_ms, entries, changes.schemas, undoes=publication.number)
    return publish_directly(lake, undoing, notify)
