"""Which staged relations have to stay behind when a person publishes only the passing ones. A pure function."""

from collections.abc import Collection, Iterator, Mapping

from dbt.wap.core.evidence import ABSENT, Record
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Verdict, failing_source_tests, has_passed, required_tests


def held_back(
    record: Record, project: Project, verdict: Verdict, conflicts: Collection[str], reshaped: Collection[str]
) -> dict[str, str]:
    """Each with the reason. `reshaped` are the relations whose columns differ from main's."""
    if verdict.running or verdict.unfinished:  # Nobody knows what a hook or macro left half done.
        return dict.fromkeys(record.staged, "a command on the branch is running, or did not finish")
    held: dict[str, str] = {}
    for name, reason in _unfit(record, project, verdict, conflicts):
        if name in record.staged:
            held.setdefault(name, reason)
    while more := {name: why for name, why in _tied(record, project, held, reshaped) if name not in held}:
        held |= more
    return dict(sorted(held.items()))


def _unfit(record: Record, project: Project, verdict: Verdict, conflicts: Collection[str]) -> Iterator[tuple[str, str]]:
    yield from ((name, "someone else changed it on main") for name in conflicts)
    yield from ((name, str(spoil)) for name, spoil in verdict.spoiled.items())
    for name in record.staged:
        for test in required_tests(record, project, name):
            if not has_passed(record, project, test):
                yield name, f"{test.name} has not passed"
    for test in failing_source_tests(record, project):
        for name, build in record.builds.items():
            if build.inputs.keys() & set(test.parents) and not has_passed(record, project, test):
                yield name, f"{test.name} has not passed on its source"
    for view in verdict.broken_views:
        yield from ((name, f"it would break the view {view}") for name in project.reads([project.builders[view].id]))


def _tied(
    record: Record, project: Project, held: Mapping[str, str], reshaped: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Relations that are sound only together with one that is held back."""
    stored = {test.stores: test for test in project.tests.values() if test.stores}
    drops = any(staged.version == ABSENT for staged in record.staged.values())
    for name, staged in record.staged.items():
        build, node = record.builds.get(name), project.builders.get(name)
        inputs = set(build.staged_inputs) if build else set()
        if node is not None and (node.kind == "view" or build is None):
            inputs |= project.reads(node.parents)
        if name in project.partners:
            inputs.add(project.partners[name])
        if name in stored:
            inputs |= project.reads(stored[name].parents)
        for other in sorted(inputs & held.keys())[:1]:
            yield name, f"it is made from {other}, which is held back"
        for test in required_tests(record, project, name):
            for other in sorted(project.reads(test.parents) & held.keys())[:1]:
                yield name, f"{test.name} passed only together with {other}, which is held back"
        # A table that no node builds may be the other half of a rename.
        if held and (staged.version == ABSENT or (drops and node is None and staged.base == ABSENT)):
            yield name, "drops and renames go only with the whole branch"
        if name in held and node is not None and node.kind == "view":
            for other in project.reads(node.parents):
                if other in reshaped:
                    yield other, f"its columns changed under the view {name}, which is held back"
