from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from moocrec_spark.config import Config
from moocrec_spark.config.policy import Gate
from moocrec_spark.core.errors import QualityError
from moocrec_spark.core.metrics import Estimate
from moocrec_spark.dataset.holdout import LastCourses
from moocrec_spark.dataset.nights import Cut, RecentNights
from moocrec_spark.evaluation.gate import enforce_gate
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.blend.features import Candidates
from moocrec_spark.models.blend.fitting import PARTS, fit_and_check
from moocrec_spark.models.blend.ranker import Ranker, Schedule, fit_ranker
from moocrec_spark.models.check import Check

LEARNERS = 600
ROWS = np.arange(LEARNERS)
FEATURES = np.random.default_rng(0).normal(size=(LEARNERS, 20, 3)).astype(np.float32)
CANDIDATES = Candidates(np.tile(np.arange(20), (LEARNERS, 1)), FEATURES)
SHAPES = [(3, True), (3, True), (3, False), ((3, 4), True), (4, True), (4, True), (3, True)]
NIGHTS = RecentNights(tuple(Cut(night, 1, night, measured=night >= 7) for night in range(10)), checked_from=7)


def taking(values):
    return values == values.max(axis=1, keepdims=True)


def observed(taken, rows=ROWS, **ndcg):
    """What the blend observes when each of ten nights has a tenth of the learners."""
    found = CANDIDATES._asdict() | {"key": ROWS, "group": ROWS // 60, "when": ROWS // 60 * DAY, "taken": taken}
    found |= {"wanted": np.ones(LEARNERS, int), "new": ROWS % 3 == 0}
    found |= {name: np.full(LEARNERS, ndcg.get(name.replace("-", "_"), 0.05)) for name in PARTS}
    return {name: values[rows] for name, values in found.items()}


def test_the_rankers_gradients_equal_finite_differences():
    taken = FEATURES[:, :, 0] > np.sort(FEATURES[:, :, 0])[:, [-3]]
    ranker = fit_ranker(
        CANDIDATES, taken, np.ones(LEARNERS), np.float32([0, 1, 0]), Schedule(50, 64, 0.01, 20), 4, seed=0
    )
    candidates, targets = Candidates(CANDIDATES.courses[:9], FEATURES[:9].astype(float)), taken[1:10] / 2

    def loss(name, step):
        scores = replace(ranker, **{name: getattr(ranker, name) + step}).scores(candidates)
        return -(log_softmax(scores, axis=1) * targets).sum(axis=1).mean()

    names = ("hidden", "hidden_bias", "output", "linear")
    for name, gradient in zip(names, ranker.gradients(candidates, targets), strict=True):
        step = np.random.default_rng(1).normal(0, 1e-7, gradient.shape)
        assert loss(name, step) - loss(name, -step) == pytest.approx(2 * (gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("holdout", "horizon", "turn", "lists"), [(LastCourses(1, True), "next", 180, 420), (NIGHTS, 1, 420, 180)]
)
@pytest.mark.parametrize(("later_sign", "part"), [(1, "cluster_cf"), (-1, "cluster_cf"), (-1, "trending")])
def test_the_blend_stands_back_when_what_it_learned_stops_holding(holdout, horizon, turn, lists, later_sign, part):
    taken = taking(np.where(turn > ROWS, 1, later_sign)[:, None] * FEATURES[:, :, 0])
    _, check = fit_and_check(observed(taken, **{part: 0.7}), list("abc"), holdout, Config(horizon=horizon))
    assert (check.used, check.lists, check.new_lists) == (
        "blend" if later_sign > 0 else part.replace("_", "-"),
        lists,
        lists // 3,
    )
    assert list(check.by_night) == ["1970-01-08", "1970-01-09", "1970-01-10"] * (horizon == 1)


@pytest.mark.parametrize(("wins", "used"), [(92, "blend"), (120, "cluster-cf")])
def test_the_blend_stands_back_only_for_a_lead_beyond_chance(wins, used):
    # Of the 180 checked lists, the formula gets every other one right, and the neighbours get the first few.
    found = observed(taking(np.where(ROWS % 2, 1, -1)[:, None] * FEATURES[:, :, 1]))
    found["taken"][:420] = False
    found["cluster-cf"] = 1.0 * (420 + wins > ROWS)
    _, check = fit_and_check(found, ["a", "formula", "c"], NIGHTS, Config(horizon=1))
    assert (check.ndcg["blend"], check.ndcg["cluster-cf"], check.used) == (0.5, wins / 180, used)


def test_the_mean_of_rankers_scores_the_mean_of_their_scores():
    random = np.random.default_rng(0)
    shared = random.normal(size=3), random.normal(size=3), random.uniform(1, 2, 3)
    members = [Ranker(*shared, *(random.normal(size=size) for size in ((3, 2), 2, 2, 3))) for _ in range(4)]
    candidates = Candidates(np.ones((5, 6)), random.normal(size=(5, 6, 3)))
    expected = np.mean([member.scores(candidates) for member in members], axis=0)
    assert Ranker.mean_of(members).scores(candidates) == pytest.approx(expected)


def test_the_fall_of_a_logit_is_that_of_scoring_the_changed_features():
    random = np.random.default_rng(0)
    ranker = Ranker(*(random.uniform(0.5, 2, size) - 1.25 * signed for size, signed in SHAPES))
    features, other, courses = random.normal(size=(5000, 3)), random.normal(size=(5000, 2)), np.ones((1, 5000))
    changed = np.column_stack([other[:, 1], features[:, 1], other[:, 0]])
    before, after = (ranker.scores(Candidates(courses, each[None]))[0] for each in (features, changed))
    assert ranker.falls(features.T, [([2, 0], other.T)])[0] == pytest.approx(before - after)


def test_with_too_few_examples_the_formula_scores_alone_and_says_so():
    found = observed(taking(FEATURES[:, :, 1]), ROWS[::5])
    ranker, check = fit_and_check(found, ["a", "formula", "c"], NIGHTS, Config(horizon=1))
    assert (ranker.scores(CANDIDATES) == FEATURES[:, :, 1]).all()
    assert check.used == "blend" and "fixed formula" in check.warning


def test_a_check_in_which_no_list_finds_anything_measured_nothing():
    check = Check.of(
        {name: np.zeros(900) for name in ("blend", *PARTS)}, "blend", np.arange(900), np.zeros(900, bool), ""
    )
    assert (check.learners, check.ndcg, check.gain) == (0, {}, None)


@pytest.mark.parametrize(
    ("learners", "high", "gate", "message"),
    [
        (500, -0.01, {}, "clearly under popularity's 0.300"),
        (499, -0.01, {}, None),
        (500, 0.01, {}, None),
        (500, -0.01, {"enabled": False}, None),
        (10, 0.01, {"floor": 0.25}, "under gate.floor"),
        (10, 0.01, {"floor": 0.15}, None),
    ],
)
def test_the_gate(learners, high, gate, message):
    check = Check("sodnn", learners, {"sodnn": 0.2, "popular": 0.3}, Estimate(-0.1, -0.2, high))
    if message:
        with pytest.raises(QualityError, match=message):
            enforce_gate(check, Gate(**gate))
    else:
        assert enforce_gate(check, Gate(**gate)) is None
