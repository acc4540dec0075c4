"""The baselines that are not settings of our own models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pyspark.sql import functions as F
from scipy import sparse

from moocrec_spark.core.arrays import Sparse, padded
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Counts, Ratings
from moocrec_spark.models.cluster_cf.ratings import Baseline
from moocrec_spark.models.contract import Context, Fit, Training
from moocrec_spark.models.links import LINKING_COURSES, Links, nearest_rows
from moocrec_spark.models.scores import Scores

ALS_RANK = 64
ALS_CONFIDENCE = 10.0
ALS_PENALTY = 0.1


def item_cf(context: Context) -> Links:
    """Item-CF: a course scores the sum of its cosines with the learner's courses, each a vector of its learners."""
    takers = Sparse(context.log.sample.latest(10 * LINKING_COURSES).matrix().T)
    cosines = nearest_rows(
        Sparse(sparse.diags_array(takers.sum(axis=1).clip(min=1) ** -0.5) @ takers), context.log.counted.linking
    )
    return Links(cosines, 1)


@dataclass(frozen=True)
class Bias:
    """The learner + course bias. It ranks by the course's bias."""

    baseline: Baseline | None
    """None if the log has no ratings."""

    @staticmethod
    def bind(context: Context, make: Callable[[Ratings, Counts], Baseline] = Baseline.bias) -> Bias:
        scale = context.log.summary.ratings
        return Bias(make(scale, context.log.counts) if scale else None)

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return _BiasScores(self.baseline, learners, allowed.shape) if self.baseline else Scores(Sparse(allowed.shape))


class _BiasScores(Scores):
    def __init__(self, baseline: Baseline, learners: Histories, shape: tuple[int, ...]) -> None:
        super().__init__(np.broadcast_to(baseline.course_bias - baseline.course_bias.min() + 1, shape))
        self.baseline, self.learners = baseline, learners

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        return self.baseline.predict(self.learners, np.arange(len(picks))[:, None], picks)


@dataclass(frozen=True)
class Als:
    """MLlib's implicit ALS. A learner's factors are solved for again from the courses', as in its last step."""

    factors: np.ndarray
    """(courses, ALS_RANK)."""

    @staticmethod
    def bind(context: Context) -> Als:
        return Als(padded(context.learned["als"].factors, len(context.log.catalogue)))

    @staticmethod
    def fit(training: Training) -> Fit:
        from pyspark.ml.recommendation import ALS

        log, seed, scratch = training.log, training.config.seed, training.scratch
        if scratch is None:
            raise InputError("The als baseline needs a folder for checkpoints, so only `moocrec evaluate` can run it.")
        spark = log.histories.sparkSession
        numbers = spark.createDataFrame(enumerate(log.catalogue.ids.to_pylist()), "item int, course_id string")
        pairs = log.histories.select(F.hash("key").alias("user"), F.explode("history.course_id").alias("course_id"))
        blocks = log.histories.rdd.getNumPartitions()
        als = ALS(rank=ALS_RANK, regParam=ALS_PENALTY, alpha=ALS_CONFIDENCE, implicitPrefs=True, seed=seed)
        ratings = pairs.join(F.broadcast(numbers), "course_id").select("user", "item", F.lit(1.0).alias("rating"))
        factors = np.zeros((len(log.catalogue), ALS_RANK), np.float32)
        # Without checkpoints, the iterations' lineage overflows a thread's stack and kills the JVM.
        spark.sparkContext.setCheckpointDir(scratch.uri)
        try:
            for row in als.setNumBlocks(blocks).setCheckpointInterval(3).fit(ratings).itemFactors.collect():
                factors[row.id] = row.features
        finally:
            scratch.delete()
        return Fit(Als(factors))

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        gram, solved = self.factors.T @ self.factors, np.zeros((len(learners), ALS_RANK), np.float32)
        for row in np.flatnonzero(learners.lengths):
            own = self.factors[learners.course[learners.starts[row] : learners.starts[row + 1]]]
            normal = gram + ALS_CONFIDENCE * own.T @ own + ALS_PENALTY * len(own) * np.eye(ALS_RANK)
            solved[row] = np.linalg.solve(normal, (1 + ALS_CONFIDENCE) * own.sum(axis=0))
        return Scores(solved @ self.factors.T)
