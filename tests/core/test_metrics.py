import math

import numpy as np
import pytest
from scipy import stats

from moocrec_spark.core.metrics import Moments, f1, ranking_measures

SECOND = 1 / math.log2(3)


@pytest.mark.parametrize(
    ("hits", "wanted", "expected"),
    [
        ([1, 0, 0], 1, (1 / 3, 1, 1, 1, 1)),
        ([0, 0, 0, 1], 2, (0, 0, 0, 0, 0)),
        ([0, 1, 1], 2, (2 / 3, 1, (SECOND + 0.5) / (1 + SECOND), 1, (1 / 2 + 2 / 3) / 2)),
        ([1, 0, 1], 5, (2 / 3, 0.4, 1.5 / (1.5 + SECOND), 1, (1 + 2 / 3) / 3)),
        ([1], 2, (1 / 3, 0.5, 1 / (1 + SECOND), 1, 0.5)),
        ([], 1, (0, 0, 0, 0, 0)),
    ],
)
def test_ranking_measures_worked(hits, wanted, expected):
    found = ranking_measures(np.array([hits], bool), np.array([wanted]), k=3)
    assert [found[name][0] for name in ("precision", "recall", "ndcg", "hit_rate", "map")] == pytest.approx(expected)


def test_f1():
    assert (f1(0.2, 0.6), f1(0, 0)) == pytest.approx((0.3, 0))


def test_intervals_from_added_parts_equal_those_of_the_whole():
    first = np.random.default_rng(0).random(300)
    measures = {"first": first, "second": first**2}
    moments = Moments.of(measures, slice(100)) + Moments.of(measures, slice(100, None))
    for found, values in (
        (moments.estimate("first"), first),
        (moments.difference("first", "second"), first - first**2),
    ):
        assert found == pytest.approx((values.mean(), *stats.norm.interval(0.95, values.mean(), stats.sem(values))))


def test_a_ratios_interval_covers_the_truth_about_19_times_in_20():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        counts = random.integers(1, 10, 200)
        moments = Moments.of({"total": counts * random.normal(2, 1, 200), "count": counts})
        found = moments.estimate("total", "count", function=lambda total, count: total / count)
        covered += found.low < 2 < found.high
    assert 0.92 < covered / 400 < 0.98


def test_a_learners_lists_count_as_one_unit():
    values = np.random.default_rng(0).random(50)
    once, thrice = Moments.of({"x": values}), Moments.of({"x": np.tile(values, 3)}, learner=np.tile(np.arange(50), 3))
    assert (thrice.count, thrice.learners) == (150, 50) and thrice.estimate("x") == pytest.approx(once.estimate("x"))
