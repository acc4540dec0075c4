"""Cluster-CF: score courses by what a learner's nearest neighbours took."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.config.method import Neighbours
from moocrec_spark.core.arrays import Sparse, from_columns, parts, with_values
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.cluster_cf.ratings import Baseline, RatingModel
from moocrec_spark.models.cluster_cf.search import Index, common_courses, nearest
from moocrec_spark.models.cluster_cf.similarity import Similarity
from moocrec_spark.models.contract import Context, Recommender
from moocrec_spark.models.profiles.clusters import Clusters, ProfileModel
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.models.scores import Cause, Causes, Scores

COMPARED_COURSES = 300
"""Only this many of a learner's latest courses are compared, which bounds the work for a huge history."""


@dataclass(frozen=True)
class ClusterCF:
    """Finds learners' neighbours in the pool, and scores courses by the neighbours' votes or ratings."""

    settings: Neighbours
    clusters: Clusters
    similarity: Similarity
    index: Index
    pool_courses: Sparse
    """(pool, courses): 1 where a learner of the pool took the course."""
    rating_model: RatingModel | None
    """None if the log has no ratings."""

    @staticmethod
    def build(log: Log, profiles: ProfileModel, config: Config) -> ClusterCF:
        """Index the log's sample as the pool in which every learner looks for neighbours."""
        settings, memory = config.neighbours, Memory(log.summary, config.profiles.forgetting)
        clusters = profiles.clusters(log.catalogue)
        similarity = Similarity.build(log, profiles.features, memory, settings)
        # Someone with one course is similar only to those who took it, and has nothing new for them.
        members = log.sample.take(np.flatnonzero(log.sample.lengths > settings.must_offer_new))
        cluster, pool = clusters.assign(shares(members, memory)), members.latest(COMPARED_COURSES)
        vectors, courses = similarity.vectors(pool, seeking=False), pool.matrix()
        index = Index.build(vectors, cluster, len(clusters), courses, pool.key, settings.per_course)
        rating_model = None
        if log.summary.ratings:
            baseline = Baseline.recent_bias if settings.rating_baseline == "bias" else Baseline.learner_mean
            rating_model = RatingModel.build(pool, baseline(log.summary.ratings, log.counts), settings.rating_shrinkage)
        return ClusterCF(settings, clusters, similarity, index, courses, rating_model)

    def neighbours(
        self, learners: Histories, weights: Sequence[tuple[float, float, float]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each learner's nearest neighbours, under each (alpha, beta, lambda) of Cluster-CF Eq 8 in `weights`.

        Returns indices into the pool, padded with -1, and their similarities. Both are (weights, learners, neighbours),
        most similar first.
        """
        settings, similarity = self.settings, self.similarity
        return nearest(
            parts(similarity.vectors(learners.latest(COMPARED_COURSES), seeking=True)),
            np.array(learners.key),
            parts(learners.matrix()),
            np.array(self.clusters.nearest(shares(learners, similarity.memory), settings.clusters_searched)),
            self.index,
            similarity.bounds,
            similarity.shared_only,
            similarity.mixes(weights),
            settings.count,
            settings.threshold,
            settings.must_offer_new,
        )

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        """Sparse scores, (learners, courses), for the courses that the neighbours took. `allowed` is not needed."""
        (neighbours,), (similarities,) = self.neighbours(learners, [self.settings.weights])
        return NeighbourScores(self, learners, neighbours, similarities)

    def as_matrix(self, neighbours: np.ndarray, similarities: np.ndarray) -> Sparse:
        """One weighting's result from `neighbours`, as a sparse (learners, pool) matrix of similarities."""
        return from_columns(neighbours, similarities, len(self.index.keys))


class NeighbourScores(Scores):
    """Cluster-CF's scores for a block of learners. Ranking by rating shifts the ratings so that all are positive."""

    def __init__(self, model: ClusterCF, learners: Histories, neighbours: np.ndarray, similarities: np.ndarray) -> None:
        self.model, self.learners, self.neighbours = model, learners, neighbours
        self.similarities = model.as_matrix(neighbours, similarities)
        votes = with_values(self.similarities, self.similarities.data**model.settings.vote_power)
        values = votes @ model.pool_courses
        if model.settings.rank_by == "rating" and model.rating_model:
            ratings = model.rating_model.predict_cells(learners, self.similarities, values)
            values = with_values(values, np.nan_to_num(ratings - min(0, model.rating_model.baseline.scale.low - 1)))
        super().__init__(values)

    def causes(self, picks: np.ndarray) -> Causes:
        """For each of `picks`, (learners, k), the learner's course that most neighbours took along with it."""
        own, model = parts(self.learners.latest(COMPARED_COURSES).matrix()), self.model
        shared = common_courses(own, self.neighbours, model.index.courses, picks, model.index.catalogue_size)
        return Causes.from_courses(Cause.PEERS, shared)

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        """Predicted ratings for `picks`, (learners, k)."""
        if self.model.rating_model is None:
            return super().ratings(picks)
        return self.model.rating_model.predict(self.learners, self.similarities, picks)


def bind_neighbours(context: Context) -> ClusterCF:
    """Index the log's sample. Replayed nights that have the same sample share the index."""
    log, config = context.log, context.config
    name = ("neighbours", repr((config.neighbours, config.profiles, config.seed)))
    cf = context.keep(name, log.sample, lambda: ClusterCF.build(log, context.learned["profiles"], config))
    return replace(cf, similarity=replace(cf.similarity, memory=replace(cf.similarity.memory, summary=log.summary)))


CLUSTER_CF = Recommender(
    bind_neighbours, "the courses of similar learners", needs=("profiles",), tunes=lambda config: ("neighbours",)
)
