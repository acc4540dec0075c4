"""Courses worth a look today: those that are rising, the new ones and the promoted ones."""

from typing import NamedTuple

import numpy as np

from moocrec_spark.dataset.log import Log
from moocrec_spark.io.tables import DAY, date_of

SHOWN = 8
PERIODS = (7, 30, 90)
"""Days. A quiet log looks further back, until `ENOUGH_RISING` courses are rising."""
ENOUGH_RISING = 3
LEAST_GROWTH, LEAST_DEVIATIONS = 1.25, 2
"""A rise must be at least this factor, and this many standard deviations of what chance alone would give."""
NEW_DAYS = 30


class Rising(NamedTuple):
    days: int
    courses: list[tuple[int, str, str]]
    """Each course's number, its enrolments in the last `days` days, and those in as many days before."""


class Fared(NamedTuple):
    """A new or promoted course in today's lists."""

    course: int
    note: str
    lists: int
    learners: str


def rising(log: Log, fewest: int) -> Rising | None:
    """The courses whose enrolments grew most, each with at least `fewest` recent learners in the log's sample.

    None if the log has no times, or is too short to compare two periods.
    """
    if log.summary.clock != "timestamp":
        return None
    course, age, share = log.sample.course, (log.summary.present - log.sample.time) / DAY, log.sampled_share
    best = None
    for days in (days for days in PERIODS if age.max() > 2 * days):
        now = np.bincount(course[age <= days], minlength=len(log.catalogue))
        before = np.bincount(course[age <= 2 * days], minlength=len(log.catalogue)) - now
        clear = (now >= LEAST_GROWTH * before) & (now - before >= LEAST_DEVIATIONS * np.sqrt(now + before))
        found = sorted(np.flatnonzero(clear & (now >= fewest)).tolist(), key=lambda each: before[each] - now[each])
        if best is None or len(found) > len(best.courses):
            rows = [(each, _size(now[each], fewest, share), _size(before[each], fewest, share)) for each in found]
            best = Rising(days, rows[:SHOWN])
        if len(found) >= ENOUGH_RISING:
            break
    return best


def new_courses(log: Log, exposure: np.ndarray, fewest: int) -> list[Fared]:
    """Courses that opened in the last `NEW_DAYS` days, the most listed first.

    A course with no opening date is new if its first enrolment is that recent, the log is over twice as old, and
    `fewest` learners have taken it.
    """
    if log.summary.clock != "timestamp":
        return []
    opened, first, learners = log.catalogue.first_opened, log.counts.first_taken, log.counts.learners
    since = log.summary.present - NEW_DAYS * DAY
    first_seen = (first > since) & (learners >= fewest) & (first.min() < since - NEW_DAYS * DAY)
    dated = np.isfinite(opened)
    found = [
        Fared(
            course,
            f"opened {date_of(opened[course])}" if dated[course] else "first taken lately",
            int(exposure[course]),
            _size(learners[course], fewest),
        )
        for course in np.flatnonzero(log.available & np.where(dated, opened > since, first_seen)).tolist()
    ]
    return sorted(found, key=lambda each: -each.lists)


def promoted_courses(log: Log, exposure: np.ndarray, fewest: int) -> list[Fared]:
    """Each course that is being promoted, with the learners who took it since its promotion began."""
    present, sample, found = log.summary.present, log.sample, {}
    for each in sorted(log.promotions, key=lambda each: each.starts or -np.inf):
        course, starts = log.catalogue.numbers.get(each.course_id), each.starts or -np.inf
        if course is not None and course not in found and each.holds_at(present):
            took = int(((sample.course == course) & (sample.time >= starts)).sum())
            note = f"place {each.rank}" + (f", since {date_of(starts)}" if each.starts else "")
            note += ", for some learners" if each.job or each.company else ""
            found[course] = Fared(course, note, int(exposure[course]), _size(took, fewest, log.sampled_share))
    return sorted(found.values(), key=lambda each: -each.lists)


def _size(learners: float, fewest: int, share: float = 1) -> str:
    """A count from this `share` of the learners, scaled up. One too small to hide a person is only called few."""
    if 0 < learners < fewest:
        return "a few"
    return f"{learners if share == 1 else float(f'{learners / share:.2g}'):,.0f}"
