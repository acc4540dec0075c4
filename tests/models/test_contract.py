"""What every model and baseline must meet, and the rules that no list may break."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.config import Config
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.io.tables import Course
from moocrec_spark.models.baselines import Als
from moocrec_spark.models.blend.features import BoundSignals, SignalScores
from moocrec_spark.models.blend.ranker import Schedule, fit_ranker
from moocrec_spark.models.blend.recipes import DAYS, NEXT
from moocrec_spark.models.blend.scorer import BlendModel, BlendScorer
from moocrec_spark.models.registry import RECOMMENDERS, SIGNALS
from moocrec_spark.models.sodnn.model import bind_network
from moocrec_spark.models.sodnn.scorer import AmongCandidates
from tests import strategies
from tests.networks import train_here
from tests.strategies import IDS, subsets
from tests.support import lists_of, make_context, make_log, make_profiles


@cache
def network():
    """Trained once, since training is slow."""
    log = make_log([IDS[i:] for i in range(7)], [Course(id_) for id_ in IDS])
    return bind_network(make_context(log, sodnn=train_here(log, Config()), profiles=make_profiles(log)))


WITH_NETWORK = SIGNALS | {
    name: replace(SIGNALS[name], bind=lambda context, wrap=wrap: wrap(network()))
    for name, wrap in (("sodnn", lambda model: model), ("sodnn among candidates", AmongCandidates))
}


def context_of(log, config=None, parts=()):
    als = Als(np.random.default_rng(0).normal(size=(len(IDS), 64)).astype(np.float32))
    return make_context(log, config, parts, profiles=make_profiles(log), als=als)


def with_blend(context, recipe):
    design, learners = recipe.design(SIGNALS), context.log.sample
    signals = BoundSignals.bind(WITH_NETWORK, design, (), context)
    candidates = SignalScores(signals, learners, np.ones((len(learners), len(IDS)), bool)).candidates()
    prior = np.float32([recipe.prior.get(name, 0) for name in design.features])
    ranker = fit_ranker(
        candidates, candidates.courses == 3, np.ones(len(learners)), prior, Schedule(5, 8, 0.01, 1), 4, 0
    )
    return replace(context, learned=context.learned | {"blend": BlendModel(design, ranker, "blend")})


def bind(name, log, config=None):
    """A context for the log, and the named scorer."""
    if name.startswith("blend"):
        context = with_blend(context_of(log, config, SIGNALS.values()), DAYS if name == "blend" else NEXT)
        if name == "blend standing back":
            context.learned["blend"] = replace(context.learned["blend"], ranker=None, best_part="cluster-cf")
        return context, BlendScorer.bind(WITH_NETWORK, context)
    config = resolve(name, config or Config())
    context = context_of(log, config, [RECOMMENDERS[config.model]])
    return context, network() if name == "sodnn" else RECOMMENDERS[config.model].bind(context)


SCORERS = [*RECOMMENDERS, "blend for the next course", "blend standing back", "cluster-cf-paper"]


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
    for i, (history, own) in enumerate(zip(histories, lists_of(*bind(name, log, config)), strict=True)):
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
    scorer, allowed = bind(name, log)[1], log.sample.matrix().toarray() == 0
    every = np.tile(np.arange(allowed.shape[1]), (len(allowed), 1))
    together = scorer.score(log.sample, allowed).at(every)
    assert (together.shape, together.dtype) == (allowed.shape, np.float32) and np.isfinite(together).all()
    alone = scorer.score(log.sample.take(np.array([1])), allowed[1:2]).at(every[:1])
    np.testing.assert_allclose(alone[0], together[1], rtol=1e-3, atol=1e-4)


def test_a_new_signal_leaves_a_fitted_blend_as_it_was():
    log = make_log([IDS[:1], IDS[1:3], IDS[2:4], IDS[1:5]], [Course(id_) for id_ in IDS])
    context = with_blend(context_of(log, parts=SIGNALS.values()), DAYS)
    before, after = (
        BlendScorer.bind(signals, context).score(log.sample, log.sample.matrix().toarray() == 0).values.toarray()
        for signals in (WITH_NETWORK, {"another": SIGNALS["next"]} | dict(reversed(WITH_NETWORK.items())))
    )
    assert before.any() and (before == after).all()


def test_ties_and_filling_follow_popularity_and_say_so():
    log = make_log([["a"], *[["b"]] * 5, *[["c"]] * 7, ["a", "d"]], clock="position")
    (rows,) = lists_of(*bind("cluster-cf", log, Config(top=3)), [0])
    assert [(row["course_id"], row["reason"]) for row in rows] == [
        ("d", "More to explore"),  # it rests on one learner
        ("c", "Popular on the platform"),
        ("b", "Popular on the platform"),
    ]
