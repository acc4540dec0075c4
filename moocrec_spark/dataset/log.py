"""The prepared log: histories in Spark, and on the driver only what is bounded or grows with courses."""

import math
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.config.policy import Rules
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.bulk import Bulk, bulk_warning, find_bulk
from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.counts import CountsAsOf
from moocrec_spark.dataset.enrolments import build_histories
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.parcels import gather
from moocrec_spark.io.tables import DAY, Clock, Course, Promotion, Tables


@dataclass(frozen=True)
class Ratings:
    low: float
    high: float
    mean: float


@dataclass(frozen=True)
class Summary:
    """The facts about a log that a model stores, to tell whether a later log suits it."""

    learners: int
    new_learners: int
    enrolments: int
    clock: Clock
    newest: float
    """The time of the latest enrolment."""
    now: float
    """`as_of` if it is set, and otherwise `newest`."""
    ratings: Ratings | None
    learners_table_removes: bool = False
    learners_table_opts_out: bool = False
    courses_table_folds: bool = False
    assigned: int = 0
    """The enrolments that someone else made. `enrolments` does not count them."""
    whole_days: bool = False
    """Whether the log has dates without times of day."""

    @property
    def present(self) -> float:
        """The Unix time at which the lists are made. A date without a time stands for its whole day."""
        return self.now + DAY * (self.whole_days and self.now == self.newest)

    @property
    def low_rating(self) -> float:
        """The top of the lowest quarter of the rating scale; minus infinity if ratings are missing or all equal."""
        scale = self.ratings
        return scale.low + (scale.high - scale.low) / 4 if scale and scale.low < scale.high else -math.inf

    @property
    def night(self) -> int:
        """The first midnight after all the events, in days since 1970."""
        return max(math.ceil(self.present / DAY), math.floor(self.newest / DAY) + 1)


@dataclass(frozen=True)
class Counts:
    """Totals over the whole log, each of shape (courses,)."""

    learners: np.ndarray
    ratings: np.ndarray
    rating_sum: np.ndarray
    first_taken: np.ndarray
    """The time of the course's first enrolment; infinite if it has none."""

    @staticmethod
    def of(learners: Histories, share: float = 1.0) -> Counts:
        """Estimated from a sample that holds this share of the learners."""
        size, weights = learners.catalogue_size, (None, ~np.isnan(learners.rating), np.nan_to_num(learners.rating))
        np.minimum.at(first_taken := np.full(size, np.inf), learners.course, learners.time)
        taken, ratings, rating_sum = (np.bincount(learners.course, each, size) / share for each in weights)
        return Counts(taken, ratings, rating_sum, first_taken)


@dataclass(frozen=True)
class Log:
    """Everyone's history, cached in Spark, and what the driver knows of them."""

    histories: DataFrame
    catalogue: Catalogue
    summary: Summary
    counts: Counts
    sample: Histories
    """The learners with the lowest keys who have a history, without their ids."""
    sampled_share: float
    visibility: dict[str, list[str]]
    listed: bool = False
    """Whether the catalogue comes from a courses table, rather than from the log."""
    counted: CountsAsOf = field(default_factory=CountsAsOf)
    """The counts that recommenders asked for, as of the present."""
    promotions: Sequence[Promotion] = ()
    bulk: Sequence[Bulk] = ()
    """The bulk enrolments that were found, and left out of the histories."""
    earlier: bool = False
    """Whether this is the log as it stood at an earlier time."""

    @property
    def available(self) -> np.ndarray:
        """(courses,): which may be recommended at the present. Without a table, a course exists once it is taken."""
        exists = (self.counts.learners > 0) | self.listed | (not self.earlier)
        return self.catalogue.active & exists & (self.catalogue.open_runs(self.summary.present) >= 0)

    @property
    def warnings(self) -> list[str]:
        return [bulk_warning(self.bulk, self.catalogue)] if self.bulk else []

    def seeing(self, sample: Histories, counts: Counts | None = None) -> Log:
        """The driver's view of this log with some events hidden. By default, the counts are the sample's, scaled up."""
        counts, ratings = counts or Counts.of(sample, self.sampled_share), None
        if self.summary.ratings and not np.isnan(sample.rating).all():
            low, high = float(np.nanmin(sample.rating)), float(np.nanmax(sample.rating))
            ratings = Ratings(low, high, float(counts.rating_sum.sum() / counts.ratings.sum()))
        return replace(self, summary=replace(self.summary, ratings=ratings), counts=counts, sample=sample, earlier=True)

    def for_executors(self) -> Log:
        """Without the DataFrame, which cannot be sent to them."""
        return replace(self, histories=cast(DataFrame, None))

    def release(self) -> None:
        """Free the cached histories."""
        self.histories.unpersist()

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.release()
            raise


def key_limit(share: float) -> int:
    """The key at or under which this share of learners lies."""
    return min(int(share * 2**64), 2**64 - 1) - 2**63


def in_share(share: float) -> Column:
    return F.col("key") <= F.lit(key_limit(share))


