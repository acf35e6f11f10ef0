"""Takes a publication back, as a new publication."""

from dbt.wap import journal
from dbt.wap.catalogs.protocol import Change, Changes, Pointer
from dbt.wap.errors import ConflictError, WapError
from dbt.wap.lake import Lake
from dbt.wap.notices import Notify
from dbt.wap.origin import Origin
from dbt.wap.pinned import pinned
from dbt.wap.publish import begin
from dbt.wap.record import Record
from dbt.wap.state.branches import now_ms
from dbt.wap.state.publications import Entry, Publication
from dbt.wap.tables.contents import missing_file


class UndoRefusedError(WapError):
    def __init__(self, number: int, problems: list[str]) -> None:
        listed = "".join(f"\n  {problem}" for problem in problems)
        super().__init__(f"Publication {number} cannot be undone. Main is unchanged.{listed}")


def plan_undo(lake: Lake, publication: Publication, notify: Notify) -> Changes:
    """From what main holds now to what it held before. Raises if that would lose later work, or cannot be had."""
    main = lake.catalog.main.get(publication.relations.keys())
    problems = [
        f"{name}: {problem}"
        for name, entry in publication.relations.items()
        if (
            problem := _later_work(lake, name, entry, main.get(name), publication) or _loss(lake, entry, main.get(name))
        )
    ]
    if problems:
        raise UndoRefusedError(publication.number, problems)
    changes = Changes(
        {name: Change(main.get(name), entry.before) for name, entry in publication.relations.items()},
        publication.changes.reversed().schemas,
    )
    # A schema that has been filled or altered since stays as it is.
    changes = changes.only(changes.relations.keys(), changes.schemas.keys() - set(lake.catalog.conflicts(changes)))
    with pinned(lake, changes.relations, notify) as site:
        broken = site.views.broken(changes, Record(), lake.memory.project())
    if problems := [
        f"the view {name} stays, and {why}" for name, why in broken.items() if name not in changes.relations
    ]:
        raise UndoRefusedError(publication.number, problems)
    return changes


def _later_work(lake: Lake, name: str, entry: Entry, now: Pointer | None, publication: Publication) -> str | None:
    if now == entry.after:
        return None
    storage = lake.storage
    then = storage.metadata(entry.after.location) if entry.after and storage.exists(entry.after.location) else None
    if now is not None and then is not None and storage.metadata(now.location).shows_the_same_as(then):
        return None
    latest = lake.publications.of_relation(name, 1)[0]
    if latest.number != publication.number:
        return f"publication {latest.number} has changed it since, and that would be lost. Undo the later ones first."
    return "someone else has changed it since, and that would be lost."


def _loss(lake: Lake, entry: Entry, now: Pointer | None) -> str | None:
    if entry.before is None:
        return None
    storage = lake.storage
    if not storage.exists(entry.before.location):
        return f"its earlier version has expired: {entry.before.location} is gone."
    earlier = storage.metadata(entry.before.location)
    present = now and storage.metadata(now.location)
    if present and present.uuid == earlier.uuid and earlier.snapshot and earlier.snapshot_id not in present.snapshots:
        return f"its earlier snapshot {earlier.snapshot_id} has expired."
    lost = missing_file(storage, earlier)
    return lost and f"its earlier version has expired: {lost} is gone."


def undo(lake: Lake, publication: Publication, changes: Changes, origin: Origin, notify: Notify) -> int:
    """Applies what `plan_undo` gave, if main is still as it was then. Returns the new publication's number."""
    with journal.settled(lake, notify):
        if conflicts := lake.catalog.conflicts(changes):
            raise ConflictError(conflicts)
        at_ms = now_ms()
        entries = {
            name: Entry(change.before, change.after, _successor(lake, change, at_ms))
            for name, change in changes.relations.items()
        }
        number = begin(
            lake, Publication("", "undo", origin, at_ms, entries, changes.schemas, undoes=publication.number)
        )
    ended = journal.finish(lake, number)
    if ended.status == "abandoned":
        raise ConflictError(ended.conflicts)
    return number


def _successor(lake: Lake, change: Change[Pointer], at_ms: int) -> Pointer | None:
    """Going back to the old file would rewrite the table's history, so a new one follows the present."""
    if change.before is None or change.after is None or change.after.kind == "view":
        return change.after
    present, earlier = (lake.storage.metadata(each.location) for each in (change.before, change.after))
    if present.uuid != earlier.uuid:
        return change.after
    location, document = present.returned_to(earlier).as_published(present, at_ms)
    lake.storage.write_metadata(location, document)
    return Pointer("table", location)
