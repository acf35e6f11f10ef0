import base64
from xml.etree import ElementTree

import pytest

from dbt.wap.monitor.report.charts import Point, chart

DAY = 86_400_000


def drawn(points):
    return ElementTree.fromstring(base64.b64decode(chart(points).partition(",")[2]))


def labels(image, anchor):
    return [each.text for each in image.findall(f"{{*}}text[@text-anchor='{anchor}']")]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([250, 525], "200 300 400 500 600"),
        ([500, 500], "0 200 400 600"),
        ([0], "0 0.5 1"),
        ([None], "0 0.5 1"),
        ([-3, -3], "-3 -2 -1 0"),
        ([0.1, 0.3], "0.1 0.15 0.2 0.25 0.3"),
        ([0, 1_400_000], "0 0.5M 1M 1.5M"),
        ([10**9, 10**9 + 4], "1G 1.000000001G 1.000000002G 1.000000003G 1.000000004G"),
        ([0, 4e-9], "0 1e-9 2e-9 3e-9 4e-9"),
        ([-1.7e308, 1.7e308], "-200e306 -100e306 0 100e306 200e306"),
    ],
)
def test_the_scale_has_round_labels_that_span_the_values(values, expected):
    assert labels(drawn([Point(0, each) for each in values]), "end") == expected.split()


def test_the_line_joins_published_runs_and_a_rejected_one_is_a_cross_below_its_band():
    image = drawn([Point(0, 600), Point(DAY, None), Point(2 * DAY, 400), Point(3 * DAY, 200, 400, 600, False)])

    dots = [f"{each.get('cx')},{each.get('cy')}" for each in image.findall("{*}circle")]
    assert dots == image.find("{*}polyline").get("points").split() == ["86.0,12", "290.0,86"]
    assert [each.get("d") for each in image.findall("{*}path[@stroke-width]")] == [
        "M392.0 87V11",
        "M388.0 156l8 8m0-8l-8 8",
    ]


def test_a_band_without_limits_is_left_out():
    assert drawn([Point(0, 5, float("-inf"), float("inf"))]).findall("{*}path[@stroke-width]") == []


def test_many_runs_get_few_dates_and_the_latest_has_one():
    image = drawn([Point(day * DAY + 60_000, day) for day in range(31)])
    assert labels(image, "middle") == ["31 Jan", "00:01", "23 Jan", "00:01", "15 Jan", "00:01", "07 Jan", "00:01"]
