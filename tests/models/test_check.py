from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from moocrec_spark.config import Config
from moocrec_spark.config.policy import Gate
from moocrec_spark.core.errors import QualityError
from moocrec_spark.core.metrics import Estimate
from moocrec_spark.evaluation.gate import enforce_gate
from moocrec_spark.models.blend.features import Candidates
from moocrec_spark.models.blend.fitting import check_ranker
from moocrec_spark.models.blend.ranker import fit_ranker
from moocrec_spark.models.check import Check

LEARNERS = 600
ROWS = np.arange(LEARNERS)
FEATURES = np.random.default_rng(0).normal(size=(LEARNERS, 20, 3)).astype(np.float32)
CANDIDATES = Candidates(np.tile(np.arange(20), (LEARNERS, 1)), FEATURES)
PRIOR = np.zeros(3, np.float32)


def test_the_rankers_gradients_equal_finite_differences():
    label = FEATURES[:, :, 0].argmax(axis=1)
    ranker = fit_ranker(CANDIDATES, label, ROWS, PRIOR, 4, seed=0)
    candidates = Candidates(CANDIDATES.courses[:9], FEATURES[:9].astype(float))

    def loss(name, step):
        scores = replace(ranker, **{name: getattr(ranker, name) + step}).scores(candidates)
        return -log_softmax(scores, axis=1)[np.arange(9), label[1:10]].mean()

    names = ("hidden", "hidden_bias", "output", "linear")
    for name, gradient in zip(names, ranker.gradients(candidates, label[1:10]), strict=True):
        step = np.random.default_rng(1).normal(0, 1e-7, gradient.shape)
        assert loss(name, step) - loss(name, -step) == pytest.approx(2 * (gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize(("later_sign", "used"), [(1, "blend"), (-1, "cluster-cf")])
def test_the_blend_stands_back_when_what_it_learned_stops_holding(later_sign, used):
    times = ROWS[::-1]
    signs = np.where(times < 0.3 * LEARNERS, 1, later_sign)[:, None]
    found = CANDIDATES._asdict() | {"key": ROWS, "time": times, "held_out": (signs * FEATURES[:, :, 0]).argmax(axis=1)}
    found |= {name: np.full(LEARNERS, ndcg) for name, ndcg in (("sodnn", 0.1), ("cluster-cf", 0.7), ("popular", 0.05))}
    check, ranker = check_ranker(found, PRIOR, timed=True, config=Config())
    assert (check.used, check.learners, ranker is not None) == (used, 420, used == "blend")


def test_a_large_sample_is_not_judged_by_its_first_stretch_alone(monkeypatch):
    monkeypatch.setattr("moocrec_spark.models.blend.ranker.STEPS", 100)
    rows = np.arange(6600)
    features = np.tile(FEATURES, (11, 1, 1))
    label = np.where(rows < 0.3 * len(rows), features[:, :, 1].argmax(axis=1), features[:, :, 0].argmax(axis=1))
    found = {
        "features": features,
        "courses": np.tile(np.arange(20), (len(rows), 1)),
        "key": rows,
        "time": rows,
        "held_out": label,
    }
    found |= {name: np.full(len(rows), 0.4) for name in ("sodnn", "cluster-cf", "popular")}
    assert check_ranker(found, PRIOR, timed=True, config=Config())[0].used == "blend"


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
