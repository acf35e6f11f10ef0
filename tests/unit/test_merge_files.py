import pytest

from dbt.wap.write.merge_files import FileEnds


@pytest.mark.parametrize(
    ("low", "in_batch", "next_below", "expected"),
    [
        (15, [True, True], 10, True),
        (25, [True, False], 10, True),
        (31, [False, False], None, True),
        (20, [True, False], 10, False),
        (15, [False, True], None, False),
        (10, [True, True], 10, False),
    ],
)
def test_each_file_that_reaches_into_the_batch_has_to_end_on_one_of_its_keys(low, in_batch, next_below, expected):
    assert FileEnds([30, 20], next_below).are_all_matched(low, in_batch) == expected
