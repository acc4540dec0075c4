"""Signals from what is being taken lately, for a horizon in days.

A learner's day counts once, shared among the courses taken on it, so that nobody can make a trend alone.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from moocrec_spark.core.arrays import Sparse, ranges, unit_rows
from moocrec_spark.dataset.counts import Cells, Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.timeline import LEARNERS
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.contract import LEVEL, Context, Signal
from moocrec_spark.models.links import row_shares
from moocrec_spark.models.popularity import Popularity
from moocrec_spark.models.scores import Cause, Scores

STEADYING_VISITS = 20
REGULAR_DAYS = 180


def visit_shares(learners: Histories) -> np.ndarray:
    """(events,): one over the number of courses in the event's visit."""
    return 1 / np.bincount(learners.visit)[learners.visit]


def _visit_cells(learners: Histories) -> Cells:
    return Cells(np.zeros_like(learners.course), learners.course, visit_shares(learners), learners.time)


def _cells_by_kind(learners: Histories) -> Cells:
    """Row 0 is for learners on their first day, and row 1 for those who have come back."""
    return _visit_cells(learners)._replace(row=learners.position > learners.visit_position)


def _job_keys(learners: Histories) -> tuple[np.ndarray, np.ndarray]:
    """How many jobs each learner has, and a hash of each of those jobs in turn."""
    jobs = learners.column("job")
    named = jobs.flatten().dictionary_encode(null_encoding="encode")
    hashes = pd.util.hash_array(named.dictionary.to_numpy(zero_copy_only=False)) >> np.uint64(2)
    return pc.list_value_length(jobs).fill_null(0).to_numpy(), hashes.astype(np.int64)[named.indices.to_numpy()]


def _cells_by_job(learners: Histories) -> Cells:
    counts, keys = _job_keys(learners)
    event, job = ranges((np.cumsum(counts) - counts)[learners.row], counts[learners.row])
    return Cells(keys[job], learners.course[event], visit_shares(learners)[event], learners.time[event])


def visits(half_life: float) -> Count:
    """Each course's visits, with this half-life in days."""
    return Count("visits", _visit_cells, "one", half_life)


def trend_shares(context: Context, half_life: float) -> np.ndarray:
    """(courses,): each course's share of the visits. A share of very few visits is shrunk."""
    counted = context.log.counted[visits(half_life)]
    return counted.vector / (counted.totals[0] + 1)


def trend(half_life: float, views: tuple[str, ...] = (LEVEL,)) -> Signal:
    """The course's share of all visits. A short half-life rests on few, so its floor is higher."""
    return Signal(
        lambda context: Popularity(
            trend_shares(context, half_life), Cause.TRENDING if half_life < 100 else Cause.POPULAR
        ),
        floor=1e-3 if half_life <= 7 else 1e-4,
        horizon="days",
        counts=[visits(half_life)],
        views=views,
        family="trends" if half_life < 100 else "popularity",
    )


def steady_trend(half_life: float) -> Signal:
    """Like `trend`, but each half-life leans on the next longer one, so that it holds on a quiet log too."""
    chain = [visits(each) for each in (math.inf, 120, 30, 7, 3, 1) if each >= half_life]

    def bind(context: Context) -> Popularity:
        shares = trend_shares(context, math.inf)
        for counted in (context.log.counted[count] for count in chain[1:]):
            shares = (counted.vector + STEADYING_VISITS * shares) / (counted.totals[0] + STEADYING_VISITS)
        return Popularity(shares, Cause.TRENDING)

    return Signal(bind, floor=1e-4, horizon="none", counts=chain, family="trends")


def regularity(half_life: float) -> Signal:
    """On how many recent days anyone took the course, over the half-life. It tells steady demand from a campaign."""
    count = Count("days taken", _visit_cells, "one", half_life, REGULAR_DAYS)
    return Signal(
        lambda context: Popularity(context.log.counted[count].vector / half_life, Cause.NONE),
        floor=0.01,
        horizon="days",
        counts=[count],
        views=(LEVEL,),
    )


