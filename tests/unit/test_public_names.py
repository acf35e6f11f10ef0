"""The JSON of `diff --rows` and `profile`, which the golden files cannot reach without Spark."""

from dataclasses import dataclass
from typing import Annotated

from dbt.wap.core.public import Public, to_public
from dbt.wap.monitor.diff.rows import ChangedRow, RowDiff
from dbt.wap.monitor.diff.summary import Difference
from dbt.wap.monitor.profile import ColumnProfile, Profile


def test_a_python_name_never_reaches_the_output():
    @dataclass
    class Renamed:
        row_count: Annotated[int, Public("rows")]
        private: int

    assert to_public([Renamed(1, 2)]) == [{"rows": 1}]


def test_a_difference():
    expected = {"name": "n", "change": "changed", "before": "int", "after": "bigint"}
    assert to_public(Difference("n", "changed", "int", "bigint")) == expected


def test_a_row_diff():
    changed = ChangedRow({"id": 3}, {"n": 1}, {"n": 2})
    assert to_public(RowDiff(("id",), 1, 2, 3, {"n": 3}, [{"id": 1}], [{"id": 2}], [changed], "note")) == {
        "key": ["id"],
        "added": 1,
        "removed": 2,
        "changed": 3,
        "changed_by_column": {"n": 3},
        "added_sample": [{"id": 1}],
        "removed_sample": [{"id": 2}],
        "changed_sample": [{"key": {"id": 3}, "before": {"n": 1}, "after": {"n": 2}}],
        "note": "note",
        "matched": 0,
    }


def test_a_profile():
    column = ColumnProfile("n", "int", 1, 0.75, 3, 2, 6, 4.0, {"0.5": 4.0}, [{"value": "2", "count": 1}])
    assert to_public(Profile(4, True, [column], [], [])) == {
        "rows": 4,
        "exact": True,
        "columns": [
            {
                "name": "n",
                "type": "int",
                "nulls": 1,
                "completeness": 0.75,
                "distinct": 3,
                "min": 2,
                "max": 6,
                "mean": 4.0,
                "quantiles": {"0.5": 4.0},
                "frequent": [{"value": "2", "count": 1}],
            }
        ],
        "correlations": [],
        "mutual_information": [],
    }
