"""What every model and baseline must meet, and the rules that no list may break."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.config import Config, load_config
from moocrec_spark.io.tables import Course
from moocrec_spark.models.baselines import Als, Bias, item_cf
from moocrec_spark.models.blend.ranker import fit_ranker
from moocrec_spark.models.blend.scorer import Blend, Signals, SignalScores
from moocrec_spark.models.cluster_cf.ratings import Baseline
from moocrec_spark.models.cluster_cf.scorer import ClusterCF
from moocrec_spark.models.scores import popular, trending
from moocrec_spark.models.training import build_network
from moocrec_spark.recommend.recommendations import Lister
from tests import strategies
from tests.networks import train_here
from tests.strategies import IDS, subsets
from tests.support import make_log, make_profiles


@cache
def network():
    log = make_log([IDS[i:] for i in range(7)], [Course(id_) for id_ in IDS])
    return build_network(train_here(log, Config()), make_profiles(log), log, Config())


def neighbours(log, config):
    return ClusterCF.build(log, make_profiles(log), config)


def blend(log, stands_back=False):
    signals = Signals.build(log, network(), neighbours(log, Config()), Config())
    candidates = signals.propose(
        SignalScores(signals, log.sample, np.ones((len(log.sample), len(IDS)), bool))
    ).candidates
    rows = np.arange(len(log.sample))
    return Blend(signals, None if stands_back else fit_ranker(candidates, rows % 3, rows, 4, 0), "cluster-cf")


SCORERS = {
    "blend": blend,
    "blend standing back": lambda log: blend(log, stands_back=True),
    "sodnn": lambda log: network(),
    "cluster-cf": lambda log: neighbours(log, Config()),
    "cluster-cf-paper": lambda log: neighbours(log, load_config("paper")),
    "popular": popular,
    "trending": lambda log: trending(log, 30),
    "item-cf": item_cf,
    "als": lambda log: Als(np.random.default_rng(0).normal(size=(len(IDS), 64)).astype(np.float32)),
    "bias": lambda log: Bias(Baseline.bias(log.summary.ratings, log.counts)),
}


@st.composite
def platforms(draw):
    histories = draw(strategies.histories(least=0))

    def each(strategy):
        return [draw(strategy) for _ in histories]

    people = {
        "company": each(st.sampled_from([None, "listed", "unlisted"])),
        "language": each(st.none() | subsets(["EN", "fr", "de"])),
        "excluded": each(st.none() | subsets(IDS)),
    }
    visibility = draw(st.just({}) | st.fixed_dictionaries({"listed": subsets(IDS, 5)}))
    rules = {"match_language": draw(st.booleans()), "per_subject": draw(st.integers(0, 2))}
    config = Config().changed({"rules": rules, "top": draw(st.integers(1, 9)), "reasons": {"min_learners": 2}})
    return histories, draw(strategies.courses(rules=True)), people, visibility, config


def is_open(course, history, person, visibility, config):
    spoken, taught = (
        {name.lower() for name in names or []} for names in (person["language"], course.traits["language"])
    )
    listed = course.id in visibility.get("listed", [])
    return (
        course.active
        and course.id not in [event[0] for event in history] + (person["excluded"] or [])
        and set(course.prerequisites) <= {event[0] for event in history if event[3]}
        and (not visibility or listed == (person["company"] == "listed"))
        and not (config.rules.match_language and spoken and taught and not spoken & taught)
    )


@pytest.mark.parametrize("name", SCORERS)
@given(platforms())
def test_lists_are_full_and_break_no_rule(name, platform):
    histories, courses, people, visibility, config = platform
    log, cap = make_log(histories, courses, visibility=visibility, **people), config.rules.per_subject or 99
    rows = Lister.build(log, SCORERS[name](log), config).lists(log.sample)[0].to_pylist()
    for i, history in enumerate(histories):
        own = [row for row in rows if row["learner_id"] == f"learner-{i}"]
        person = {column: values[i] for column, values in people.items()}
        left = {c.id: c.traits["subject"] for c in courses if is_open(c, history, person, visibility, config)}
        subjects = Counter(subject for row in own for subject in left.pop(row["course_id"]))
        assert max(subjects.values(), default=0) <= cap
        assert len(own) == config.top or all(any(subjects[s] == cap for s in names) for names in left.values())
        assert [row["rank"] for row in own] == list(range(1, min(len(own), config.top) + 1))
        assert [row["score"] for row in own] == sorted((row["score"] for row in own), reverse=True)
        for row in own:
            assert row["reason"] and row["because_of"] in [None, *(event[0] for event in history)]
            assert row["predicted_rating"] is None or 1 <= row["predicted_rating"] <= 5


@pytest.mark.parametrize("name", SCORERS)
@given(strategies.histories(least=0), strategies.courses())
def test_a_learners_scores_are_finite_and_do_not_depend_on_the_block(name, histories, courses):
    log = make_log(histories, courses)
    scorer, allowed = SCORERS[name](log), log.sample.matrix().toarray() == 0
    every = np.tile(np.arange(allowed.shape[1]), (len(allowed), 1))
    together = scorer.score(log.sample, allowed).at(every)
    assert (together.shape, together.dtype) == (allowed.shape, np.float32) and np.isfinite(together).all()
    alone = scorer.score(log.sample.take(np.array([1])), allowed[1:2]).at(every[:1])
    np.testing.assert_allclose(alone[0], together[1], rtol=1e-3, atol=1e-4)


def test_trend_power_multiplies_each_chance_by_what_is_trending():
    log = make_log([IDS[:1], IDS[1:3], IDS[2:4], IDS[1:5]], [Course(id_) for id_ in IDS])
    plain, learner = blend(log), log.sample.take(np.array([0]))
    tilted = Blend(plain.signals, plain.signals.tilted(plain.ranker, "trending", 0.5), "sodnn")
    before, after = (
        model.score(learner, learner.matrix().toarray() == 0).at(np.array([[1, 4]]))[0] for model in (plain, tilted)
    )
    trend = plain.signals.named["trending"]
    first, second = trend.scorer.weights[[1, 4]] + trend.floor
    assert after[0] / after[1] == pytest.approx(before[0] / before[1] * (first / second) ** 0.5, rel=1e-3)


def test_ties_and_filling_follow_popularity_and_say_so():
    log = make_log([["a"], *[["b"]] * 5, *[["c"]] * 7, ["a", "d"]])
    rows = (
        Lister.build(log, neighbours(log, Config()), Config(top=3)).lists(log.sample.take(np.array([0])))[0].to_pylist()
    )
    assert [(row["course_id"], row["reason"]) for row in rows] == [
        ("d", "More to explore"),  # it rests on one learner
        ("c", "Popular on the platform"),
        ("b", "Popular on the platform"),
    ]
