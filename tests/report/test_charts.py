import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.report.charts import Axis, Chart, Series, plain_bars
from moocrec_spark.report.words import percent


@pytest.mark.parametrize(
    ("axis", "values", "ticks"),
    [
        (Axis(""), [0.31, 0.49], [0.3, 0.35, 0.4, 0.45, 0.5]),
        (Axis("", zero=True), [0.9, 1], [0, 0.2, 0.4, 0.6, 0.8, 1]),
        (Axis("", whole=True), [1, 3], [1, 2, 3]),
        (Axis("", log=True), [1, 120], [1, 10, 100, 300]),
        (Axis("", log=True), [1, 100], [1, 10, 100]),
        (Axis("", log=True), [1], [1, 3]),
        (Axis("", dates=True), [100, 129], [100, 108, 116, 124, 132]),
        (Axis("", dates=True), [100, 102], [100, 101, 102]),
    ],
)
def test_ticks_are_round(axis, values, ticks):
    assert axis.ticks(np.array(values)) == pytest.approx(ticks)


@given(st.lists(st.integers(-(10**7), 10**7).map(lambda number: number / 1000), min_size=1, max_size=4))
def test_a_few_ticks_enclose_any_values(values):
    ticks = Axis("").ticks(np.array(values))
    slack = 1e-5 * (ticks[1] - ticks[0])
    assert 2 <= len(ticks) <= 8
    assert ticks[0] - slack <= min(values) <= max(values) <= ticks[-1] + slack


def test_points_are_percentages_from_the_top_left_and_gaps_are_left_out():
    chart = Chart("", Axis("", log=True), Axis(""), [Series("", [1, 10, 50, 100], [0, 2.5, np.nan, 10])])
    assert chart.series[0][1] == ["0 100", "50 75", "100 0"]
    assert not Chart("", Axis(""), Axis(""), [Series("", [1], [np.inf])])


def test_bars_start_at_zero():
    assert plain_bars({"read": 2, "lists": 8}, ".1f").place(2) == "25.0%"
    assert plain_bars({"read": 0}, ".1f").place(0) == "0.0%"


def test_a_percentage_never_rounds_to_none_or_all():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1, 2.44)] == ["0%", "<1%", "50%", ">99%", "100%", "244%"]