def taken_alone(half_life: float) -> Signal:
    """The mean share of its takers' visits that the course had. It is low for one that is taken in handfuls."""
    counts = [visits(half_life), replace(LEARNERS, half_life=half_life)]

    def bind(context: Context) -> Popularity:
        shares, enrolments = (context.log.counted[count].vector for count in counts)
        return Popularity((shares + 0.5) / (enrolments + 1), Cause.NONE)

    return Signal(bind, floor=1e-3, horizon="days", counts=counts, views=(LEVEL,))


@dataclass(frozen=True)
class ByKind:
    """One set of scores for learners with no history, and one for the others."""

    shares: np.ndarray
    """(2, courses)."""

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return _KindScores(self.shares, (learners.lengths > 0).astype(int))


class _KindScores(Scores):
    def __init__(self, shares: np.ndarray, kind: np.ndarray) -> None:
        self.shares, self.kind, self.cause = shares, kind, Cause.TRENDING

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.shares[self.kind]

    def at(self, picks: np.ndarray) -> np.ndarray:
        return self.shares.take(picks + self.kind[:, None] * self.shares.shape[1])


def trend_among_their_kind(half_life: float) -> Signal:
    """The course's share of the visits of new learners, or of returning ones, whichever the learner is."""
    count = Count("visits by kind", _cells_by_kind, "key", half_life)

    def bind(context: Context) -> ByKind:
        kinds, matrix, totals = context.log.counted[count]
        shares = np.zeros((2, matrix.shape[1]), np.float32)
        shares[kinds] = matrix.toarray() / (totals[:, None] + 1)
        return ByKind(shares)

    return Signal(bind, floor=1e-4, horizon="days", counts=[count], views=(LEVEL,), family="trends")


@dataclass(frozen=True)
class ByJob:
    """Scores a course by the mean of the rows of the learner's jobs."""

    keys: np.ndarray
    """The jobs' sorted hashes."""
    shares: Sparse
    """(jobs, courses)."""

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        counts, keys = _job_keys(learners)
        row, place = np.repeat(np.arange(len(learners)), counts), np.searchsorted(self.keys, keys)
        known = np.append(self.keys, -1)[place] == keys
        jobs = Sparse((np.ones(known.sum()), (row[known], place[known])), shape=(len(learners), len(self.keys)))
        return Scores(unit_rows(jobs, 1) @ self.shares, Cause.JOB)


def _in_their_job(context: Context) -> ByJob:
    counted = context.log.counted[BY_JOB]
    return ByJob(counted.keys, row_shares(counted.matrix, counted.totals))


def _age(context: Context) -> Popularity:
    """Where courses have opening dates, the ranker learns to favour age 0, so an old untaken course must look old."""
    first, opened = context.log.counts.first_taken, context.log.catalogue.first_opened
    if np.isfinite(opened).any():
        first = np.where(np.isfinite(first), first, opened.clip(min=first.min()))
    return Popularity(((context.log.summary.present - first) / DAY).clip(min=0), Cause.NONE)


def _bustle(context: Context) -> Popularity:
    day, month = (context.log.counted[visits(half_life)].totals[0] for half_life in (1, 30))
    return Popularity(np.full(len(context.log.catalogue), day / (month + 1)), Cause.NONE)


BY_JOB = Count("visits by job", _cells_by_job, "key", 30)
_plain = partial(Signal, horizon="days", views=(LEVEL,))
IN_THEIR_JOB = Signal(
    _in_their_job, "its share of recent visits in their job", floor=1e-3, horizon="days", counts=[BY_JOB], family="job"
)
AGE = _plain(_age, "days since its first enrolment, or else since it opened", floor=1)
BUSTLE = _plain(_bustle, "how busy the last day was beside the last month", floor=0.01, counts=[visits(1), visits(30)])
RECENT_VISITS = _plain(
    lambda context: Popularity(context.log.counted[visits(7)].vector, Cause.TRENDING),
    "how many visits its trend rests on",
    floor=0.1,
    counts=[visits(7)],
    family="trends",
)
