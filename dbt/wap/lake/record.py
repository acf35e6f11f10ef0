"""Puts together what is known of a branch, as the gate reads it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from dbt.wap.core.evidence import Step, Version, Write
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Changes, Listing
from dbt.wap.core.project import Project
from dbt.wap.gate.record import Record, copies_of_rejected_rows, rolled_back
from dbt.wap.lake.branch import Branch, version_of
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.versions import Versions, is_readable
from dbt.wap.lake.workspace import Workspace

OUTSIDE = "another program"


def adopt(lake: Lake, branch: Branch, current: Project, selection: Collection[str] = ()) -> Project:
    """Stores the project as it is now. What the branch's unpublished commands gave its ephemeral models still holds."""
    entry = lake.branches.recover(branch).entry
    if any(each.kind == "ephemeral" for each in current.nodes.values()) and branch.ledger.commands():
        current = current.following(lake.projects.of_branch(entry), selection)
    return lake.projects.adopt(entry, current)


def record_of(workspace: Workspace, project: Project, asking: int | None = None) -> tuple[Changes, Record]:
    """What the `asking` command has only just written is not looked for in the warehouse."""
    branch = workspace.branch
    assert branch is not None
    ledger = branch.ledger
    with workspace.lake.database.transaction(write=False):
        record = Record((), {}, {}, ledger.commands(), ledger.steps(), ledger.writes(), ledger.results())
        marks = ledger.marks("reused", "earlier")
    reused = {each.relation: each for each in marks if each.kind == "reused"}
    record = replace(record, reused=reused, earlier=[each for each in marks if each.kind == "earlier"])
    now, base = branch.listings()
    changes, versions = Changes.between(base, now), Versions(workspace, project, record.results, (now, base))
    record = _with_digests(record, versions)
    record = _with_unseen(record, project, versions, now, base)

    staged = changes.relations.keys()
    tests = [each for each in project.tests.values() if each.blocking] if staged else []
    shown = versions.shown({*staged, *project.names(parent for test in tests for parent in test.parents)})
    behind = {name: found for name in shown.locations if (found := shown.behind(name))}
    record = replace(record, staged=frozenset(staged), behind=behind)
    wanted = {*staged, *(name for result in record.results for name in result.reads)} if staged else set()
    have_run = {result.test.id for result in record.results}
    for test in tests:
        names = record.expanded(project.names(test.parents))
        if test.id in have_run or not names.isdisjoint(record.staged):
            wanted |= names
    older = {
        each.version.location
        for writes in record.standing.values()
        for each in writes
        if record.steps[each.step].command != asking
    }
    readable = in_parallel(partial(is_readable, workspace.storage), listed := list(older))
    lost = {location for location, is_there in zip(listed, readable, strict=True) if not is_there}
    return changes, replace(
        record, present=versions.of(wanted), lost=lost, copies=copies_of_rejected_rows(record, project)
    )


def catch_up_record(workspace: Workspace, project: Project) -> tuple[Changes, Record]:
    """Stores the writes that nobody recorded. No command may be running on the branch."""
    assert workspace.branch is not None
    ledger = workspace.branch.ledger
    changes, record = record_of(workspace, project)
    known = ledger.steps()
    ledger.add_steps(step for number, step in record.steps.items() if number not in known)
    ledger.add_writes(record.writes[len(ledger.writes()) :])
    for was, status in (("writing", "failed"), ("migrated", "done")):  # So that they are not blamed for later ones.
        ledger.update_steps([number for number, step in known.items() if step.status == was], status=status)
    return changes, record


def _with_unseen(record: Record, project: Project, versions: Versions, now: Listing, base: Listing) -> Record:
    """A change that is not in the record is the work of a step that was cut short, or else of another program."""
    steps, writes, gone = dict(record.steps), list(record.writes), rolled_back(record.steps)
    suspects = [step for step in steps.values() if step.status in ("writing", "migrated")]
    for name in sorted({*Changes.between(base, now).relations, *record.standing} - project.stores):
        location, first = version_of(now.relations.get(name)), version_of(base.relations.get(name))
        earlier = (
            [versions.of_file(first, first)]
            if name not in record.standing
            else [each.version for each in record.standing[name]]
        )
        if location == earlier[-1].location:
            continue
        own = [step for step in suspects if step.relation == name and step.status == "writing"]
        authors = own or [step for step in suspects if step.status == "writing" or name not in project.builders]
        if not authors:
            command = max((each.number for each in record.commands), default=0)
            authors = [Step(command, "outside", OUTSIDE, "done", number=max(steps, default=0) + 1)]
            steps[authors[0].number] = authors[0]
        is_new = location not in (first, *(each.location for each in earlier))  # Otherwise it was only put back.
        is_source = name in project.all_relations and name not in project.builders  # Loaded from beyond the project.
        version, reads = versions.of_file(location, first), frozenset([(name, earlier[-1])] * (is_new and is_source))
        write = Write(0, name, version, reads, is_blind=is_new and not is_source, out_of_reach=gone)
        writes += [replace(write, step=step.number) for step in authors]
    return replace(record, steps=steps, writes=writes)


def _with_digests(record: Record, versions: Versions) -> Record:
    """Format 1 stored locations alone."""

    def filled(reads: Collection[tuple[str, Version]]) -> Iterator[tuple[str, Version]]:
        at = {name: each.location for name, each in reads}
        for name, each in reads:
            yield name, each if each.data else versions.of([name], {**at, name: each.location})[name]

    writes = [
        each
        if each.version.data
        else replace(
            each,
            version=dict(filled([(each.relation, each.version)]))[each.relation],
            reads=frozenset(filled(each.reads)),
        )
        for each in record.writes
    ]
    results = [
        each if each.compiled else replace(each, reads=dict(filled(each.reads.items()))) for each in record.results
    ]
    return replace(record, writes=writes, results=results)
