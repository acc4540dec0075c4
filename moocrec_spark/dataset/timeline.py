"""The log as it stood at an earlier time, put together from dated counts without going back to Spark."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from moocrec_spark.dataset.counts import SHARDS, Cells, Count, Counter, CountsAsOf, Dated
from moocrec_spark.dataset.enrolments import partitions_for
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Counts, Log
from moocrec_spark.dataset.parcels import Parcels


def enrolment_cells(learners: Histories) -> Cells:
    """One for each enrolment."""
    return Cells(np.zeros_like(learners.course), learners.course, 1.0, learners.time)


def _rating_cells(learners: Histories, value: Callable[[np.ndarray], np.ndarray]) -> Cells:
    """The `value` of the rating given on enrolling, and later the change to that of the latest rating."""
    first, latest = value(learners.first_rating), value(learners.rating)
    weight, time = np.append(first, latest - first), np.append(learners.time, learners.rated_at)
    kept = weight != 0
    return Cells(np.zeros(kept.sum(), int), np.tile(learners.course, 2)[kept], weight[kept], time[kept])


LEARNERS = Count("enrolments", enrolment_cells, "one")
RATINGS = Count("ratings", lambda learners: _rating_cells(learners, lambda rating: 1.0 - np.isnan(rating)), "one")
RATING_SUM = Count(
    "rating sum", lambda learners: _rating_cells(learners, lambda r: np.nan_to_num(r).astype(float)), "one"
)
TOTALS = (LEARNERS, RATINGS, RATING_SUM)
"""What `Log.counts` is made of."""


def count_log(
    log: Log, counts: Iterable[Count], first_night: int, seen: Callable[[Histories], Histories] | None = None
) -> dict[Count, Dated]:
    """Add up these counts over the whole log, in one Spark job, by day from `first_night` on.

    `seen` hides some events from a block of learners before they are counted.
    """
    counter = Counter(frozenset(counts), first_night, len(log.catalogue))
    if not counter.counts:
        return {}
    histories = log.histories.select("key", "job", "history")
    parcels = Parcels.of(histories, log.catalogue.ids, lambda rows: counter.split(map(seen, rows) if seen else rows))
    # The JVM holds several copies of a task's input and output, and an event makes several cells.
    tasks = min(partitions_for(histories.sparkSession, 4 * log.summary.enrolments), len(counter.families) * SHARDS)
    return counter.finish(parcels.regroup(counter.merge, tasks).collect())


def with_counts(log: Log, counts: Iterable[Count]) -> Log:
    """The log, with these counts as of its present."""
    night, present = log.summary.night, log.summary.present
    return replace(log, counted=CountsAsOf(count_log(log, counts, night), night, present))


@dataclass(frozen=True)
class Timeline:
    """A log without its DataFrame, so that executors can hold it, and its dated counts, which include `TOTALS`."""

    log: Log
    dated: Mapping[Count, Dated]

    def standing(self, now: float | None, sample: Histories, learners: Histories | None = None) -> Log:
        """The log before the Unix time `now`, or at its own present. `sample` is what its sample then held.

        Given `learners`, course-to-course counts are read only from the courses that they have taken.
        """
        log, linking = self.log, None
        summary = log.summary if now is None else replace(log.summary, now=now, newest=now - 1)
        if learners is not None:
            linking = np.bincount(learners.course, minlength=len(log.catalogue)) > 0
        counted = CountsAsOf(self.dated, summary.night, summary.present, linking)
        taken, ratings, rating_sum = (counted[count].vector.astype(float) for count in TOTALS)
        counts = Counts(taken, ratings, rating_sum, np.where(taken > 0, log.counts.first_taken, np.inf))
        return replace(log, summary=summary, counted=counted).seeing(sample, counts)
