import re
from dataclasses import asdict, replace

import pytest

from moocrec_spark.models.check import Check
from moocrec_spark.report import Contents
from moocrec_spark.report.comparison import Measured
from moocrec_spark.report.groups import break_down
from moocrec_spark.report.nights import nightly
from moocrec_spark.report.verdict import judge
from tests.support import make_profiles

EVALUATION = {"held_out": "the last 60 days", "verdict": "Keep the settings that you have."}
HELD_OUT = "the 3 days from 2024-03-01, with new lists every night"


def nights(*figures):
    """Each night is its number of lists, the blend's NDCG and trending's."""
    keys = ("lists", "blend", "trending", "popular")
    return {f"2024-03-{day:02}": dict(zip(keys, (*each, 0.1), strict=True)) for day, each in enumerate(figures, 1)}


def check(ndcg=0.3, trending=0.2, low=0.08, high=0.12, used="blend", **changes):
    """A check as run.json has it, in which popularity scores 0.1."""
    figures = {"trending": trending, "popular": 0.1, used: ndcg}
    return (
        asdict(Check(used, 800, figures, lists=1000, new_lists=250, held_out=HELD_OUT))
        | {"gain": {"value": ndcg - 0.1, "low": ndcg - 0.11, "high": ndcg - 0.09}, "trained_on_log_until": "2024-03-03"}
        | {"gain_over_trending": {"value": ndcg - trending, "low": low, "high": high}}
        | {"ndcg_new": dict.fromkeys(figures, 0.15), "ndcg_returning": dict.fromkeys(figures, 0.25) | {used: 0.35}}
        | {"by_night": {} if used != "blend" else nights((300, 0.3, 0.2), (300, 0.1, 0.2), (400, 0.45, 0.2))}
        | changes
    )


@pytest.fixture
def evaluate(read, platform, compared):
    def evaluate(found, lists=100, lists_each=1, **record):
        contents = replace(platform, results=compared(found, lists, lists_each))
        return read(contents, command="evaluate", evaluation=EVALUATION, **record)

    return evaluate


@pytest.mark.parametrize(
    ("figures", "headline"),
    [
        ((0.3, 0.2, 0.08, 0.12), "beat “trending” by 50%"),
        ((0.15, 0.2, -0.07, -0.03), "lose to “trending” by 25%"),
        ((0.21, 0.2, -0.01, 0.03), "are not clearly better than “trending”"),
        ((0.3, 0.05, 0.2, 0.4), "beat “most popular” by 200%"),
    ],
)
def test_the_headline_is_against_the_best_baseline_and_follows_the_interval(read, platform, figures, headline):
    assert f"Night by night, the lists {headline} We replayed" in read(platform, check=check(*figures))


def test_a_run_says_whom_and_which_days_it_covers(read, platform):
    text = read(platform, check=check())
    assert f"We replayed {HELD_OUT}" in text
    assert "1,000 lists for 800 learners who enrolled in that time; 25% of the lists were for new learners" in text
    assert "score 0.300 against 0.200" in text
    assert "(95% interval of the difference: +0.080 to +0.120)." in text
    assert "ahead of “trending” on 2 of the 3 nights shown" in text
    assert "New learners 250 lists 0.150 0.150 Returning learners 750 lists 0.350 0.250" in text
    assert "No problems" in text
    assert "not a nightly figure" not in text


def test_a_longer_horizon_is_not_called_nightly(read, platform):
    assert "Shown for 7 days, the lists beat" in read(platform, ["horizon=7"], check=check())


def test_the_next_course_is_not_passed_off_as_nightly(read, platform):
    figures = check(by_night={}, held_out="learners' last courses", new_lists=0, ndcg_new={})
    text = read(platform, ["horizon=next"], check=figures)
    assert "For the very next course, the lists beat “trending” by 50%" in text
    assert "This is not a nightly figure. The horizon is “next”" in text
    assert "No new learner was tested" in text
    assert "Night by night" not in text


def test_a_check_from_an_earlier_release_has_only_popularity(read, platform):
    migrated = Check("blend", 800, {"blend": 0.3, "popular": 0.1}, lists=800, held_out="learners' last courses")
    old = asdict(migrated) | {"gain": check()["gain"]}
    text = read(platform, command="score", check=old | {"trained_on_log_until": None})
    assert "For the very next course, the lists beat “most popular” by 200%" in text


def test_score_dates_the_figure_that_it_repeats(read, platform):
    text = read(platform, command="score", check=check())
    assert "This figure dates from the model’s training, on the log up to 2024-03-03" in text


def test_a_blend_that_stands_back_for_trending_is_not_compared_with_itself(read, platform):
    text = read(platform, check=check(0.2, 0.2, 0, 0, used="trending"))
    assert "the lists beat “most popular” by 100%" in text
    assert "so trending made the published lists" in text


