"""The output tables of `run` and `score`, by name. Each function gives None if the model cannot make its table."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from moocrec_spark.recommend.default_lists import default_lists
from moocrec_spark.recommend.learners import learner_profiles
from moocrec_spark.recommend.next_courses import next_courses
from moocrec_spark.recommend.recommendations import recommendations
from moocrec_spark.recommend.scoring import Scoring
from moocrec_spark.recommend.similar_courses import similar_courses

TABLES: dict[str, Callable[[Scoring], DataFrame | None]] = {
    "recommendations": recommendations,
    "default_lists": default_lists,
    "next_courses": next_courses,
    "similar_courses": similar_courses,
    "learners": learner_profiles,
}
