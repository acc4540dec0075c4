"""The control arm: a stable share of the learners, who get another model's lists so that the two can be compared."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from moocrec_spark.config.policy import Control

MODEL, CONTROL = "model", "control"
_BUCKETS = 1_000_000


def in_control(learner_id: Column, settings: Control) -> Column:
    """Whether a learner is in the control arm. It depends only on the id and the salt, and a larger share only adds."""
    return F.pmod(F.xxhash64(F.lit(f"arm {settings.salt}"), learner_id), F.lit(_BUCKETS)) < settings.share * _BUCKETS
