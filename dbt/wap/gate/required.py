"""Which tests have to pass, and on which versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from dbt.wap.core.evidence import ABSENT, TestResult, Version, Write
from dbt.wap.core.project import DataTest, Project
from dbt.wap.gate.record import Record
from dbt.wap.gate.results import Results


@dataclass(frozen=True)
class Requirement:
    test: DataTest
    versions: Mapping[str, Version]  # What it has to have read.
    holds: frozenset[str]  # The relations that wait for it.
    result: TestResult | None  # Its last answer there.
    reader: Write | None = None  # Set if the versions are those that this write read, and not the branch's of now.
    left_out: bool = False  # It is declared on what was written, and nobody has selected it since.

    @property
    def is_met(self) -> bool:
        return self.result is not None and self.result.status != "fail"


def requirements(record: Record, project: Project, results: Results) -> list[Requirement]:
    found = [*_on_what_is_staged(record, project, results), *_on_what_was_read(record, project, results)]
    found = [each for each in found if each.result or not _awaits_its_subject(record, project, each)]
    if not has_tested(record, project):
        found += _downstream(record, project, results, {each.test.id for each in found if each.reader is None})
    return found


def _awaits_its_subject(record: Record, project: Project, requirement: Requirement) -> bool:
    """A test of something that has never been built cannot run. It is required when that is built."""
    unstaged = (name for name in record.expanded(project.subjects(requirement.test)) if name not in record.staged)
    return any(name in record.present and record.present[name].location == ABSENT for name in unstaged)


def _on_what_is_staged(record: Record, project: Project, results: Results) -> Iterator[Requirement]:
    """A test that reads a staged version, through views and ephemeral models too."""
    selected = {test_id: command.number for command in record.commands for test_id in command.selection}
    for test in (each for each in project.tests.values() if each.blocking):
        inputs = project.names(test.parents)
        declared, answers = record.expanded(inputs), list(filter(results.is_current, results.of(test)))
        result = next((each for each in answers if declared <= each.reads.keys() and _is_present(record, each)), None)
        names = declared.union(*(each.reads for each in ([result] if result else answers[:1])))
        holds = {name for name in names if name in record.staged and _needs(record, results, test, name)}
        if holds:
            versions = {name: record.present[name] for name in names}
            left_out = any(
                selected.get(test.id, -1) < _first_chance(record, name)
                for name in holds & inputs
                if name not in project.builders or project.builders[name].id in test.parents
            )
            yield Requirement(test, versions, frozenset(holds), result, left_out=left_out)


def _is_present(record: Record, result: TestResult) -> bool:
    return all(name in record.present and record.present[name].data == each.data for name, each in result.reads.items())


def _first_chance(record: Record, name: str) -> int:
    """The first command that could have selected a test of the relation. -1 if only hooks wrote it, so none had to."""
    steps = (record.steps[each.step] for each in record.standing.get(name, ()))
    meant = (step for step in steps if not step.taken and (step.relation == name or step.kind in ("macro", "outside")))
    return max((step.command + (step.kind == "outside") for step in meant), default=-1)


def _on_what_was_read(record: Record, project: Project, results: Results) -> Iterator[Requirement]:
    """A test of a version whose rows live on in another relation: if it was staged, or the test has run here."""
    guards = defaultdict(list)
    for test in project.tests.values():
        for name in record.expanded(project.names(test.parents)) if test.blocking and test.per_row else ():
            guards[name].append(test)
    ran = cache(results.has_run)
    for write, reads in record.ancestry:
        by_name = defaultdict(list)
        for name, version in reads:
            by_name[name].append(version)
        for test in {each.id: each for name in by_name if name != write.relation for each in guards[name]}.values():
            subjects, has_run = project.subjects(test), ran(test)
            for versions in _combinations(_tested_reads(record, project, test, write, by_name)):
                holds = {name for name, each in versions.items() if _needs(record, results, test, name, each)}
                tables = versions.keys() - record.behind.keys()
                is_rebuilt = bool(tables) and all(_is_on_its_way_out(record, project, write, name) for name in tables)
                is_rejected = any(
                    results.rejects(test, *each) for each in versions.items() if each[0] != write.relation
                )
                # Main's own tables were compared when they were published, with partners that may be gone.
                is_settled = is_rebuilt or (test.compares and tables <= project.builders.keys())
                if holds or is_rejected or (has_run and subjects & versions.keys() and not is_settled):
                    result = results.latest(test, versions)
                    command = record.steps[write.step].command
                    if result and (
                        _may_pass_now(result, versions, command)
                        or _is_dated(result, versions, command)
                        or _is_toothless(results, result, versions)
                        or _is_in_doubt(record, results, result, versions)
                    ):
                        result = None
                    yield Requirement(test, versions, frozenset([write.relation]), result, write)


def _tested_reads(
    record: Record, project: Project, test: DataTest, write: Write, reads: Mapping[str, Sequence[Version]]
) -> Iterator[tuple[str, Version]]:
    """What the write read of the test's inputs. It may have joined them, so they have to pass together."""
    inputs, judged = project.names(test.parents), record.expanded(project.subjects(test))
    names = record.expanded(inputs)
    if write.is_blind or write.relation not in record.expanded(inputs - {write.relation}):
        names -= {write.relation}  # Its own tests judge what it kept of itself, unless that was through a view.
    for name in names & reads.keys():
        counts = name in judged or not _is_on_its_way_out(record, project, write, name)
        # What had yet to be built gave no rows. While it is absent, `--defer` may have put another table in its place.
        exists = name in record.present and record.present[name].location != ABSENT
        had_rows = (each for each in reads[name] if not (exists and each.location == ABSENT))
        yield from ((name, each) for each in had_rows if counts or each.is_new)


