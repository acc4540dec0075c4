"""Recognises bulk enrolments: a course that many learners were put on at once, which says nothing of their taste."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.io.tables import DAY, date_of

BURST_LEARNERS, BURST_GAP = 25, 10
"""A burst is this many enrolments in one course, each within this many seconds of the one before. In public logs, a
campaign brings a course under ten learners in its busiest minute."""
DAY_LEARNERS, DAY_SHARE, DAY_RISE = 50, 0.08, 5
"""A bulk day brings a course this many learners, this share of all learners, and this many times its daily mean on the
other days. In public logs, a campaign brings it at most 3% of them."""


class Bulk(NamedTuple):
    """One course's enrolments from `start` to `end`, both included, in Unix seconds."""

    course_id: str
    start: float
    end: float
    learners: int


def find_bulk(
    sample: Histories, share: float, catalogue: Catalogue, whole_days: bool, undated: float | None
) -> list[Bulk]:
    """The bulk enrolments in a sample that holds this share of the learners, the largest first.

    `undated` is the time that enrolments without one were given. If most of the log and many of its courses came in
    bulk, then that is how this platform records what learners choose, and none is returned.
    """
    dated = np.flatnonzero(sample.time != undated)
    order = dated[np.lexsort((sample.time[dated], sample.course[dated]))]
    course, time = sample.course[order], sample.time[order]
    if not len(order):
        return []
    new_course, day = np.diff(course, prepend=-1) != 0, time // DAY
    burst = np.cumsum(new_course | (np.diff(time, prepend=0) > BURST_GAP))
    in_burst = (np.bincount(burst)[burst] >= BURST_LEARNERS) & (not whole_days)

    course_day = np.cumsum(new_course | (np.diff(day, prepend=0) != 0))
    that_day = np.bincount(course_day, ~in_burst)[course_day]
    usual = (np.bincount(course, ~in_burst)[course] - that_day) / max(np.ptp(day), 1)
    on_bulk_day = (that_day >= max(DAY_LEARNERS, DAY_SHARE * len(sample))) & (that_day >= DAY_RISE * usual)

    in_bulk = in_burst | on_bulk_day
    if in_bulk.mean() > 0.5 and len(np.unique(course[in_bulk])) > new_course.sum() / 4:
        return []
    events = np.flatnonzero(in_bulk)
    _, firsts, sizes = np.unique(
        np.where(on_bulk_day, -course_day, burst)[events], return_index=True, return_counts=True
    )
    found = []
    for first, size in zip(events[firsts], sizes, strict=True):
        # A sample misses the ends of a burst, so a margin covers the gaps that it could have left.
        margin = BURST_GAP * (share < 1)
        span = (
            (day[first] * DAY, (day[first] + 1) * DAY - 1e-3)
            if on_bulk_day[first]
            else (time[first] - margin, time[first + size - 1] + margin)
        )
        found.append(Bulk(catalogue.courses[course[first]].id, float(span[0]), float(span[1]), round(size / share)))
    return sorted(found, key=lambda bulk: (-bulk.learners, bulk))


def bulk_warning(found: Sequence[Bulk], catalogue: Catalogue) -> str:
    """Names the largest few."""
    names = {course.id: name for course, name in zip(catalogue.courses, catalogue.names, strict=True)}
    listed = "; ".join(
        f"{each.learners:,} learners on {names.get(each.course_id, each.course_id)!r} on {date_of(each.start)}"
        for each in found[:5]
    )
    more = f"; and {len(found) - 5:,} more" if len(found) > 5 else ""
    return (
        f"These look like bulk enrolments, and count as assigned rather than as taste: {listed}{more}. "
        "If learners chose them, set sample.find_bulk=false."
    )
