import pytest
from chispa import assert_df_equality

from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.splits import split
from moocrec_spark.io.tables import DAY, EVENTS, Tables

ROWS = [("x", "a", 0, 1.0), ("x", "b", 50, 2.0), ("x", "a", 95, 5.0), ("x", "c", 96, 3.0), ("y", "a", 100, 4.0)]


def config(clock, settings):
    return Config().changed({"evaluate": settings}).settled(clock == "timestamp")


def tables(spark, rows=ROWS, clock="timestamp"):
    events = [(learner, course, float(day * DAY), rating, None) for learner, course, day, rating in rows]
    return Tables(spark.createDataFrame(events, EVENTS), len(rows), clock)


@pytest.mark.parametrize(
    ("settings", "clock", "training", "truth"),
    [
        ({"days": 10}, "timestamp", [0, 1], [3, 4]),
        ({"days": 10, "split": "time"}, "timestamp", [0, 1], [3, 4]),
        ({}, "position", [0, 1, 2, 4], [3]),
        ({"split": "last", "min_courses": 2}, "timestamp", [0, 1, 2], [3]),
    ],
)
def test_splits(spark, settings, clock, training, truth):
    found = split(tables(spark, clock=clock), config(clock, settings), seed=0)
    same = {"ignore_row_order": True, "ignore_nullable": True}
    assert_df_equality(found.training.events, tables(spark, [ROWS[i] for i in training]).events, **same)
    assert_df_equality(found.truth, tables(spark, [ROWS[i] for i in truth]).events.drop("time", "completed"), **same)


def test_the_random_split_keeps_repeats_together(spark):
    rows = [(str(i), "a", day, None) for i in range(1000) for day in (0, 1)]
    found = split(tables(spark, rows), config("timestamp", {"split": "random"}), seed=0)
    held, kept = ({row.learner_id for row in side.collect()} for side in (found.truth, found.training.events))
    assert 160 < len(held) < 240
    assert len(held) + len(kept) == 1000


@pytest.mark.parametrize(
    ("settings", "clock", "message"),
    [({"split": "time"}, "position", "needs timestamps"), ({"days": 200}, "timestamp", "starts on 1970-01-01")],
)
def test_impossible_splits(spark, settings, clock, message):
    with pytest.raises(InputError, match=message):
        split(tables(spark, clock=clock), config(clock, settings), seed=0)
