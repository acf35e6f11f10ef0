"""`dbt-wap maintain`: compacts main's tables, expires their snapshots, and deletes the files that nothing needs.

Each of the three is whole by itself, and files go only after the commit that stops main from leading to them. So it can
be killed at any moment. Iceberg's own expiry and orphan removal know nothing of branches or undo, and are not used.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from dbt.wap.catalogs.protocol import Expiring
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.retire import formerly_built
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import ConflictError, Notify, WapError
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.public import Public
from dbt.wap.core.words import count
from dbt.wap.iceberg import small_files
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import as_folder
from dbt.wap.lake.compaction import rewrite_data_files, rewrite_delete_files
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.publish.prepare import copy_for_main
from dbt.wap.upkeep.needs import Needs, folder_above
from dbt.wap.upkeep.roots import Roots, file_name
from dbt.wap.upkeep.sweep import Sweep, candidates, sweep

_SMALL_MIB = 32
_MANY_SMALL_FILES = 5


@dataclass
class Upkeep:
    """What was done for one relation, or would be."""

    name: Annotated[str, Public("name")]
    is_dropped: Annotated[bool, Public("dropped")] = False
    small_files: Annotated[int, Public("small_files")] = 0
    delete_files: Annotated[int, Public("delete_files")] = 0
    snapshots: Annotated[int, Public("snapshots")] = 0
    files: Annotated[int, Public("files")] = 0
    size: Annotated[int, Public("bytes")] = 0
    young_size: Annotated[int, Public("young_bytes")] = 0
    notes: Annotated[tuple[str, ...], Public("notes")] = ()
    error: Annotated[str | None, Public("error")] = None

    @property
    def has_work(self) -> bool:
        return bool(self.small_files or self.delete_files or self.snapshots or self.files)


def own_relations(lake: Lake) -> list[str]:
    """Those that the project builds, and those that it once built, which may have been dropped since."""
    project = lake.projects.of_target()
    return sorted({*project.builders, *project.stores, *formerly_built(lake, project)})


class Maintenance:
    def __init__(self, lake: Lake, keep_ms: int, grace_ms: int, notify: Notify) -> None:
        self._lake, self._notify, self._now_ms = lake, notify, now_ms()
        self._cutoff_ms, self._grace_ms = self._now_ms - keep_ms, grace_ms

    @cached_property
    def _main(self) -> SparkWorkspace:
        return SparkWorkspace(self._lake, None, self._notify)

    def close(self) -> None:
        if "_main" in vars(self):
            self._main.close()

    def run(self, names: Collection[str], *, dry_run: bool) -> Iterator[Upkeep]:
        """One relation's trouble does not stop the others."""
        needs = Needs(self._lake, self._cutoff_ms)
        for name in names:
            upkeep = Upkeep(name, is_dropped=name not in needs.main)
            try:
                (self._clear_dropped if upkeep.is_dropped else self._maintain)(upkeep, needs, dry_run)
            except ConflictError:
                upkeep.snapshots, upkeep.notes = (
                    0,
                    (*upkeep.notes, "changed meanwhile, and left for the next time"),
                )
            except WapError as error:
                upkeep.error = str(error)
            yield upkeep

    def _present(self, name: str) -> Metadata | None:
        pointer = self._lake.catalog.main.get([name]).get(name)
        return pointer and self._lake.storage.metadata(pointer.location)

    def _maintain(self, upkeep: Upkeep, needs: Needs, dry_run: bool) -> None:
        name, storage, lending = upkeep.name, self._lake.storage, self._lake.catalog.lending
        table = self._present(name)
        if table is not None and not table.is_view and not table.declared_files:
            table = self._compact(upkeep, table, needs, dry_run)
        if table is None or table.uuid != needs.main[name].uuid:
            raise ConflictError([name])
        if table.declared_files or (table.is_view and lending):
            return
        if owner := self._cleaned_by_others(table):
            upkeep.notes += (owner,) * (not table.is_view)
            return
        folder = as_folder(table.document["location"])
        try:
            listed = candidates(storage, table.document["location"])
        except WapError as error:
            if not lending:
                raise
            upkeep.notes += (f"snapshots and files are left to the server's own maintenance. {error}",)
            return
        roots = Roots(storage, needs, name, folder, table)
        expired = roots.expired(self._now_ms)
        upkeep.snapshots = len(expired)
        if expired:
            remaining = table.without(expired, self._cutoff_ms)
            table = remaining if dry_run else self._expire(name, table, remaining)
        found = sweep(storage, listed, roots, table, lambda: self._ours(name, needs), self._before_ms(needs))
        self._delete(upkeep, found, dry_run)

    def _cleaned_by_others(self, table: Metadata | None) -> str | None:
        catalog = self._lake.catalog
        if catalog.capabilities.has_own_branches or (catalog.lending and catalog.lending.api.is_nessie):
            return "files are left to Nessie's own collector, nessie-gc, which knows every reference"
        return "with gc.enabled=false, snapshots and files stay" if table and table.forbids_cleaning else None

    def _compact(self, upkeep: Upkeep, table: Metadata, needs: Needs, dry_run: bool) -> Metadata | None:
        name, mib = upkeep.name, max(_SMALL_MIB, self._lake.settings.advice.small_file_mib)
        small = small_files.surplus(self._lake.storage, table, mib, _MANY_SMALL_FILES)
        deletes = small_files.burdensome_deletes(table)
        if (small or deletes) and name in needs.busy:
            upkeep.notes += (f"not compacted, as that could keep branch {needs.busy[name]} from publishing",)
            return table
        upkeep.small_files, upkeep.delete_files = small, deletes
        if dry_run or not (small or deletes):
            return table
        self._notify(f"Compacting {name}")
        session, options = self._main.sessions.shared(), small_files.rewrite_options(table, mib, deletes=bool(deletes))
        session.run(rewrite_data_files(self._main, name, table, options))
        if deletes and (after := self._present(name)) and after.total("position-deletes"):
            session.run(rewrite_delete_files(self._main, name))
        return self._present(name)

    def _expire(self, name: str, table: Metadata, remaining: Metadata) -> Metadata:
        """Returns main's version afterwards."""
        lake, committer = self._lake, self._lake.catalog.committer
        if isinstance(committer, Expiring):
            with exclusive(lake, self._notify):
                committer.expire(name, table, table.snapshots.keys() - remaining.snapshots.keys())
        else:
            change = Change(
                Pointer("table", table.location), copy_for_main(lake.storage, remaining, remaining, now_ms())
            )
            with exclusive(lake, self._notify):
                committer.commit(Changes({name: change}), f"dbt-spark-wap expires snapshots of {name}")
        if (after := self._present(name)) is None or after.uuid != table.uuid:
            raise ConflictError([name])
        return after

    def _clear_dropped(self, upkeep: Upkeep, needs: Needs, dry_run: bool) -> None:
        """Where the catalog owns the storage, `gc` hands a dropped table back to it."""
        lake, name = self._lake, upkeep.name
        last = next(iter(lake.publications.of_relation(name, 1)), None)
        entry = last and last.relations[name]
        if (
            not (last and entry and entry.before)
            or entry.after
            or lake.catalog.lending
            or self._cleaned_by_others(None)
        ):
            return
        table, folder = lake.storage.metadata_if_kept(entry.before.location), folder_above(entry.before.location)
        if not entry.before.location.rpartition("/")[0].endswith("/metadata") or (table and table.forbids_cleaning):
            return
        listed, roots = (
            candidates(lake.storage, entry.before.location.rsplit("/", 2)[0]),
            Roots(lake.storage, needs, name, folder, None),
        )
        found = sweep(
            lake.storage,
            listed,
            roots,
            None,
            lambda: self._ours(name, needs),
            self._before_ms(needs),
            last.published_ms,
        )
        if any(found.layers) and self._present(name):
            raise ConflictError([name])
        self._delete(upkeep, found, dry_run)

    def _ours(self, name: str, needs: Needs) -> set[str]:
        published = (location for each in self._lake.publications.moves_of(name) for location in each.locations)
        return set(map(file_name, (*published, *needs.drafts)))

    def _before_ms(self, needs: Needs) -> int:
        return min(self._now_ms - self._grace_ms, needs.running_since_ms or self._now_ms)

    def _delete(self, upkeep: Upkeep, found: Sweep, dry_run: bool) -> None:
        upkeep.young_size = sum(each.size for each in found.young)
        if found.strangers:
            upkeep.notes += (
                f"its folder has {count(found.strangers, 'table')} that this catalog does not know, whose files stay",
            )
        for layer in found.layers:
            in_parallel(self._lake.storage.delete, [] if dry_run else [each.location for each in layer])
            upkeep.files += len(layer)
            upkeep.size += sum(each.size for each in layer)
