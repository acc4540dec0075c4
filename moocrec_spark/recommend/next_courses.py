"""For each course, what to take after it."""

from functools import partial

import numpy as np
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import Sparse
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.models.blend.signals.content import content_similarity
from moocrec_spark.models.links import IN_COMMON, row_shares
from moocrec_spark.models.scores import Scores
from moocrec_spark.recommend.claims import AFTER, STRAIGHT_AFTER
from moocrec_spark.recommend.course_tables import course_table
from moocrec_spark.recommend.scoring import Scoring
from moocrec_spark.recommend.selection import select

SOON_AFTER_WEIGHT, IN_COMMON_WEIGHT, CONTENT_WEIGHT = 1.0, 0.2, 0.02
"""Beside the share who take a course straight afterwards. The last two decide only where there is little else."""


def next_courses(scoring: Scoring) -> DataFrame:
    """A course scores by the share of the first one's learners who went on to it."""
    log = scoring.context.log
    straight, soon, common = (row_shares(*log.counted[count][1:]) for count in (STRAIGHT_AFTER, AFTER, IN_COMMON))
    scores = Sparse(
        straight
        + SOON_AFTER_WEIGHT * soon
        + IN_COMMON_WEIGHT * common
        + CONTENT_WEIGHT * content_similarity(log.catalogue)
    )
    return course_table(
        scoring, partial(_lists, scores, scoring.chooser.rules, scoring.config.top), "next_course_id", "score"
    )


def _lists(scores: Sparse, rules: Eligibility, count: int, courses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chosen = select(lambda rows, _: Scores(scores[courses[rows]]), rules.after(courses), rules, count)
    return chosen.picks, chosen.read(lambda each, picks: each.at(picks)) * rules.appeal[chosen.picks]
