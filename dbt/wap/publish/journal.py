"""Carries a recorded publication to main, and finishes one that a crash or a lost connection left half done.

Nothing notes the steps one by one: main itself shows which of them have landed.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from dbt.wap.catalogs.protocol import Resumable
from dbt.wap.core.errors import ConflictError, RefusedError, UnknownOutcomeError, WapError
from dbt.wap.core.evidence import BranchEntry, Step
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Changes, Progress
from dbt.wap.lake.branch import version_of
from dbt.wap.lake.lake import Lake
from dbt.wap.state.publications import Publication, Status

_UNKNOWN = "Main no longer shows whether it took this change."


def finish(lake: Lake, number: int, *, give_up: bool = False) -> Publication:
    """Raises unless it ends complete, or abandoned for a conflict before anything had landed."""
    with lake.lock():
        publication = lake.publications.get(number)
        assert publication is not None
        if publication.status == "pending":
            if isinstance(committer := lake.catalog.committer, Resumable):
                publication = _step_by_step(committer, publication, lake.settings.flags, give_up=give_up)
            else:
                publication = _at_once(lake, publication)
            lake.publications.conclude(publication)
            _update_branch(lake, publication)
    if publication.status == "partial":
        raise UnknownOutcomeError(_partial_text(publication, lake.settings.flags))
    if publication.status == "abandoned" and not publication.conflicts and not give_up:
        raise WapError(f"Publication {number} was given up: {next(iter(publication.held_back.values()))}")
    return publication


def _at_once(lake: Lake, publication: Publication) -> Publication:
    """In the state database's transaction, so that any error takes all of it back."""
    try:
        lake.catalog.committer.commit(publication.changes, _message(publication))
    except ConflictError as error:
        return _stopped(publication, Progress({}), str(error), error.names)
    return replace(publication, status="complete")


def _step_by_step(catalog: Resumable, publication: Publication, flags: str, *, give_up: bool) -> Publication:
    changes, now = publication.changes, Progress({})
    # Schemas are dropped after the last relation, so main can have every relation and still not be done.
    drops_schemas = any(each.after is None for each in changes.schemas.values())
    try:
        now = _look(catalog, changes)
        if give_up:
            return _stopped(publication, now, "`dbt-wap publish --give-up` was run.")
        while True:
            if now.unknown:
                raise WapError(
                    f"Main no longer shows whether it took {', '.join(now.unknown)}: others have written there and "
                    "removed the history. Look at the rows, and then give up."
                )
            rest = changes.only(changes.relations.keys() - now.landed.keys(), changes.schemas.keys())
            error = _attempt(catalog, rest, _message(publication))
            now = _look(catalog, changes)
            if error is None or (len(now.landed) == len(changes.relations) > 0 and not drops_schemas):
                break
            if not isinstance(error, (ConflictError, RefusedError)):
                raise error
            conflicts = set(getattr(error, "names", ()))
            # A client that sends a request again, as AWS's does, can conflict with its own first try.
            if not (conflicts and conflicts <= now.landed.keys() & rest.relations.keys()):
                return _stopped(publication, now, str(error), sorted(conflicts))
    except WapError as cause:
        raise UnknownOutcomeError(_pending_text(publication, now.landed, cause, flags)) from None
    entries = {
        name: replace(each, after=now.landed.get(name, each.after)) for name, each in publication.relations.items()
    }
    return replace(publication, status="complete", relations=entries)


def _look(catalog: Resumable, changes: Changes) -> Progress:
    catalog.clean_up(changes)
    return catalog.progress(changes)


def _attempt(catalog: Resumable, changes: Changes, message: str) -> WapError | None:
    try:
        catalog.commit(changes, message)
    except WapError as error:
        return error
    return None


def _message(publication: Publication) -> str:
    return f"dbt-spark-wap publication {publication.number} from {publication.branch}"


