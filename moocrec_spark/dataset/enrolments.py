"""Turn the log of events into one Spark row for each learner, with their history in order."""

import json
import math
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from moocrec_spark.config import Config
from moocrec_spark.dataset.bulk import Bulk
from moocrec_spark.io.tables import DAY, LEARNERS, Tables

EVENTS_PER_PARTITION = 1_000_000
_LEARNER = ("key", "learner_id")
"""What rows are grouped and joined by. Spark sorts them to do so, which is faster by a number than by a text."""
_FOR_REPLAYS = {"rating": ("first_rating", "rated_at"), "completed": ("completed_at",)}
"""For each column that a log may lack, the further fields that tell what it was on an earlier night."""


def enrolments(events: DataFrame, seed: int) -> DataFrame:
    """Merge repeated events into one row for each learner and course. A `key` column is kept.

    The row has the first `time`, the latest `rating`, `completed` (false only if an event says so and none says
    otherwise), and `tie`, a seeded hash that orders a learner's simultaneous enrolments. It is `assigned` if its first
    event is. For replaying earlier nights, it has the `first_rating`, and the times from
    which things are known: `rated_at`, `completed_at`, and `dropped_at`, which is infinite unless the latest event says
    that the learner left.
    """
    time, rated = F.col("time"), F.when(F.col("rating").isNotNull(), F.struct("time", "rating"))
    # Where a column is missing, a constant lets Spark skip all that depends on it.
    assigned = F.min(F.when(F.col("assigned"), time)) == F.min(time) if "assigned" in events.columns else F.lit(False)
    dropped_at = _dropped_at(events) if "dropped" in events.columns else F.lit(math.inf)
    completed_at = F.min(F.when(F.col("completed"), _time_of("completed_at", events)))
    merged = events.groupBy(*(name for name in _LEARNER if name in events.columns), "course_id").agg(
        F.min(time).alias("time"),
        F.max(rated)["rating"].alias("rating"),
        F.coalesce(F.max("completed"), F.lit(True)).alias("completed"),
        F.max(F.struct(-time, "rating"))["rating"].alias("first_rating"),
        F.coalesce(F.max(rated)["time"], F.min(time)).alias("rated_at"),
        F.coalesce(completed_at, F.min(time)).alias("completed_at"),
        dropped_at.alias("dropped_at"),
        F.coalesce(assigned, F.lit(False)).alias("assigned"),
    )
    return merged.withColumn("tie", F.xxhash64(F.lit(seed), "learner_id", "course_id"))


def _dropped_at(events: DataFrame) -> Column:
    """An aggregate: when the learner left the course, or infinity unless their latest event says that they did."""
    time, dropped = F.col("time"), F.coalesce("dropped", F.lit(False))
    stayed, left = F.coalesce(F.max(F.when(~dropped, time)), F.lit(-math.inf)), F.when(dropped, time)
    left_at = F.when(dropped, F.greatest(time, _time_of("dropped_at", events)))
    return F.when(F.min(left) >= stayed, F.min(left_at)).when(F.max(left) >= stayed, F.max(left_at)).otherwise(math.inf)


def _time_of(name: str, events: DataFrame) -> Column:
    """The time in this column where there is one, and otherwise the event's own."""
    return F.coalesce(name, "time") if name in events.columns else F.col("time")


def mark_assigned(events: DataFrame, bulk: Sequence[Bulk]) -> DataFrame:
    """The events, with those that fall in a bulk enrolment marked as `assigned`."""
    if not bulk:
        return events
    spans: dict[str, list[list[float]]] = {}
    for each in bulk:
        spans.setdefault(each.course_id, []).append([each.start, each.end])
    of_course = F.try_element_at(
        F.from_json(F.lit(json.dumps(spans)), "map<string, array<array<double>>>"), "course_id"
    )
    within = F.coalesce(F.exists(of_course, lambda span: F.col("time").between(span[0], span[1])), F.lit(False))
    return events.withColumn("assigned", within | F.col("assigned") if "assigned" in events.columns else within)


def partitions_for(spark: SparkSession, events: int) -> int:
    """How many tasks should share work on this many events: a multiple of the cores, with a bounded share for each."""
    cores = spark.sparkContext.defaultParallelism
    return cores * max(1, math.ceil(events / EVENTS_PER_PARTITION / cores))