@pytest.mark.parametrize(
    ("command", "figures", "why"),
    [
        ("run", asdict(Check("blend", held_out="recent nights")), "The check measured nothing"),
        ("score", asdict(Check("blend")), "no check that was made with today’s settings"),
        ("run", check(learners=1), "Fewer than 2 learners could be tested"),
    ],
)
def test_untested_lists_claim_nothing(read, platform, command, figures, why):
    text = read(platform, command=command, check=figures)
    assert "The lists were not tested" in text
    assert why in text
    assert not re.search("NDCG|No problems", text)


def test_quiet_nights_are_pooled_by_their_lists_and_a_lone_list_is_not_drawn():
    quiet = nights(*[(5, 0.1, 0.2), (10, 0.4, 0.2)] * 3, (1, 1.0, 0.0))
    drawn = nightly(judge({"check": check(by_night=quiet), "settings": {"horizon": 1}}, None), fewest=2)
    (ours, _), (trending, _) = drawn.chart.series
    assert (drawn.days, drawn.points, drawn.ahead) == (2, 3, 3)
    assert (list(ours.y), list(trending.y)) == (pytest.approx([0.3] * 3), pytest.approx([0.2] * 3))
    assert [text for _, text in drawn.chart.x.ticks][:2] == ["1 Mar", "2 Mar"]


def test_a_comparison_shows_each_measure_with_its_interval(evaluate):
    text = evaluate({"blend": 60, "popular": 20})
    assert "On held-out courses, the lists beat “most popular” by 200%" in text
    assert "60% of test lists had a hit a hit is a course taken; most popular had 20%" in text
    assert "blend 0.600 0.503 to 0.697 0.060 0.050 to 0.070 0.600 0.503 to 0.697 0.109" in text
    assert "75.0% 2.5" in text
    assert "1 course 50 lists; better 0.600 0.463 to 0.737 0.200 0.088 to 0.312" in text
    assert "Art 50 lists; better" in text
    assert "Groups of fewer than 2 learners are left out." in text
    assert "20+" not in text


def test_lists_are_not_counted_as_learners(evaluate):
    assert "25 learners tested" in evaluate({"blend": 60, "popular": 20}, lists_each=4)


def test_every_model_is_shown_for_each_kind_of_learner(evaluate):
    text = evaluate({"blend": 100, "sodnn": 50, "popular": 0})
    assert "Learners blend sodnn most popular New learners 1.000 1.000 to 1.000 0.520" in text


def test_the_charts_of_groups_share_an_axis(compared):
    record = {"settings": {"model": "blend", "horizon": 1}, "evaluation": EVALUATION}
    charts = break_down(judge(record, Measured(compared({"blend": 40, "popular": 4}))), {0: "A", 1: "B"}, 2).charts
    assert [(chart.place(0.5), chart.ticks[-1][1]) for chart in charts.values()] == [("50.0%", "1")] * 3


def test_the_clusters_of_a_comparison_keep_their_own_names_beside_lists(read, platform, compared):
    tested = Contents(platform.log, make_profiles(platform.log, [[0, 1], [1, 0]]))
    contents = replace(platform, results=compared({"blend": 50, "popular": 0}), tested=tested)
    assert "Law 50 lists; better 1.000" in read(contents, evaluation=EVALUATION)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"sodnn": 90, "blend": 20, "popular": 40}, "the lists lose to “most popular” by 50%"),
        ({"blend": 60, "item-cf": 80, "popular": 20}, "the lists lose to “item-cf” by 25%"),
        ({"sodnn": 60, "als": 30}, "the lists beat “als” by 100%"),
        ({"blend": 60, "popular": 0}, "the lists beat “most popular” We hid"),
        ({"sodnn": 60}, "were not compared with a baseline"),
        ({"popular": 60}, "were not compared with a baseline"),
        ({"blend": 0, "popular": 0}, "not clearly better"),
    ],
)
def test_the_headline_sets_the_configured_model_against_the_best_baseline(evaluate, found, expected):
    assert expected in evaluate(found)


def test_tuning_shows_the_best_trial_and_each_setting(evaluate):
    trials = [{"changes": {}, "ndcg": 0.2}, {"changes": {"neighbours": {"count": 37}}, "ndcg": 0.3}]
    study = [{"alpha": a, "neighbours": n, "metric": "mae", "value": a / n} for a in (0.2, 0.8) for n in (5, 20)]
    tuning = {"trials": trials, "best": trials[1]["changes"], "alpha_study": study}
    text = evaluate({"tuned": 40, "untuned": 41, "popular": 20}, tuning=tuning)
    assert "The tuned lists score 0.400 against 0.200" in text
    assert "Keep the settings that you have." in text
    assert "The best has neighbours.count=37" in text
    assert "alpha 0.2 alpha 0.8" in text
    assert "5 neighbours 20 neighbours" in text


def test_tuning_with_one_trial_and_no_ratings(evaluate):
    tuning = {"trials": [{"changes": {}, "ndcg": 0.0}], "best": {}, "alpha_study": []}
    text = evaluate({"tuned": 40, "untuned": 40, "popular": 20}, tuning=tuning)
    assert "No trial beat the present settings." in text
    assert "Rating error" not in text