def _stopped(publication: Publication, now: Progress, cause: str, conflicts: Sequence[str] = ()) -> Publication:
    landed = now.landed
    status: Status
    if publication.relations and len(landed) == len(publication.relations):
        status, missing = "complete", []
    else:
        status = "partial" if landed or now.unknown else "abandoned"
        missing = [name for name in publication.relations if name not in landed] or list(publication.schemas)
    return replace(
        publication,
        status=status,
        relations={name: replace(publication.relations[name], after=after) for name, after in landed.items()},
        schemas={},
        held_back={**dict.fromkeys(missing, cause), **dict.fromkeys(now.unknown, _UNKNOWN), **publication.held_back},
        conflicts=list(conflicts),
    )


def _update_branch(lake: Lake, publication: Publication) -> None:
    """Its pointers follow in `Branch.recover`, as they may be in another database."""
    entry = lake.register.get(publication.branch_id)
    if entry is None or publication.status == "abandoned":
        return
    branch = lake.branches.at(entry)
    staged = {name: each.staged for name, each in publication.relations.items()}
    lake.drafts.remove(entry.id, [pointer.location for pointer in staged.values() if pointer])
    steps, flows = branch.ledger.steps(), branch.ledger.writes()
    taken = {each.relation: each.version.location for each in flows if steps[each.step].taken}
    with suppress(WapError):  # The staging branch would only find a conflict later.
        _release_taken(lake, entry, {name: each for name, each in taken.items() if name in staged})
    writes: list[tuple[str | None, Step]] = [(each.relation, steps[each.step]) for each in flows]
    writes += [(each.relation, each) for each in steps.values()]
    runs = {(name, step.command) for name, step in writes if name in staged and step.is_done and step.kind == "node"}
    lake.metrics.mark_published(runs, publication.number)
    if publication.held_back:
        branch.ledger.mark_published(staged.keys())
        branch.checkpoints.clear()
        return
    is_spent = branch.settle()
    if is_spent and {name: each.after for name, each in branch.changes().relations.items()} == staged:
        lake.branches.close(branch, "published")
        lake.publications.mark_settled(publication.number)


def _release_taken(lake: Lake, build: BranchEntry, taken: Mapping[str, str]) -> None:
    """Unstages what a build took up from a staging branch. Any user's command may finish its publication."""
    mine = "staging", build.project, build.target
    entries = lake.register.open() if taken else ()
    for staging in (lake.branches.at(each) for each in entries if (each.kind, each.project, each.target) == mine):
        now = staging.pointers.get(taken.keys())
        published = {name for name, location in taken.items() if version_of(now.get(name)) == location}
        published &= staging.changes().relations.keys()
        if published and not lake.branches.is_in_use(staging):
            staging.restart(lake.catalog, published, {split_name(name)[0] for name in published})
            staging.ledger.mark_published(published)
            staging.checkpoints.clear()


def _listing(label: str, names: Sequence[str]) -> str:
    return f"\n  {label}: {', '.join(names) or 'nothing'}"


def _pending_text(publication: Publication, landed: Mapping[str, object], error: WapError, flags: str) -> str:
    waiting = [name for name in publication.relations if name not in landed]
    return (
        f"Publication {publication.number} is unfinished, and main may hold a part of it. {error}"
        f"{_listing('Known to be published', list(landed))}{_listing('Not known to be', waiting)}\n"
        f"Finish:  dbt-wap publish{flags}   (so does the next dbt command that writes or tests)\n"
        f"Give up: dbt-wap publish --give-up{flags}"
    )


def _partial_text(publication: Publication, flags: str) -> str:
    unknown = [name for name, reason in publication.held_back.items() if reason == _UNKNOWN]
    return (
        f"Publication {publication.number} stopped half way. {next(iter(publication.held_back.values()))}"
        f"{_listing('Published', list(publication.relations))}"
        f"{_listing('Not published', [name for name in publication.held_back if name not in unknown])}"
        f"{_listing('Not known', unknown) if unknown else ''}\n"
        f"Go on:   dbt build{flags}   (it starts from main as it is now)\n"
        f"Go back: dbt-wap undo {publication.number}{flags}"
    )


def begin(lake: Lake, publication: Publication) -> int:
    """Call it under the lock, then `journal.finish` outside: a journal must be durable before its first step."""
    number = lake.publications.add(publication)
    if not isinstance(lake.catalog.committer, Resumable):
        finish(lake, number)
    return number
