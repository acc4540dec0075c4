"""The output tables of `run` and `score`, by name. Each function gives None if the model cannot make its table."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from moocrec_spark.models.contract import Context
from moocrec_spark.recommend.learners import learner_profiles
from moocrec_spark.recommend.recommendations import recommendations
from moocrec_spark.recommend.similar_courses import similar_courses

TABLES: dict[str, Callable[[Context], DataFrame | None]] = {
    "recommendations": recommendations,
    "learners": learner_profiles,
    "similar_courses": similar_courses,
}
