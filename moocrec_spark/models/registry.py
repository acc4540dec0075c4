"""The names of all models, baselines and signals. No other module decides anything by such a name.

Names are saved in model folders, so a signal whose scores change needs a new name.
"""

from typing import NamedTuple

from moocrec_spark.config import Changes, Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.models import baselines, popularity
from moocrec_spark.models.blend.fitting import blend
from moocrec_spark.models.blend.signals import content, sequence, together
from moocrec_spark.models.cluster_cf.scorer import ClusterCF
from moocrec_spark.models.contract import Fit, Part, Recommender, Signal
from moocrec_spark.models.profiles.clusters import ProfileModel, fit_profiles
from moocrec_spark.models.sodnn.model import SODNN

PROFILES = Part(
    fit=lambda training: Fit(fit_profiles(training.log, training.config.profiles, training.config.seed)),
    learned_type=ProfileModel,
    depends_on=lambda config: (config.seed, config.profiles),
    stage="profiles",
)
CLUSTER_CF = Recommender(
    lambda context: ClusterCF.build(context.log, context.learned["profiles"], context.config),
    "the courses of similar learners",
    needs=("profiles",),
    tunes=("neighbours",),
)
SIGNALS = {
    "sodnn": Signal(SODNN.bind, floor=1e-6, share=0.6),
    "cluster-cf": Signal(CLUSTER_CF.bind, floor=0.01, share=0.2),
    "next": Signal(sequence.next_course, floor=0.003, share=0.1),
    "after the last two": Signal(sequence.after_the_last_two, floor=0.01),
    "passed over": Signal(sequence.passed_over, floor=0.001),
    "soon after": Signal(sequence.soon_after, floor=0.002),
    "before": Signal(sequence.before, floor=0.001),
    "in order": Signal(sequence.in_order, floor=None),
    "together": Signal(together.together, floor=0.004),
    "like the last": Signal(content.like_the_last, floor=0.05),
    "alike": Signal(content.alike, floor=0.02, share=0.1),
    "popular": Signal(popularity.popular, floor=1),
    "trending": Signal(popularity.trending, floor=lambda log: 0.1 / len(log.catalogue)),
    "endings": Signal(sequence.endings, floor=0.001),
}
MODELS = {"blend": blend(SIGNALS), "cluster-cf": CLUSTER_CF, "sodnn": SODNN}
BASELINES = {
    "popular": Recommender(popularity.popular, "the most taken courses"),
    "trending": Recommender(popularity.trending, "the most taken lately"),
    "item-cf": Recommender(baselines.item_cf, "courses often taken together"),
    "als": Recommender(lambda context: context.learned["als"], "matrix factorisation", fit=baselines.Als.fit),
    "bias": Recommender(baselines.Bias.bind, "the best rated courses", needs_ratings=True),
}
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
    """The parts that must be fitted, in order, before this recommender can score. Every model has profiles."""
    return [part for part in dict.fromkeys(("profiles", *PARTS[name].needs, name)) if PARTS[part].fit]


def require_publishable(config: Config) -> None:
    """Refuse a `model` setting that names no model whose lists can be published."""
    if config.model not in MODELS:
        raise InputError(f"Setting model: {config.model!r} is not one of {', '.join(MODELS)}.")