def prepare(tables: Tables, config: Config, known: Sequence[Course] = (), replayed: bool = True) -> Log:
    """Order the histories, count the courses and draw the sample: two Spark jobs, or four if there is bulk.

    `known` is a model's catalogue, whose courses keep their numbers. `replayed` is as in `build_histories`.
    """
    replayed &= config.horizon != "next"
    log = _prepared(tables, config, known, [], replayed)
    if tables.clock == "timestamp" and config.sample.find_bulk:
        bulk = find_bulk(log.sample, log.sampled_share, log.catalogue, log.summary.whole_days, tables.undated)
        if bulk:
            log.release()
            log = _prepared(tables, config, known, bulk, replayed)
    with log.released_on_error():
        _require_data_for_rules(log, config.rules)
    return log


def _prepared(tables: Tables, config: Config, known: Sequence[Course], bulk: list[Bulk], replayed: bool) -> Log:
    # Spark finds a cache by its plan, so without a unique plan an earlier read of a changed file would be served.
    histories = build_histories(tables, config, bulk, replayed).where(F.lit(uuid.uuid4().hex).isNotNull()).persist()
    totals = course_totals(histories)
    logged = totals[totals.index.notna()]
    if logged.empty:
        histories.unpersist()
        raise InputError("There are no interactions to learn from, or only assigned ones.")
    catalogue = Catalogue.build(tables.courses, logged.index, config.seed, known)
    per_course = logged.reindex(catalogue.ids.to_pylist()).astype(float).fillna({"oldest": np.inf}).fillna(0)
    counts = Counts(*(per_course[name].to_numpy() for name in ("learners", "ratings", "rating_sum", "oldest")))
    rated, newest = counts.ratings.sum(), float(np.nanmax(totals[["newest", "newest_assigned"]].to_numpy(float)))
    summary = Summary(
        learners=int(totals.starters.sum()),
        new_learners=int(totals.starters.sum() - logged.starters.sum()),
        enrolments=int(counts.learners.sum()),
        clock=tables.clock,
        newest=newest,
        now=newest if tables.as_of is None else tables.as_of,
        ratings=Ratings(float(logged.low.min()), float(logged.high.max()), float(counts.rating_sum.sum() / rated))
        if rated
        else None,
        learners_table_removes=tables.learners_table_removes,
        learners_table_opts_out=tables.learners_table_opts_out,
        courses_table_folds=tables.courses_table_folds,
        assigned=int(totals.assigned.sum()),
        whole_days=tables.clock == "timestamp" and not logged.off_the_quarter.any(),
    )
    with_history = summary.learners - summary.new_learners
    share = min(1, config.sample.learners / with_history, config.sample.enrolments / summary.enrolments)
    drawn = histories.where(in_share(share) & (F.size("history") > 0)).drop("learner_id", "excluded", "barred")
    parts = gather(drawn, catalogue.ids, iter)
    if not parts:
        raise InputError("The sample of learners is empty. Raise sample.learners and sample.enrolments.")
    listed, sample = tables.courses is not None, Histories.concat(parts)
    return Log(
        histories,
        catalogue,
        summary,
        counts,
        sample,
        share,
        tables.visibility,
        listed,
        promotions=tables.promotions,
        bulk=bulk,
    )


def _require_data_for_rules(log: Log, rules: Rules) -> None:
    traits = {name for course in log.catalogue.courses for name, values in course.traits.items() if values}
    if rules.per_subject and "subject" not in traits:
        raise InputError("rules.per_subject needs a courses table with a subject column.")
    if rules.match_language and not ("language" in traits and len(log.sample.column("language").flatten())):
        raise InputError("rules.match_language needs a language column in both the courses and the learners table.")


def course_totals(histories: DataFrame) -> pd.DataFrame:
    """A row for each course, and one with a null id for the learners who have no history."""
    assigned = F.filter("barred", lambda each: each["end"] == math.inf)["start"].alias("assigned")
    events = histories.select(assigned, F.posexplode_outer("history")).select("assigned", "pos", "col.*")
    if "rating" not in events.columns:
        events = events.withColumn("rating", F.lit(None).cast("double"))
    first = F.coalesce("pos", F.lit(0)) == 0
    totals = events.groupBy("course_id").agg(
        F.count("pos").alias("learners"),
        F.count_if(first).alias("starters"),
        F.sum(F.when(first, F.size("assigned"))).alias("assigned"),
        F.max(F.when(first, F.array_max("assigned"))).alias("newest_assigned"),
        F.min("time").alias("oldest"),
        F.max("time").alias("newest"),
        F.count_if(F.col("time") % 900 != 0).alias("off_the_quarter"),  # every time zone's midnight is on a quarter
        F.count("rating").alias("ratings"),
        F.sum("rating").alias("rating_sum"),
        F.min("rating").alias("low"),
        F.max("rating").alias("high"),
    )
    return pd.DataFrame(totals.collect(), columns=totals.columns).set_index("course_id")
