"""The statistics of `measure`, on many simulated experiments."""

import numpy as np
import pytest

from moocrec_spark.evaluation.effect import Arm, Experiment
from moocrec_spark.evaluation.finding import with_control, without_control

TRIALS = 1000


def simulate(random, learners=3000, share=0.2, daily=0.02, days=28, lift=0.0, keenness=0.7):
    """Learners differ in keenness (a lower shape is more skewed), and enrol in sittings of one or more courses."""
    control = random.random(learners) < share
    rate = random.gamma(keenness, daily / keenness, learners) * days / 2 * np.where(control, 1, 1 + lift)
    sittings = random.poisson(rate, (2, learners))
    halves = sittings + random.poisson(0.5 * sittings)
    total = halves.sum(axis=0)
    counts = np.column_stack([np.ones(learners), total, *random.binomial(total, [[0.4], [0.25]]), halves[0]])
    return Experiment(Arm.of(counts[~control]), Arm.of(counts[control]), days)


def trials(count=TRIALS, **options):
    random = np.random.default_rng(0)
    return [simulate(random, **options) for _ in range(count)]


@pytest.mark.parametrize(("options", "least"), [({"share": 0.5}, 0.035), ({"share": 0.1, "keenness": 0.2}, 0.015)])
def test_with_no_effect_about_one_trial_in_twenty_claims_one(options, least):
    """It is fewer with a small control arm and a few very keen learners, where the intervals err on the wide side."""
    standings = np.array([trial.standing(0.1) for trial in trials(**options)])
    assert least <= np.isin(standings, ["better", "worse"]).mean() <= 0.065
    assert (standings == "better").mean() <= 0.035


@pytest.mark.parametrize("lift", [0.3, -0.3])
def test_the_intervals_cover_a_planted_lift(lift):
    found = trials(500, lift=lift)
    base = 0.02 * 28 * 1.5
    for estimates, truth in (
        ([trial.lift() for trial in found], lift),
        ([trial.difference("enrolments") for trial in found], lift * base),
        ([trial.difference("completions") for trial in found], lift * base * 0.4),
        ([trial.difference("hit_rate") for trial in found], 0),
        ([trial.model.estimate("hit_rate") for trial in found], 0.25),
    ):
        assert 0.925 <= np.mean([each.low <= truth <= each.high for each in estimates]) <= 0.99
    assert np.mean([trial.standing(0.1) == ("better" if lift > 0 else "worse") for trial in found]) > 0.75


def test_after_the_wait_the_smallest_lift_is_found_four_times_in_five():
    options = {"learners": 6000, "share": 0.5}
    wait = np.median([trial.more_days(0.2) for trial in trials(50, days=3, **options)])
    later = trials(300, days=3 + wait, lift=0.2, **options)
    assert 0.68 <= np.mean([trial.standing(0.2) == "better" for trial in later]) <= 0.9


def test_the_verdicts():
    def finding(smallest=0.1, **options):
        return with_control(simulate(np.random.default_rng(1), **options), smallest)

    early = finding(learners=30_000, share=0.5, days=2)
    assert early.headline == f"Too early: about {early.more_days} more days"
    assert finding(learners=100_000, share=0.5).headline == "No clear difference"
    assert finding(lift=0.6).headline == "The lists raised enrolments"
    assert finding(daily=0).headline == "Too early: nobody has enrolled yet"
    # Learners' own differences never average out, so waiting cannot make up for too few of them.
    assert "too few learners" in finding(0.02).headline
    # A handful of enrolments proves nothing, however lopsided.
    assert finding(learners=60, lift=5, days=7).standing == "too early"


def test_without_a_control_no_lift_is_claimed():
    finding = without_control(Arm.of(np.array([[1, 3, 0, 1, 0], [1, 1, 0, 0, 0]])))
    assert (finding.standing, finding.headline) == ("no control", "25.0% of enrolments were on the learner's list")


@pytest.mark.parametrize(("control", "advised"), [(10, True), (100, False)])
def test_a_larger_control_arm_is_advised_only_when_the_arms_are_uneven(control, advised):
    keen_and_idle = np.array([[1, 8, 0, 0, 4], [1, 0, 0, 0, 0]])
    arms = (Arm.of(np.tile(keen_and_idle, (pairs, 1))) for pairs in (100, control))
    finding = with_control(Experiment(*arms, days=30), smallest_lift=0.01)
    assert "within a year" in finding.detail and ("control.share" in finding.detail) == advised