def _is_on_its_way_out(record: Record, project: Project, reader: Write, name: str) -> bool:
    """Main's version of a rebuilt table, if dbt does not put the reader after it, as with a watermark or a backup.

    Every build would read that version again, so a test of it could hold the table's own repair back for ever.
    """
    builder, node = project.builders.get(name), project.nodes.get(record.steps[reader.step].name)
    is_rebuilt = name in record.staged and builder is not None and builder.kind == "table"
    return is_rebuilt and not (node and name in project.reads(node.parents))


def _may_pass_now(result: TestResult, versions: Collection[str], command: int) -> bool:
    """The cause of an earlier failure may have been in the test's other inputs, and fixed since."""
    return result.status == "fail" and result.command < command and any(name not in versions for name in result.reads)


def _is_toothless(results: Results, result: TestResult, versions: Mapping[str, Version]) -> bool:
    """A failure on them together that holds back none of them, as each has passed with another partner."""
    is_held = any(results.rejects(result.test, name, each) for name, each in versions.items())
    return result.status == "fail" and not is_held


def _is_in_doubt(record: Record, results: Results, result: TestResult, versions: Mapping[str, Version]) -> bool:
    """Replaced versions that passed a comparison, and then had a part in a failure that was laid on their partner."""
    if result.asked or not result.test.compares or versions.items() <= record.present.items():
        return False
    later = (each for each in results.of(result.test) if each.number > result.number and each.status == "fail")
    return any(all(it.is_met_by(each.reads.get(name)) for name, it in versions.items()) for each in later)


def _is_dated(result: TestResult, versions: Mapping[str, Version], command: int) -> bool:
    """What has no version, such as files, may have changed between an earlier command's pass and this one's read."""
    has_passed = result.status != "fail" and not result.waiver
    return has_passed and result.command < command and any(each.is_unversioned for each in versions.values())


def _combinations(reads: Iterable[tuple[str, Version]]) -> list[dict[str, Version]]:
    """One, unless a step read several versions of a name. Then it is not known which was behind a view."""
    ordered = sorted(reads)
    if len(dict(ordered)) == len(ordered):
        return [dict(ordered)]
    plain = [(name, each._replace(data=each.own)) for name, each in ordered]
    usual = dict(plain)
    return [usual, *({**usual, name: each} for name, each in plain if each.data != usual[name].data)]


def _needs(record: Record, results: Results, test: DataTest, name: str, version: Version | None = None) -> bool:
    """Compaction and a drop bring no new rows. Under `require_tests: selected` a build chooses its own tests."""
    version = version or record.present[name]
    if not (version.is_new or name in record.reused) or version.location == ABSENT:
        return False
    step = record.writers.get((name, version.location))
    command = record.narrowing.get(step.command) if step and step.kind != "outside" else None
    if not version.is_new:
        command = record.narrowing.get(record.reused[name].command)
    return command is None or not command.selection.isdisjoint(results.ids(test))


def has_tested(record: Record, project: Project) -> bool:
    """False after `run`, `seed` and the like, until a command selects a test."""
    return all(
        command.name == "build" or not command.selection.isdisjoint(project.tests)
        for command in [each for each in record.commands if each.writes or each.selection][-1:]
    )


def _downstream(record: Record, project: Project, results: Results, known: Collection[str]) -> Iterator[Requirement]:
    """More is likely to be built before anything is tested, so what is staged waits for every test below it."""
    changed = {name for name in record.staged if record.present[name].is_new}
    changed |= {each.relation for each in record.reused_in_this_run if changed}
    since = max((record.steps[writes[-1].step].command for writes in record.standing.values()), default=0)
    for test in project.blocking_tests_below(changed):
        if test.id not in known:
            recent = (each for each in results.of(test) if each.command >= since and results.is_current(each))
            yield Requirement(test, {}, frozenset(), next(recent, None))
