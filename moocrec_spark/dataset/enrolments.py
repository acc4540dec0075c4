"""Turn the log of events into one Spark row for each learner, with their history in order."""

import math

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from moocrec_spark.io.tables import LEARNERS, Tables

EVENTS_PER_PARTITION = 1_000_000


def enrolments(events: DataFrame, seed: int) -> DataFrame:
    """Merge repeated events into one row for each learner and course.

    The row has the first `time`, the latest `rating`, `completed` (false only if an event says so and none says
    otherwise), and `tie`, a seeded hash that orders a learner's simultaneous enrolments.
    """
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
    """One row for each learner in the events or the learners table, with the learners table's columns.

    `history` is an array of (time, tie, course_id, rating, completed), oldest first, and `key` is as in `keyed`. The
    partitions and their order depend only on the data and the number of cores, which makes runs repeatable.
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
    """Add `key`, a seeded hash of the id, sort each partition by it, and replace null arrays with empty ones."""
    # Spark takes many times longer to hand Arrow a column of null arrays than one of empty arrays.
    arrays = [field for field in learners.schema if isinstance(field.dataType, ArrayType)]
    columns = {field.name: F.coalesce(field.name, F.array()) for field in arrays}
    return learners.withColumns(columns | {"key": F.xxhash64(F.lit(seed), "learner_id")}).sortWithinPartitions("key")
