import threading
import time

import pytest

from moocrec_spark.core.side_by_side import side_by_side


def test_the_calls_overlap_and_keep_the_jobs_properties(spark):
    context, meeting, seen = spark.sparkContext, threading.Barrier(3, timeout=30), []

    def call():
        meeting.wait()
        seen.append(context.getLocalProperty("team"))
        return threading.current_thread()

    context.setLocalProperty("team", "data")
    try:
        assert side_by_side(spark, call, call, call) is threading.current_thread()
    finally:
        context.setLocalProperty("team", None)
    assert seen == ["data"] * 3


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_is_raised_only_when_nothing_is_still_writing(spark, order):
    ended = []
    with pytest.raises(ZeroDivisionError):
        side_by_side(spark, *[lambda: 1 / 0, lambda: ended.append(time.sleep(0.2))][::order])
    assert ended
