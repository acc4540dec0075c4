"""The prepared log: histories in Spark, and on the driver only what is bounded or grows with courses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.config.policy import Rules
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.enrolments import build_histories
from moocrec_spark.dataset.histories import Histories, gather
from moocrec_spark.io.tables import Clock, Course, Tables


@dataclass(frozen=True)
class Ratings:
    low: float
    high: float
    mean: float


@dataclass(frozen=True)
class Summary:
    learners: int
    new_learners: int
    enrolments: int
    clock: Clock
    newest: float
    now: float
    ratings: Ratings | None
    learners_table_removes: bool = False
    courses_table_folds: bool = False


@dataclass(frozen=True)
class Counts:
    """For each course, over the whole log."""

    learners: np.ndarray
    ratings: np.ndarray
    rating_sum: np.ndarray

    def without(self, events: Histories) -> "Counts":
        def total(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(events.course, values, events.catalogue_size)

        return Counts(
            self.learners - total(None),
            self.ratings - total(~np.isnan(events.rating)),
            self.rating_sum - total(np.nan_to_num(events.rating)),
        )


@dataclass(frozen=True)
class Log:
    histories: DataFrame
    catalogue: Catalogue
    summary: Summary
    counts: Counts
    sample: Histories
    """The learners with the lowest keys, without their ids."""
    sampled_share: float
    visibility: dict[str, list[str]]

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


def prepare(tables: Tables, config: Config, known: Sequence[Course] = ()) -> Log:
    """Order the histories, count the courses and draw the sample: two Spark jobs."""
    histories = build_histories(tables, config.seed).persist()
    totals = course_totals(histories)
    logged = totals[totals.index.notna()]
    if logged.empty:
        raise InputError("There are no interactions to learn from.")
    catalogue = Catalogue.build(tables.courses, logged.index, config.seed, known)
    per_course = logged.reindex(catalogue.ids.to_pylist()).astype(float).fillna(0)
    counts = Counts(*(per_course[name].to_numpy() for name in ("learners", "ratings", "rating_sum")))
    rated, newest = counts.ratings.sum(), float(logged.newest.max())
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
        courses_table_folds=tables.courses_table_folds,
    )
    with_history = summary.learners - summary.new_learners
    share = min(1, config.sample.learners / with_history, config.sample.enrolments / summary.enrolments)
    drawn = histories.where(in_share(share) & (F.size("history") > 0)).drop("learner_id", "excluded")
    parts = gather(drawn, catalogue.ids, iter)
    if not parts:
        raise InputError("The sample of learners is empty. Raise sample.learners and sample.enrolments.")
    log = Log(histories, catalogue, summary, counts, Histories.concat(parts), share, tables.visibility)
    _require_data_for_rules(log, config.rules)
    return log


def _require_data_for_rules(log: Log, rules: Rules) -> None:
    traits = {name for course in log.catalogue.courses for name, values in course.traits.items() if values}
    if rules.per_subject and "subject" not in traits:
        raise InputError("rules.per_subject needs a courses table with a subject column.")
    if rules.match_language and not ("language" in traits and len(log.sample.column("language").flatten())):
        raise InputError("rules.match_language needs a language column in both the courses and the learners table.")


def course_totals(histories: DataFrame) -> pd.DataFrame:
    """A row for each course, and one with a null id for the learners who have no history."""
    events = histories.select(F.posexplode_outer("history")).select("pos", "col.*")
    totals = events.groupBy("course_id").agg(
        F.count("pos").alias("learners"),
        F.count_if(F.coalesce("pos", F.lit(0)) == 0).alias("starters"),
        F.max("time").alias("newest"),
        F.count("rating").alias("ratings"),
        F.sum("rating").alias("rating_sum"),
        F.min("rating").alias("low"),
        F.max("rating").alias("high"),
    )
    return pd.DataFrame(totals.collect(), columns=totals.columns).set_index("course_id")


def with_events_hidden(log: Log, hidden: np.ndarray) -> Log:
    """The driver's view of the log without this many of each sampled learner's latest courses."""
    counts = log.counts.without(log.sample.latest(hidden))
    ratings, rated = log.summary.ratings, counts.ratings.sum()
    ratings = replace(ratings, mean=float(counts.rating_sum.sum() / rated)) if ratings and rated else None
    return replace(
        log,
        summary=replace(log.summary, ratings=ratings),
        counts=counts,
        sample=log.sample.first(log.sample.lengths - hidden),
    )
