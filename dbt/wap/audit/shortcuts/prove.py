"""Proves a check from file statistics, or from the files that are new since a snapshot that passed it.

Data files never change, and every check here that holds for some rows holds for any part of them. So the files
that an earlier pass covered need no second look, whatever happened in between.
"""

import contextlib
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from dbt.wap.audit.shortcuts.columns import FOR_NULLS, FOR_RANGES, StoredColumn, UndecidedError
from dbt.wap.audit.shortcuts.recognise import Check, Column, behind_view
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import WapError
from dbt.wap.iceberg.statistics import DataFile
from dbt.wap.lake.workspace import Workspace

_DEEPEST_VIEW = 5


class Proof:
    def __init__(self, workspace: Workspace, check: Check, tests_of: Mapping[str, int]) -> None:
        """`tests_of` says how many of the command's tests read each relation."""
        self._workspace, self._tests_of = workspace, tests_of
        self._passes = workspace.lake.passes
        self._check = check
        self._columns = self._load()
        self._snapshots = [each.metadata.snapshot_id for each in self._columns]
        facts = [(each.metadata.uuid, each.field_id, each.type) for each in self._columns]
        self._key = sha256(repr((check.kind, check.values, check.low, check.high, facts)))

    @classmethod
    def of(cls, workspace: Workspace, check: Check, tests_of: Mapping[str, int]) -> "Proof | None":
        try:
            return cls(workspace, check, tests_of)
        except UndecidedError:
            return None

    def _load(self) -> list[StoredColumn]:
        return [self._stored(each) for each in (self._check.column, self._check.parent) if each]

    def _stored(self, column: Column, depth: int = 0) -> StoredColumn:
        workspace = self._workspace
        name = workspace.relation_named(column.table) if column.table[0] == workspace.catalog_name.lower() else None
        metadata = workspace.metadata(name) if name else None
        own = StoredColumn.named(workspace.lake, self._tests_of.get(name or "", 1), metadata, column.name)
        if not own.metadata.is_view:
            return own
        position = [each["id"] for each in own.metadata.schema["fields"]].index(own.field_id)
        inner = behind_view(own.metadata.view_sql, position)
        # A view casts to the type that it was made with.
        if inner is None or depth == _DEEPEST_VIEW or (behind := self._stored(inner, depth + 1)).type != own.type:
            raise UndecidedError
        return behind

    def attempt(self) -> str | None:
        """How it was shown to hold, or None if it was not."""
        with contextlib.suppress(UndecidedError, WapError):
            if names := {"not_null": FOR_NULLS, "range": FOR_RANGES}.get(self._check.kind):
                files = self._columns[0].files(self._snapshots[0], names)
                return "statistics" if all(map(self._holds_by_statistics, files.values())) else None
            files = self._columns[0].files(self._snapshots[0])
            for earlier in self._earlier_passes()[:1]:
                with contextlib.suppress(UndecidedError, WapError):
                    covered = self._columns[0].files(earlier[0]).keys() & files.keys()
                    if covered and self._holds(files, covered, earlier):
                        return "new files"
            return "files" if self._holds(files, (), None) else None
        return None

    def remember(self) -> None:
        """Notes a pass, unless something was written while it was being shown."""
        with contextlib.suppress(UndecidedError):
            pairs = zip(self._load(), self._columns, strict=True)
            unmoved = all(now.metadata.location == then.metadata.location for now, then in pairs)
            if unmoved and self._check.kind not in ("not_null", "range"):
                self._passes.add(self._key, self._snapshots)

    def _earlier_passes(self) -> list[Sequence[int | None]]:
        return [
            snapshots
            for snapshots in self._passes.of(self._key)
            if all(each in column.metadata.snapshots for each, column in zip(snapshots, self._columns, strict=True))
        ]

    def _holds_by_statistics(self, file: DataFile) -> bool:
        check, column = self._check, self._columns[0]
        if check.kind == "not_null":
            return file.figures.get("null_value_counts") == 0
        if not column.type.startswith(("int", "long", "float", "double", "decimal")):
            return False
        is_float = column.type in ("float", "double")
        if is_float and file.figures.get("nan_value_counts") != 0:  # Bounds leave NaN out.
            return False
        low, high = column.bounds(file)
        if low is None or high is None:
            return file.figures.get("null_value_counts") == file.rows
        least, most = (-math.inf if check.low is None else check.low), (math.inf if check.high is None else check.high)
        return bool(float(least) <= low and high <= float(most) if is_float else least <= low and high <= most)

    def _holds(
        self, files: dict[str, DataFile], covered: Collection[str], earlier: Sequence[int | None] | None
    ) -> bool:
        import pyarrow.compute

        column = self._columns[0]
        new = column.values([file for path, file in files.items() if path not in covered])
        if self._check.kind == "accepted_values":
            return set(pyarrow.compute.unique(new).to_pylist()) <= self._accepted()
        if self._check.kind == "unique":
            if len(pyarrow.compute.unique(new)) != len(new):
                return False
            old = column.values(column.may_hold([files[path] for path in covered], new))
            return not len(old) or not pyarrow.compute.any(pyarrow.compute.is_in(old, new.combine_chunks())).as_py()
        parent = self._columns[1]
        if parent.family != column.family:
            raise UndecidedError
        parents = parent.files(self._snapshots[1])
        # An old child may depend on any key of a parent file that has gone.
        gone = [file for path, file in parent.files(earlier[1]).items() if path not in parents] if earlier else []
        needed = pyarrow.compute.unique(pyarrow.chunked_array([*new.chunks, *parent.values(gone).chunks], new.type))
        found = parent.values(parent.may_hold(parents.values(), needed)).combine_chunks()
        return not len(needed) or bool(pyarrow.compute.all(pyarrow.compute.is_in(needed, found)).as_py())

    def _accepted(self) -> set[Any]:
        """Spark compares a number with a string in ways that differ by setting, so only the plain cases are taken."""
        values, family = self._check.values, self._columns[0].family
        if family == "string" and all(isinstance(each, str) for each in values):
            return {str(each).encode() for each in values}
        digits = [str(each) for each in values]
        if family == "integer" and all(each.isascii() and each.isdigit() and str(int(each)) == each for each in digits):
            return set(map(int, digits))
        raise UndecidedError
