from types import SimpleNamespace

import numpy as np
import pytest
from chispa import assert_approx_df_equality
from hypothesis import given

from moocrec_spark.config import Config
from moocrec_spark.dataset.log import prepare
from moocrec_spark.io.tables import EVENTS, Course, Tables
from moocrec_spark.models.profiles.memory import Memory, retention
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.recommend.learners import learner_profiles
from moocrec_spark.recommend.scoring import Scoring
from tests import literal, strategies
from tests.support import make_log, make_profiles


def test_eq1_worked():
    # log10(t) is 0, 0, 1 and 2, and 2^1.25 is 2.3784.
    assert retention(np.array([0, 1, 10, 100])) == pytest.approx([1, 1, 1.84 / 2.84, 1.84 / 4.2184], abs=1e-5)


@given(strategies.histories(), strategies.courses())
def test_eq2_to_4_equal_the_literal_ones(histories, courses):
    log, by_id = make_log(histories, courses), {course.id: course for course in courses}
    memory, features = Memory(log.summary, True), make_profiles(log).features
    weights, weight_shares = log.sample.matrix(memory.weights(log.sample)).toarray(), shares(log.sample, memory)
    preferences = weight_shares @ features.attributes(log.catalogue)
    capabilities = (weight_shares @ features.capabilities(log.catalogue)).toarray()
    for row, history in enumerate(histories):
        expected = literal.eq2(history, max(event[1] for events in histories for event in events))
        assert weights[row] == pytest.approx([expected.get(id_, 0) for id_ in by_id], abs=1e-5)
        assert preferences[row] == pytest.approx(
            [literal.eq3(expected, by_id, n) for n in ("hours", "price")], abs=1e-5
        )
        assert capabilities[row] == pytest.approx(
            [literal.eq4(expected, by_id)[n] for n in features.capability_names], abs=1e-5
        )


@pytest.mark.parametrize(
    ("clock", "forgetting", "expected"),
    [
        ("position", True, [literal.eq1(3), literal.eq1(2), 1]),
        ("none", True, [1, 1, 1]),
        ("timestamp", False, [1, 1, 1]),
    ],
)
def test_ages_without_timestamps_or_forgetting(clock, forgetting, expected):
    log = make_log([[("a", 1), ("b", 50), ("c", 900)]], clock=clock)
    assert Memory(log.summary, forgetting).weights(log.sample) == pytest.approx(expected)


def test_blank_and_zero_ratings_keep_a_weight():
    log = make_log([[("a", 0, 0.0), ("b", 0, None), ("c", 0, 100.0)]])
    assert Memory(log.summary, True).weights(log.sample) == pytest.approx([10, 60, 110])


def test_the_profile_table_worked(spark):
    courses = [
        Course("a", traits={"subject": ["art"]}, attributes={"hours": 10}),
        Course("b", traits={"subject": ["law"]}, attributes={"hours": 20}),
    ]
    events = spark.createDataFrame([("x", "a", 0.0, 5.0, None), ("x", "b", 10 * 86400.0, 2.0, None)], EVENTS)
    log = prepare(Tables(events, 2, "timestamp", courses=courses), Config())
    table = learner_profiles(Scoring(log, Config(), SimpleNamespace(learned={"profiles": make_profiles(log)})))
    # Weights of 5 x 0.6479 = 3.2394 and 2, which are shares of 0.6183 and 0.3817.
    assert_approx_df_equality(
        table.selectExpr("cluster", "history", "weights[0] w", "preferences.hours", "capabilities['subject: art'] art"),
        spark.createDataFrame(
            [(0, ["a", "b"], 3.2394, 13.8172, 0.6183)],
            "cluster int, history array<string>, w float, hours float, art float",
        ),
        precision=1e-3,
    )
