"""Tells which version of each name a branch shows, or showed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dbt.wap.core.digest import digest
from dbt.wap.core.evidence import ABSENT, BEHIND, UNVERSIONED, TestResult, Version
from dbt.wap.core.graph import reachable
from dbt.wap.core.names import is_scratch
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Listing, Pointer
from dbt.wap.core.project import Project
from dbt.wap.iceberg.identity import content_id, has_same_content
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake.branch import version_of
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.session import Activity


class Versions:
    def __init__(
        self,
        workspace: Workspace,
        project: Project,
        failures: Sequence[TestResult] = (),
        listings: tuple[Listing, Listing] | None = None,
    ) -> None:
        """`listings` are the branch and its base. Without them, pointers are read as they are needed."""
        self._workspace = workspace
        self._project = project
        self._listings = listings
        self.failures = [each for each in failures if each.status == "fail"]

    def _locate(self, names: Collection[str]) -> tuple[Mapping[str, Pointer], Mapping[str, Pointer]]:
        if self._listings is not None:
            return self._listings[0].relations, self._listings[1].relations
        branch, relations = self._workspace.branch, [name for name in names if self.has_pointer(name)]
        assert branch is not None
        return self._workspace.pointers(relations), branch.pointers.base.get(relations)

    def has_pointer(self, name: str) -> bool:
        return name not in self._project.nodes and self._workspace.is_branched(name) and not is_scratch(name)

    def shown(self, names: Iterable[str], at: Mapping[str, str] = {}) -> "Shown":
        """The names, and what lies behind those that are views or ephemeral. `at` has locations to use instead."""
        found = Shown()
        level = asked = set(names)
        while level:
            now, base = self._locate(level)
            for name in level:
                pointer, before = now.get(name), base.get(name)
                location = at.get(name, version_of(pointer)) if self.has_pointer(name) else UNVERSIONED
                # Most dotted names in a view are columns.
                if name in asked or location != ABSENT or name in self._project.builders:
                    found.locations[name], found.bases[name] = location, version_of(before)
                    is_view = (
                        pointer.kind == "view" if pointer and pointer.location == location else self._is_view(location)
                    )
                    found.inner[name] = self._inside(name, location, is_view)
            level = {each for name in level for each in found.inner.get(name, ())} - found.locations.keys() - level
        return found

    def _is_view(self, location: str) -> bool:
        return is_file(location) and self._exists(location) and self._workspace.storage.metadata(location).is_view

    def _exists(self, location: str) -> bool:
        return self._workspace.storage.exists(location)

    def _inside(self, name: str, location: str, is_view: bool) -> set[str]:
        """By the view's own SQL, and by dbt's graph for what that cannot show: ephemeral models and other catalogs."""
        node = self._project.nodes.get(name) or self._project.builders.get(name)
        parents = self._project.names(node.parents) if node and node.kind in ("view", "ephemeral") else set()
        if not is_view:
            return parents if location == UNVERSIONED else set()
        named = self._workspace.relations_in_view(location)
        return {*filter(self.has_pointer, named), *(each for each in parents if not self.has_pointer(each))} - {name}

    def of(self, names: Iterable[str], at: Mapping[str, str] = {}) -> dict[str, Version]:
        shown = self.shown(names, at)
        in_parallel(self.data_at, {each for each in shown.locations.values() if each not in self._workspace.digests})
        own = {name: self._own(name, location, shown.bases[name]) for name, location in shown.locations.items()}
        return {
            name: version._replace(
                data=version.data + BEHIND + digest(sorted((each, own[each].data) for each in behind))
            )
            if (behind := shown.behind(name))
            else version
            for name, version in own.items()
        }

    def seen(self, activity: Activity, but: Collection[tuple[str, str]] = ()) -> set[tuple[str, Version]]:
        """What a session read: the tables that it scanned, and the views that it looked through."""
        logs = self._workspace.settings.logs
        notes = {name for name, _ in activity.loaded if is_scratch(name) or name.lower() in logs}
        loaded = sorted(each for each in activity.loaded if each not in but and each[0] not in notes)
        read = [
            (name, location)
            for name, location in loaded
            if name in activity.scanned or (name not in activity.changed and self._is_view(location))
        ]
        if not read:
            return set()
        at = dict(read)
        others = (self.of([name], {**at, name: location}) for name, location in read if at[name] != location)
        return {each for versions in (self.of(at, at), *others) for each in versions.items()}

    def _own(self, name: str, location: str, base: str) -> Version:
        if location != UNVERSIONED:
            version = self.of_file(location, base)
            # Only the declaration has a version, and the files that it names have none.
            return (
                version._replace(data=f"{self._unversioned(name)} {version.data}")
                if self._is_declaration(location)
                else version
            )
        node = self._project.nodes.get(name)
        if node is not None and node.kind == "ephemeral":
            return Version(location, node.code)
        return Version(location, self._unversioned(name))

    def _unversioned(self, name: str) -> str:
        """Nobody knows when it changes. So once it has failed a test, it is no longer the same as it was."""
        return f"{UNVERSIONED} {sum(name in each.reads for each in self.failures)}"

    def _is_declaration(self, location: str) -> bool:
        return self.data_at(location) != location and bool(self._workspace.storage.metadata(location).declared_files)

    def of_file(self, location: str, base: str) -> Version:
        """Without what is behind a view."""
        data = self.data_at(location)
        return Version(location, data, location != base and (data != self.data_at(base) or self._is_view(location)))

    def data_at(self, location: str) -> str:
        """Without what is behind a view."""
        digests = self._workspace.digests
        if location not in digests:
            is_there = is_file(location) and self._exists(location)
            digests[location] = content_id(self._workspace.storage.metadata(location)) if is_there else location
        return digests[location]


@dataclass(frozen=True)
class Shown:
    locations: dict[str, str] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    inner: dict[str, set[str]] = field(default_factory=dict)

    def behind(self, name: str) -> frozenset[str]:
        return frozenset(
            each for each in reachable([name], lambda each: self.inner.get(each, ())) if each in self.locations
        ) - {name}


def is_file(location: str) -> bool:
    return location not in (ABSENT, UNVERSIONED)


def differs(storage: Storage, earlier: Pointer | None, later: Pointer | None) -> bool:
    """Whether a query may give other rows or columns."""
    if earlier == later:
        return False
    if earlier is None or later is None or not storage.exists(earlier.location):
        return True
    return not has_same_content(storage.metadata(earlier.location), storage.metadata(later.location))


def is_readable(storage: Storage, location: str) -> bool:
    """False once expiry or a clean-up has taken its metadata or its snapshot."""
    if not is_file(location):
        return True
    if not storage.exists(location):
        return False
    snapshot = storage.metadata(location).snapshot
    return not snapshot or storage.exists(snapshot["manifest-list"])
