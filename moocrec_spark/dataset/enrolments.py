"""Events to one row per learner, with an ordered history."""

import math

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from moocrec_spark.io.tables import LEARNERS, Tables

EVENTS_PER_PARTITION = 1_000_000


def enrolments(events: DataFrame, seed: int) -> DataFrame:
    """One row for each learner and course: the first time, the latest rating, and a hash that breaks ties in time."""
    rated = F.when(F.col("rating").isNotNull(), F.struct("time", "rating"))
    return (
        events.groupBy("learner_id", "course_id")
        .agg(
            F.min("time").alias("time"),
            F.max(rated)["rating"].alias("rating"),
            F.coalesce(F.max("completed"), F.lit(True)).alias("completed"),
        )
        .withColumn("tie", F.xxhash64(F.lit(seed), "learner_id", "course_id"))
    )


def build_histories(tables: Tables, seed: int) -> DataFrame:
    """Everyone in either table, with their `history` and a `key` that stands in for the id wherever order matters.

    Partitions and their order depend only on the data and the number of cores, which makes runs repeat.
    """
    spark = tables.events.sparkSession
    cores = spark.sparkContext.defaultParallelism
    partitions = cores * max(1, math.ceil(tables.event_count / EVENTS_PER_PARTITION / cores))
    in_order = F.sort_array(F.collect_list(F.struct("time", "tie", "course_id", "rating", "completed")))
    histories = (
        enrolments(tables.events.repartition(partitions, "learner_id"), seed)
        .groupBy("learner_id")
        .agg(in_order.alias("history"))
    )
    if tables.learners is None:
        blanks = dict(column.split(" ") for column in LEARNERS.split(", ")[1:])
        everyone = histories.withColumns({name: F.lit(None).cast(kind) for name, kind in blanks.items()})
    else:
        everyone = histories.join(tables.learners.repartition(partitions, "learner_id"), "learner_id", "full")
    return keyed(everyone, seed)


def keyed(learners: DataFrame, seed: int) -> DataFrame:
    # Spark takes many times longer to hand Arrow a column of null arrays than one of empty arrays.
    arrays = [field for field in learners.schema if isinstance(field.dataType, ArrayType)]
    columns = {field.name: F.coalesce(field.name, F.array()) for field in arrays}
    return learners.withColumns(columns | {"key": F.xxhash64(F.lit(seed), "learner_id")}).sortWithinPartitions("key")
