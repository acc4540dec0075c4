"""Splits of the events into what a model may see and the truth. They come before anything is counted or fitted."""

import math
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.enrolments import enrolments, mark_assigned
from moocrec_spark.dataset.log import prepare
from moocrec_spark.dataset.nights import Replay, describe_nights
from moocrec_spark.io.tables import DAY, Tables, date_of

PAIR = ["learner_id", "course_id"]


@dataclass(frozen=True)
class Split:
    training: Tables
    truth: DataFrame
    """`learner_id`, `course_id` and `rating`, one row for each pair."""
    description: str
    replay: Replay | None = None
    """For the split by nights: when lists are made. Each of them may see the truth before its night."""
    whole: Tables | None = None
    """For the split by nights: both sides together."""


def split(tables: Tables, config: Config, seed: int) -> Split:
    """The split that `config.evaluate` asks for. The horizon must be settled."""
    settings, days = config.evaluate, config.horizon if isinstance(config.horizon, int) else None
    if settings.split != "nights" and not (settings.split == "auto" and days):
        tables = _with_bulk_assigned(tables, config)
    if settings.min_courses:
        counts = tables.events.groupBy("learner_id").agg(F.countDistinct("course_id").alias("courses"))
        kept = counts.where(F.col("courses") >= settings.min_courses)
        tables = replace(tables, events=tables.events.join(kept, "learner_id", "semi"))
    if settings.split == "random":
        return at_random(tables, settings.share, seed)
    if settings.split == "time":
        return by_time(tables, settings.days)
    if settings.split == "nights" or (settings.split == "auto" and days):
        return by_nights(tables, config)
    return by_last_course(tables, seed)


def _chosen(events: DataFrame, seed: int) -> DataFrame:
    """Nobody can be expected to predict an assigned course."""
    return enrolments(events, seed).where(~F.col("assigned"))


def _with_bulk_assigned(tables: Tables, config: Config) -> Tables:
    """Mark bulk enrolments before a split can scatter them. A replay finds them itself, in the whole log."""
    if tables.clock != "timestamp" or not config.sample.find_bulk:
        return tables
    (log := prepare(tables, config)).release()
    return replace(tables, events=mark_assigned(tables.events, log.bulk), warnings=tables.warnings + log.warnings)


def by_time(tables: Tables, days: float) -> Split:
    """The truth is the courses first taken in the last days, and each learner gets one list for them all."""
    oldest, newest = _span(tables, "time")
    cut = (newest if tables.as_of is None else tables.as_of) - days * DAY
    return _at(tables, cut, oldest, f"the {days:g} days from {date_of(cut)}")


def by_nights(tables: Tables, config: Config, first: int | None = None) -> Split:
    """Like `by_time`, from a midnight, with new lists each horizon. `first` is the first night, if it is given."""
    oldest, newest = _span(tables, "nights")
    if not isinstance(horizon := config.horizon, int):
        raise InputError("--split nights needs a horizon in days. For --horizon next, use --split last.")
    end = math.floor(newest / DAY) + 1 if tables.as_of is None else math.ceil(tables.as_of / DAY)
    first = end - max(math.ceil(config.evaluate.days), horizon) if first is None else first
    held_out = _at(tables, first * DAY, oldest, describe_nights(first, end, horizon))
    return replace(held_out, replay=Replay.of(range(first, end, horizon), horizon), whole=tables)


def _span(tables: Tables, name: str) -> tuple[float, float]:
    if tables.clock != "timestamp":
        raise InputError(f"--split {name} needs timestamps, and the log has none. Use --split last or --split random.")
    oldest, newest = tables.events.agg(F.min("time"), F.max("time")).collect()[0]
    if oldest is None:
        raise InputError("No learner has as many courses as evaluate.min_courses asks for.")
    return oldest, newest


def _at(tables: Tables, cut: float, oldest: float, description: str) -> Split:
    """Later ratings, completions and departures are hidden too."""
    if cut <= oldest:
        raise InputError(
            f"What is left to split starts on {date_of(oldest)}, so holding out {description} leaves nothing to learn "
            "from (`tune` holds out twice). Lower evaluate.days, or use --split last."
        )
    earlier = F.col("time") < cut
    truth = _chosen(tables.events, 0).where(~earlier).select(*PAIR, "rating")
    events = tables.events.where(earlier)
    if "completed_at" in events.columns:
        events = events.withColumn(
            "completed", F.when(F.col("completed_at") >= cut, False).otherwise(F.col("completed"))
        )
    if "dropped_at" in events.columns:
        events = events.withColumn("dropped", F.when(F.col("dropped_at") >= cut, False).otherwise(F.col("dropped")))
    return Split(replace(tables, events=events, as_of=cut), truth, description)


def by_last_course(tables: Tables, seed: int) -> Split:
    """The truth is the last course of each learner who has more than one."""
    truth = (
        _chosen(tables.events, seed)
        .groupBy("learner_id")
        .agg(F.max(F.struct("time", "tie", "course_id", "rating")).alias("last"), F.count("*").alias("courses"))
        .where(F.col("courses") > 1)
        .select("learner_id", "last.course_id", "last.rating")
    )
    return Split(replace(tables, events=tables.events.join(truth, PAIR, "anti")), truth, "each learner's last course")


def at_random(tables: Tables, share: float, seed: int) -> Split:
    """The papers' split. All the repeats of a learner and course fall on one side."""
    held = F.pmod(F.xxhash64(*PAIR, F.lit(f"split {seed}")), F.lit(1_000_000)) < share * 1_000_000
    truth = _chosen(tables.events.where(held), seed).select(*PAIR, "rating")
    return Split(replace(tables, events=tables.events.where(~held)), truth, f"a random {share:.0%} of enrolments")


def given(tables: Tables, truth: Tables, config: Config) -> Split:
    """A split made elsewhere. A pair that is in both tables is hidden from training.

    Under `--split nights`, the truth is the log's sequel, and is replayed from its first day.
    """
    pairs, min_overlap = _chosen(truth.events, 0).select(*PAIR, "rating"), config.input.min_overlap
    # Against a courses or learners table, the reader has already compared the ids.
    for column, table in (("course_id", tables.courses), ("learner_id", tables.learners)):
        if table is None:
            shared = truth.events.join(tables.events, column, "semi").count() / truth.event_count
            if shared < min_overlap:
                raise InputError(
                    f"Only {shared:.0%} of the truth's rows have a {column} that is in the log. "
                    "Check that the ids have the same form, or lower input.min_overlap."
                )
    if config.evaluate.split == "nights":
        events = tables.events.unionByName(truth.events, allowMissingColumns=True)
        count, blank = tables.event_count + truth.event_count, tables.blank & truth.blank
        whole = replace(tables, events=events, event_count=count, as_of=None, blank=blank)
        return by_nights(whole, config, math.floor(_span(truth, "nights")[0] / DAY))
    return Split(replace(tables, events=tables.events.join(pairs, PAIR, "anti")), pairs, "the given truth table")
