"""Splits of the events into what a model may see and the truth. They come before anything is counted or fitted."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config.policy import Evaluate
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.enrolments import enrolments
from moocrec_spark.io.tables import DAY, Tables

PAIR = ["learner_id", "course_id"]


@dataclass(frozen=True)
class Split:
    training: Tables
    truth: DataFrame
    """`learner_id`, `course_id` and `rating`, one row for each pair."""
    description: str


def split(tables: Tables, settings: Evaluate, seed: int) -> Split:
    if settings.min_courses:
        counts = tables.events.groupBy("learner_id").agg(F.countDistinct("course_id").alias("courses"))
        kept = counts.where(F.col("courses") >= settings.min_courses)
        tables = replace(tables, events=tables.events.join(kept, "learner_id", "semi"))
    if settings.split == "random":
        return at_random(tables, settings.share, seed)
    if settings.split == "time" or (settings.split == "auto" and tables.clock == "timestamp"):
        return by_time(tables, settings.days)
    return by_last_course(tables, seed)


def by_time(tables: Tables, days: float) -> Split:
    """The truth is the courses first taken in the last days. Later ratings and completions are hidden too."""
    if tables.clock != "timestamp":
        raise InputError("--split time needs timestamps, and the log has none. Use --split last or --split random.")
    oldest, newest = tables.events.agg(F.min("time"), F.max("time")).collect()[0]
    if oldest is None:
        raise InputError("No learner has as many courses as evaluate.min_courses asks for.")
    cut = (newest if tables.as_of is None else tables.as_of) - days * DAY
    if cut <= oldest:
        raise InputError(
            f"What is left to split covers {(newest - oldest) / DAY:.0f} days, so holding out {days:g} leaves nothing "
            "to learn from (`tune` does so twice). Lower evaluate.days, or use --split last."
        )
    earlier = F.col("time") < cut
    truth = enrolments(tables.events, 0).where(~earlier).select(*PAIR, "rating")
    description = f"the {days:g} days from {datetime.fromtimestamp(cut, UTC):%Y-%m-%d}"
    events = tables.events.where(earlier)
    if "completed_at" in events.columns:
        events = events.withColumn(
            "completed", F.when(F.col("completed_at") >= cut, False).otherwise(F.col("completed"))
        )
    return Split(replace(tables, events=events, as_of=cut), truth, description)


def by_last_course(tables: Tables, seed: int) -> Split:
    """The truth is the last course of each learner who has more than one."""
    truth = (
        enrolments(tables.events, seed)
        .groupBy("learner_id")
        .agg(F.max(F.struct("time", "tie", "course_id", "rating")).alias("last"), F.count("*").alias("courses"))
        .where(F.col("courses") > 1)
        .select("learner_id", "last.course_id", "last.rating")
    )
    return Split(replace(tables, events=tables.events.join(truth, PAIR, "anti")), truth, "each learner's last course")


def at_random(tables: Tables, share: float, seed: int) -> Split:
    """The papers' split. All the repeats of a learner and course fall on one side."""
    held = F.pmod(F.xxhash64(*PAIR, F.lit(f"split {seed}")), F.lit(1_000_000)) < share * 1_000_000
    truth = enrolments(tables.events.where(held), seed).select(*PAIR, "rating")
    return Split(replace(tables, events=tables.events.where(~held)), truth, f"a random {share:.0%} of enrolments")


def given(tables: Tables, truth: Tables, min_overlap: float) -> Split:
    """A split made elsewhere. A pair that is in both tables is hidden from training."""
    pairs = enrolments(truth.events, 0).select(*PAIR, "rating")
    # Against a courses or learners table, the reader has already compared the ids.
    for column, table in (("course_id", tables.courses), ("learner_id", tables.learners)):
        if table is None:
            shared = truth.events.join(tables.events, column, "semi").count() / truth.event_count
            if shared < min_overlap:
                raise InputError(
                    f"Only {shared:.0%} of the truth's rows have a {column} that is in the log. "
                    "Check that the ids have the same form, or lower input.min_overlap."
                )
    return Split(replace(tables, events=tables.events.join(pairs, PAIR, "anti")), pairs, "the given truth table")
