"""For one table: which of its snapshots stay on main, and the names of the files that stay in its folder."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise

from dbt.wap.iceberg.manifests import files_behind, statistics_files
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage, canonical
from dbt.wap.state.publications import Moved
from dbt.wap.upkeep.needs import Needs


def file_name(location: str) -> str:
    """Files are told apart by this alone, as a folder can have several spellings and Iceberg's names are unique."""
    return location.rpartition("/")[2]


def _heads(version: Metadata) -> set[int]:
    """A compaction that is on top is kept too: only through it are the rows known to be the same as before."""
    return {*version.carriers[:-1], *version.carriers[:1], *(each["snapshot-id"] for each in version.refs.values())}


class Roots:
    def __init__(self, storage: Storage, needs: Needs, name: str, folder: str, table: Metadata | None) -> None:
        """`table` is main's present version, unless it has been dropped."""
        self._storage, self._needs, self._name, self._folder, self._table = storage, needs, name, folder, table
        self.uuids: set[str | None] = {table.uuid} if table else set()
        self._names: set[str] = set()
        self._seen: set[str] = set()
        self._snapshots: set[int] = set()  # Of `table`.
        self._elsewhere: dict[str, Json] = {}  # Snapshots that main does not have, by their manifest lists.
        for held in needs.held_for(name, folder):
            if version := storage.metadata_if_kept(held.location):
                self._hold(version, storage.metadata_if_kept(held.base))
        for move in needs.moves:
            if move.relation == name or any(canonical(each).startswith(folder) for each in move.locations):
                self._hold_for_undo(move)

    def _hold(self, version: Metadata, base: Metadata | None) -> None:
        is_same = self._table is not None and version.uuid == self._table.uuid
        own = version.snapshots.keys() - (base.snapshots.keys() if base and is_same else set())
        wanted = (_heads(version) | own) & version.snapshots.keys()
        self.uuids.add(version.uuid)
        self._snapshots |= wanted if is_same else set()
        self._elsewhere |= {version.snapshots[each]["manifest-list"]: version.snapshots[each] for each in wanted}
        self._keep([version.location, *(path for number, path in statistics_files(version) if number in wanted)])
        self._keep(() if is_same else version.earlier_locations)

    def _hold_for_undo(self, move: Moved) -> None:
        """Main's own log tells the earlier snapshot, unless that is of another table or the log has been cut."""
        self._keep(move.locations)
        table, storage = self._table, self._storage
        log = table.document.get("snapshot-log", []) if table else []
        is_logged = bool(log) and log[0]["timestamp-ms"] <= self._needs.cutoff_ms
        for location in filter(None, [move.before, move.after]):
            is_own = table is not None and storage.uuid_at(location) == table.uuid
            if not (is_own and is_logged) and (version := storage.metadata_if_kept(location)):
                self._hold(version, version)

    def _keep(self, locations: Iterable[str]) -> None:
        self._names.update(map(file_name, locations))

    def expired(self, now_ms: int) -> set[int]:
        """A table's own `history.expire` properties can only make it keep more."""
        table = self._table
        if table is None or table.is_view:
            return set()
        age, least = (
            int(table.properties.get(f"history.expire.{it}", 0))
            for it in ("max-snapshot-age-ms", "min-snapshots-to-keep")
        )
        cutoff_ms = min(self._needs.cutoff_ms, now_ms - age)
        log = table.document.get("snapshot-log", ())
        kept = self._snapshots | _heads(table) | {each["snapshot-id"] for each in islice(table.ancestry(), least)}
        kept |= {each["snapshot-id"] for each, following in pairwise(log) if following["timestamp-ms"] > cutoff_ms}
        kept |= {number for number, each in table.snapshots.items() if each["timestamp-ms"] > cutoff_ms}
        kept |= {*self._on_other_branches(table), *self._for_refreshes(table)}
        return table.snapshots.keys() - kept

    def _on_other_branches(self, table: Metadata) -> Iterator[int]:
        """Iceberg's own, whose history may be wanted. It ends where main's begins."""
        mains = {each["snapshot-id"] for each in table.ancestry()}
        for name, ref in table.refs.items():
            number = ref["snapshot-id"] if name != "main" and ref.get("type") == "branch" else None
            while number in table.snapshots and number not in mains:
                yield number
                number = table.snapshots[number].get("parent-snapshot-id")

    def _for_refreshes(self, table: Metadata) -> Iterator[int]:
        for alike in self._needs.refreshed_from.get(self._name, ()):
            yield from islice((each for each in alike if each in table.snapshots), 1)

    def keep_whole(self, version: Metadata, *, lenient: bool = False) -> None:
        self.uuids.add(version.uuid)
        self._keep([version.location, *version.earlier_locations, *(path for _, path in statistics_files(version))])
        self._keep(files_behind(self._storage, version.snapshots.values(), self._seen, lenient=lenient))

    def names(self, remaining: Metadata | None) -> Collection[str]:
        """`remaining` is the table without its expired snapshots. If one on main lacks a file, nothing may go."""
        for version in filter(None, [remaining]):
            self.keep_whole(version)
        for name, other in self._needs.main.items():
            if other.may_use(self._folder) and not (remaining and name == self._name):
                self.keep_whole(self._storage.metadata(other.location), lenient=other.folders is None)
        self._keep(files_behind(self._storage, self._elsewhere.values(), self._seen, lenient=True))
        return self._names
