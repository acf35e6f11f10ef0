from dbt.wap.audit.anomaly import Expectation

DAY_MS = 86_400_000


def expectation(**changes):
    defaults = {
        "metric": "row_count",
        "column": None,
        "sigmas": 2,
        "min_history": 2,
        "window": 3,
        "same_weekday": False,
    }
    return Expectation(**{**defaults, "tolerance": 0.05, **changes})


def daily(values):
    return [{"at_ms": day * DAY_MS, "value": value} for day, value in enumerate(values)]


def test_only_the_window_counts():
    assert expectation().relevant(daily([900, 1, 2, 3]), 4 * DAY_MS) == [1, 2, 3]


def test_like_weekdays_are_compared():
    weeks = daily([10, *[100] * 6, 11, *[100] * 6])
    assert expectation(same_weekday=True).relevant(weeks, 14 * DAY_MS) == [10, 11]


def test_the_band_is_the_mean_and_sample_deviations():
    assert expectation().band([2, 4, 6]) == (0, 8)
    assert expectation().band([2]) is None


def test_a_history_that_never_varied_gets_the_tolerance():
    assert expectation().band([200, 200]) == (190, 210)
    assert expectation().band([0, 0]) == (0, 0)
    low, high = expectation().band([0.1 + 0.2, 0.3])
    assert (round(low, 3), round(high, 3)) == (0.285, 0.315)
