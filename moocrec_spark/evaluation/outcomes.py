"""What learners did while published lists were in force, added up in Spark for each arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.evaluation.effect import COUNTS, Arm
from moocrec_spark.io.outputs import Output
from moocrec_spark.io.tables import DAY
from moocrec_spark.recommend.arms import CONTROL, MODEL


@dataclass(frozen=True)
class Outcomes:
    """A learner counts from their first list on, whatever they did, so the lists cannot decide who is counted."""

    arms: dict[str, Arm]
    """`model`, and `control` if any learner was in it."""
    daily: dict[str, np.ndarray]
    """For each arm, its enrolments on each day of the period."""
    assigned: int
    """The period's enrolments that were not counted because someone else made them."""
    unlisted: int
    """Those that were not counted because the learner had not yet had a list."""
    known: int
    """How many of the learners with a list are in the log."""


def count_outcomes(
    outputs: Sequence[Output], events: DataFrame, removed: DataFrame | None, end: float, days: int
) -> Outcomes:
    """Count the enrolments up to the time `end`, which lies within `days` of the first output's start.

    `outputs` are sorted by their start. `events` is as in `Tables`, and the learners in `removed` are left out.
    """
    starts = [output.start for output in outputs]
    lists = reduce(DataFrame.union, (_lists(output, night) for night, output in enumerate(outputs)))
    roster = (
        lists.where("rank = 1")
        .groupBy("learner_id")
        .agg(F.min("night").alias("first_night"), F.min_by("arm", "night").alias("arm"))
    )
    if removed is not None:
        roster = roster.join(removed, "learner_id", "left_anti")
    roster = roster.persist()
    # The lists are by far the largest table, and one number is much quicker to shuffle and sort than three columns.
    key = F.xxhash64("learner_id", "night", "course_id")
    hits = lists.select(key.alias("key"), F.lit(True).alias("on_list"))
    status = F.when(F.col("assigned"), "assigned").when(F.col("night") >= F.col("first_night"), F.col("arm"))
    enrolments = (
        _enrolments(events)
        .where(F.col("time").between(starts[0], end))
        .withColumn("night", F.size(F.filter(F.lit(starts), lambda start: start <= F.col("time"))) - 1)
        .withColumn("key", key)
        .join(hits, "key", "left")
        .join(roster, "learner_id", "left")
        .select("learner_id", "time", "completed", "on_list", status.otherwise("unlisted").alias("status"))
        .persist()
    )
    try:
        day = F.least(F.floor((F.col("time") - starts[0]) / DAY), F.lit(days - 1))
        daily = {name: np.zeros(days) for name in (MODEL, CONTROL, "assigned", "unlisted")}
        for name, place, count in enrolments.groupBy("status", day).count().collect():
            daily[name][place] = count
        arms = _arms(roster, enrolments.where(F.col("status").isin(MODEL, CONTROL)), (starts[0] + end) / 2)
        known = roster.join(events, "learner_id", "left_semi").count()
    finally:
        enrolments.unpersist()
        roster.unpersist()
    assigned, unlisted = int(daily["assigned"].sum()), int(daily["unlisted"].sum())
    return Outcomes(arms, {name: daily[name] for name in arms}, assigned, unlisted, known)


def _lists(output: Output, night: int) -> DataFrame:
    rows = output.table("recommendations")
    arm = F.col("arm") if "arm" in rows.columns else F.lit(MODEL)  # an earlier version's lists have no arm
    return rows.select("learner_id", "course_id", "rank", arm.alias("arm"), F.lit(night).alias("night"))


def _enrolments(events: DataFrame) -> DataFrame:
    """A row for each learner and course. Its first event gives the time, and says whether it was assigned."""
    chosen = ~F.coalesce("assigned", F.lit(False)) if "assigned" in events.columns else F.lit(True)
    first = F.min(F.struct("time", chosen.alias("chosen")))
    return events.groupBy("learner_id", "course_id").agg(
        first["time"].alias("time"), (~first["chosen"]).alias("assigned"), F.max("completed").alias("completed")
    )


def _arms(roster: DataFrame, enrolments: DataFrame, middle: float) -> dict[str, Arm]:
    counts = enrolments.groupBy("learner_id").agg(
        F.count("*").alias("enrolments"),
        F.count_if("completed").alias("completions"),
        F.count_if("on_list").alias("on_list"),
        F.count_if(F.col("time") < middle).alias("early"),
    )
    learners = roster.join(counts, "learner_id", "left").fillna(0).withColumn("learners", F.lit(1))
    products = [F.expr(f"sum({first} * {second})") for first, second in combinations_with_replacement(COUNTS, 2)]
    arms = {}
    for name, active, *sums in learners.groupBy("arm").agg(F.expr("count_if(enrolments > 0)"), *products).collect():
        upper = np.zeros((len(COUNTS), len(COUNTS)))
        upper[np.triu_indices(len(COUNTS))] = sums
        arms[name] = Arm(upper + np.triu(upper, 1).T, active)
    return dict(sorted(arms.items(), reverse=True))
