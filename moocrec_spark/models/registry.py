"""The names of all models, baselines and signals. No other module decides anything by such a name.

Names are saved in model folders, so a signal whose scores change needs a new name, and one that new blends no longer
use stays for the stored ones.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from moocrec_spark.config import Changes, Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.timeline import LEARNERS
from moocrec_spark.models import baselines, popularity
from moocrec_spark.models.blend.fitting import blend
from moocrec_spark.models.blend.signals import content, lately, sequence, together, trends
from moocrec_spark.models.check import RIVALS
from moocrec_spark.models.cluster_cf.ratings import Baseline
from moocrec_spark.models.cluster_cf.scorer import CLUSTER_CF
from moocrec_spark.models.contract import LEVEL, RELATIVE, Fit, Part, Recommender, Signal
from moocrec_spark.models.links import IN_COMMON
from moocrec_spark.models.profiles.clusters import ProfileModel, fit_profiles
from moocrec_spark.models.sodnn.model import SODNN, among_candidates

PROFILES = Part(
    fit=lambda training: Fit(fit_profiles(training.log, training.config.profiles, training.config.seed)),
    learned_type=ProfileModel,
    depends_on=lambda config: (config.seed, config.profiles),
    stage="profiles",
)
SIGNALS = {
    "sodnn": Signal(SODNN.bind, floor=1e-6, horizon="next", family="network"),
    "cluster-cf": Signal(CLUSTER_CF.bind, floor=0.01, horizon="next", family="neighbours"),
    "alike": Signal(content.alike, floor=0.02, family="content"),
    "trending": Signal(popularity.TRENDING.bind, floor=None, horizon="none", counts=popularity.TRENDING.counts),
    "recent bias": Signal(partial(baselines.Bias.bind, make=Baseline.recent_bias), floor=None, horizon="none"),
    # For the next course
    "next": sequence.NEXT_COURSE,
    "after the last two": sequence.AFTER_THE_LAST_TWO,
    "passed over": sequence.PASSED_OVER,
    "soon after": sequence.SOON_AFTER,
    "before": sequence.BEFORE,
    "in order": sequence.IN_ORDER,
    "endings": sequence.ENDS_HISTORIES,
    "together": together.TOGETHER,
    "like the last": Signal(content.like_the_last, floor=0.05, horizon="next", family="content"),
    "popular": Signal(popularity.popular, floor=1, horizon="next", family="popularity"),
    "recent share": popularity.RECENT_SHARE,
    # For a horizon in days. A number is a half-life in days.
    "sodnn among candidates": Signal(among_candidates, floor=1e-4, horizon="days"),
    "trend 1": trends.trend(1, (LEVEL, RELATIVE)),
    "trend 3": trends.trend(3),
    "trend 7": trends.trend(7, (LEVEL, RELATIVE)),
    "trend 30": trends.trend(30),
    "trend 120": trends.trend(120),
    "all visits": trends.trend(math.inf),
    "steady trend 1": trends.steady_trend(1),
    "steady trend 30": trends.steady_trend(30),
    "their kind 3": trends.trend_among_their_kind(3),
    "their kind 14": trends.trend_among_their_kind(14),
    "their kind 90": trends.trend_among_their_kind(90),
    "their job 30": trends.IN_THEIR_JOB,
    "visits 7": trends.RECENT_VISITS,
    "regularity 7": trends.regularity(7),
    "regularity 60": trends.regularity(60),
    "taken alone 60": trends.taken_alone(60),
    "age": trends.AGE,
    "bustle": trends.BUSTLE,
    "follows 120": lately.shares(lately.FOLLOWS, 120, decay=0.6),
    "taken with 5": lately.shares(lately.TAKEN_WITH, 5, decay=0.9),
    "same visit 60": lately.shares(lately.SAME_VISIT, 60, decay=0),
    "taken with, cosine": lately.cosine(lately.TAKEN_WITH, trends.visits(math.inf)),
    "crowd, same visit": lately.crowd(lately.SAME_VISIT, 60),
    "crowd, later visit": lately.crowd(lately.LATER_VISIT, 30),
}
_RETIRED = {
    "crowd, taken with": lately.crowd(lately.TAKEN_WITH, 120),
    "follows 7": lately.shares(lately.FOLLOWS, 7, decay=0.6),
    "taken with 120": lately.shares(lately.TAKEN_WITH, 120, decay=0.9),
    "later visit 30": lately.shares(lately.LATER_VISIT, 30, decay=0.9),
    "in common, cosine": lately.cosine(IN_COMMON, LEARNERS),
}
SIGNALS |= {name: replace(signal, horizon="none") for name, signal in _RETIRED.items()}
MODELS = {"blend": blend(SIGNALS), "cluster-cf": CLUSTER_CF, "sodnn": SODNN}
BASELINES = {
    "popular": Recommender(popularity.popular, "the most taken courses"),
    "trending": popularity.TRENDING,
    "item-cf": Recommender(baselines.item_cf, "courses often taken together"),
    "als": Recommender(baselines.Als.bind, "matrix factorisation", fit=baselines.Als.fit),
    "bias": Recommender(baselines.Bias.bind, "the best rated courses", needs_ratings=True),
}
PUBLISHABLE = (*MODELS, *RIVALS)
RECOMMENDERS = MODELS | BASELINES
PARTS: dict[str, Part] = {"profiles": PROFILES, **RECOMMENDERS}


class Variant(NamedTuple):
    """One of our models with the papers' settings (conf/paper.toml), and these changes on top."""

    description: str
    changes: Changes
    baseline: bool = True


VARIANTS = {
    "cluster-cf-paper": Variant("Cluster-CF as published", {"model": "cluster-cf"}, baseline=False),
    "sodnn-paper": Variant("SODNN as published", {"model": "sodnn"}, baseline=False),
    "nocluster-cf": Variant(
        "published Cluster-CF without clusters", {"model": "cluster-cf", "profiles": {"clusters": 1}}
    ),
    "learner-cf": Variant(
        "similar learners by ratings alone",
        {
            "model": "cluster-cf",
            "profiles": {"clusters": 1, "forgetting": False},
            "neighbours": {"attribute_weight": 0, "capability_weight": 0},
        },
    ),
    "youtube": Variant(
        "published SODNN without order or clusters",
        {"model": "sodnn", "network": {"pools": ["mean"], "per_cluster": "nothing", "course_clusters": 0}},
    ),
}


def fitted_parts(name: str) -> list[str]:
    """The parts that must be fitted, in order, before this recommender can score.

    Every model has the first two, and the very first reads no counts.
    """
    return [part for part in dict.fromkeys(("profiles", "trending", *PARTS[name].needs, name)) if PARTS[part].fit]


def require_publishable(config: Config) -> None:
    """Refuse a `model` setting that names no model whose lists can be published."""
    for key, name in (("model", config.model), ("control.model", config.control.model)):
        if name not in PUBLISHABLE:
            raise InputError(f"Setting {key}: {name!r} is not one of {', '.join(PUBLISHABLE)}.")
