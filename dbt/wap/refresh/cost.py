"""Whether a refresh would take longer than a full build, judged at moments that each know more."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.core.plan import Table
from dbt.wap.core.words import some
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.refresh.changes import Change
from dbt.wap.refresh.declined import DeclinedError

# Below these, either way takes a moment, and a refresh leaves a small change for the models downstream.
_FEW_ROWS = 100_000
_FEW_KEYS = 1_000
_WORTH_SAMPLING = 2_000_000  # In rows.
# Against 1 for a byte that a full build reads or writes.
_SKIMMING = 0.3  # To read a row and drop it.
_REWRITING = 2.0  # To read, match and write it.
_MOST_COMPARED = 0.3  # Of the inputs' rows.


def size_of(table: Metadata) -> int:
    return table.total("files-size") or table.total("records") or 0


@dataclass(frozen=True)
class Costs:
    readings: Counter[Table]
    inputs: Mapping[Table, Metadata]  # Those of this catalog.
    output: Metadata

    @property
    def _input_rows(self) -> int:
        return sum(each.total("records") or 0 for each in self.inputs.values())

    def _size(self, readings: Counter[Table]) -> int:
        return sum(size_of(each) * readings[table] for table, each in self.inputs.items())

    def check_changes(self, changes: Sequence[Change]) -> None:
        compared = sum(each.added + each.removed for each in changes)
        if compared > max(_FEW_ROWS, _MOST_COMPARED * self._input_rows):
            most = max(changes, key=lambda each: each.added + each.removed)
            raise _costlier(f"the changed files of {'.'.join(most.table[1:])} hold {most.added + most.removed:,} rows")

    def check_reach(self, keys: Sequence[str], unreached: Counter[Table]) -> None:
        if self._input_rows > _FEW_ROWS and 2 * self._size(unreached) > self._size(self.readings) + size_of(
            self.output
        ):
            largest = max(unreached, key=lambda table: self._size(Counter([table])))
            raise _costlier(
                f"no filter on {some(keys)} gets down to {'.'.join(largest[1:])}. Put each `group by` and "
                "`partition by` in a model of its own, and keep a column of that table in it"
            )

    def check_count(self, keys: int) -> None:
        rows = self.output.total("records") or 0
        if keys > max(_FEW_KEYS, rows / 2):
            raise _costlier(f"{keys:,} keys changed, and it has {rows:,} rows")

    def check_spread(self, keys: Sequence[str], unreached: Counter[Table], is_everywhere: Callable[[], bool]) -> None:
        """Spares a search of all its files, if a look at a few will do."""
        is_large = (self.output.total("records") or 0) > _WORTH_SAMPLING
        if is_large and self.output.copies_on_merge and self._is_dearer(unreached, 0, 1) and is_everywhere():
            raise _costlier(f"the rows to be replaced are spread over its files. {_advice(keys)}")

    def check_rewrite(self, keys: Sequence[str], unreached: Counter[Table], replaced: int, in_files: int) -> None:
        """`in_files` are the rows of the files that hold a replaced one."""
        rows = self.output.total("records") or 1
        share, rewritten = replaced / rows, (in_files if self.output.copies_on_merge else replaced) / rows
        if max(self._input_rows, rows) > _FEW_ROWS and self._is_dearer(unreached, share, rewritten):
            advice = f", in files that hold {rewritten:.0%} of them. {_advice(keys)}"
            raise _costlier(f"{replaced:,} of its {rows:,} rows are to be replaced{advice * (rewritten > 2 * share)}")

    def _is_dearer(self, unreached: Counter[Table], replaced: float, rewritten: float) -> bool:
        """The last two are shares of its rows."""
        read, written = self._size(self.readings), size_of(self.output)
        computed = self._size(unreached) * (1 - replaced) + read * replaced
        return _SKIMMING * read + (1 - _SKIMMING) * computed + _REWRITING * rewritten * written > read + written


def _advice(keys: Sequence[str]) -> str:
    return f"Set `partition_by` or `sort_by` to {keys[0]}"


def _costlier(cause: str) -> DeclinedError:
    return DeclinedError("cheaper", f"that is cheaper: {cause}")