def build_histories(tables: Tables, config: Config, bulk: Sequence[Bulk] = (), replayed: bool = True) -> DataFrame:
    """One row for each learner in the events or the learners table, with the learners table's columns.

    `history` holds the enrolments that the learner chose, oldest first. `barred` holds the other courses that they may
    not be offered for a time: assigned ones, and those that are resting. `key` is as in `keyed`. The partitions and
    their order depend only on the data and the number of cores, which makes runs repeatable.

    An enrolment lacks the fields that the log has no column for. Unless earlier nights are to be `replayed`, it also
    lacks those that only they need.
    """
    partitions = partitions_for(tables.events.sparkSession, tables.event_count)

    def dealt(rows: DataFrame) -> DataFrame:
        return rows.withColumn("key", _key(config.seed)).repartition(partitions, *_LEARNER)

    chosen, met = ~F.col("assigned"), F.col("completed") & (F.col("dropped_at") == math.inf)
    assigned = _barred(F.col("time"), F.lit(math.inf), F.when(met, F.col("completed_at")).otherwise(math.inf))
    fields = ["time", "tie", "course_id", *["dropped_at"] * ("dropped" in tables.events.columns)]
    for name, earlier in _FOR_REPLAYS.items():
        fields += [] if name in tables.blank else [name, *earlier * replayed]
    # The structs are made before the aggregation, where Spark compiles them; inside it, they would be interpreted.
    structs = {"history": F.when(chosen, F.struct(*fields)), "barred": F.when(~chosen, assigned)}
    histories = (
        enrolments(dealt(mark_assigned(tables.events, bulk)), config.seed)
        .withColumns(structs)
        .groupBy(*_LEARNER)
        .agg(F.sort_array(F.collect_list("history")).alias("history"), F.collect_list("barred").alias("barred"))
    )
    if tables.learners is None:
        blanks = dict(column.split(" ") for column in LEARNERS.split(", ")[1:])
        everyone = histories.withColumns({name: F.lit(None).cast(kind) for name, kind in blanks.items()})
    else:
        everyone = histories.join(dealt(tables.learners), [*_LEARNER], "full")
    if tables.shown is not None:
        everyone = everyone.repartition(partitions, *_LEARNER)
        everyone = everyone.join(_resting(dealt(tables.shown), config), [*_LEARNER], "left")
        both = F.concat(*(F.coalesce(name, F.array()) for name in ("barred", "resting")))
        everyone = everyone.withColumn("barred", both).drop("resting")
    return keyed(everyone, config.seed)


def keyed(learners: DataFrame, seed: int) -> DataFrame:
    """Add `key`, a seeded hash of the id, sort each partition by it, and replace null arrays with empty ones."""
    # Spark takes many times longer to hand Arrow a column of null arrays than one of empty arrays.
    arrays = [field for field in learners.schema if isinstance(field.dataType, ArrayType)]
    columns = {field.name: F.coalesce(field.name, F.array()) for field in arrays}
    return learners.withColumns(columns | {"key": _key(seed)}).sortWithinPartitions("key")


def imagined(people: DataFrame, like: DataFrame) -> DataFrame:
    """Rows of histories, with the columns of `like`, for learners who are not in the log. `people` has some of them."""
    blanks = {field.name: F.lit(None).cast(field.dataType) for field in like.schema if field.name not in people.columns}
    return keyed(people.withColumns(blanks), seed=0)


def _key(seed: int) -> Column:
    return F.xxhash64(F.lit(seed), "learner_id")


def _barred(start: Column, end: Column, met_at: Column) -> Column:
    """The course is barred after `start` and before `end`, and meets prerequisites after `met_at`."""
    return F.struct("course_id", start.alias("start"), end.alias("end"), met_at.alias("met_at"))


def _resting(shown: DataFrame, config: Config) -> DataFrame:
    """A course rests while it has been shown on `rules.rest_after` of the last `rules.rest_days` days."""
    days = shown.groupBy(*_LEARNER, "course_id", F.floor(F.col("time") / DAY)).agg(F.min("time").alias("time"))
    in_order = Window.partitionBy(*_LEARNER, "course_id").orderBy("time")
    end = F.lag("time", config.rules.rest_after - 1).over(in_order) + config.rules.rest_days * DAY
    rests = days.withColumn("end", end).where(F.col("end") > F.col("time"))
    return rests.groupBy(*_LEARNER).agg(
        F.collect_list(_barred(F.col("time"), F.col("end"), F.lit(math.inf))).alias("resting")
    )
