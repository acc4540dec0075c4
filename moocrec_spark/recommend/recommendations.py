"""The table of every learner's list."""

from functools import reduce

from pyspark import Accumulator
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.recommend.arms import CONTROL, MODEL, in_control
from moocrec_spark.recommend.lister import Tally
from moocrec_spark.recommend.scoring import Scoring


def recommendations(scoring: Scoring, tally: Accumulator[Tally] | None = None) -> DataFrame:
    """One pass over the histories for each arm, with no shuffle. Computing it adds to `tally`."""
    histories, summary, control = scoring.log.histories, scoring.log.summary, scoring.config.control
    arms = {MODEL: (histories, scoring.config.model)}
    if control.share:
        held_back = in_control(F.col("learner_id"), control)
        arms = {
            MODEL: (histories.where(~held_back), scoring.config.model),
            CONTROL: (histories.where(held_back), control.model),
        }
    as_of = F.timestamp_seconds(F.lit(summary.now if summary.clock == "timestamp" else None).cast("double"))
    tables = (
        scoring.lists(learners, model, tally).withColumns(
            {"as_of": as_of, "model_id": F.lit(scoring.model.id), "arm": F.lit(arm)}
        )
        for arm, (learners, model) in arms.items()
    )
    return reduce(DataFrame.union, tables)
