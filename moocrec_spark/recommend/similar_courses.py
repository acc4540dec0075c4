"""Similar courses: the cosines of the network's course embeddings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import ratio
from moocrec_spark.core.top import best, popularity_order
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.models.sodnn.model import bind_network
from moocrec_spark.models.sodnn.scorer import Networks
from moocrec_spark.recommend.course_tables import course_table
from moocrec_spark.recommend.scoring import Scoring

EXAMPLES = 6


@dataclass(frozen=True)
class _Nearest:
    networks: Networks
    rules: Eligibility
    count: int

    @cached_property
    def vectors(self) -> np.ndarray:
        """With a network for each cluster, a dot product is the mean of their cosines."""
        parts = [loaded.embeddings for loaded in self.networks.loaded]
        return (
            np.hstack([ratio(part, np.linalg.norm(part, axis=1, keepdims=True)) for part in parts]) / len(parts) ** 0.5
        )

    def __call__(self, courses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cosines = (self.vectors[courses] @ self.vectors.T).clip(-1, 1)
        # The cosines are lifted, since 0 would mean no evidence.
        picks = best(cosines + 2, self.rules.beside(courses), np.arange(len(self.vectors)), self.count)
        return picks, np.take_along_axis(cosines, picks, axis=1)


def similar_courses(scoring: Scoring, only: np.ndarray | None = None) -> DataFrame | None:
    """For each course, the nearest that can be joined by everyone who can see it. None for a model with no network."""
    if "sodnn" not in scoring.model.learned:
        return None
    nearest = _Nearest(bind_network(scoring.context).networks, scoring.chooser.rules, scoring.config.top)
    return course_table(scoring, nearest, "similar_course_id", "similarity", only)


def similar_examples(scoring: Scoring) -> list[dict[str, Any]]:
    """The table's rows for a few of the largest courses, for the report."""
    table = similar_courses(scoring, popularity_order(scoring.log.counts.learners)[:EXAMPLES])
    return [] if table is None else [row.asDict() for row in table.collect()]
