"""What the generated learners do: on which days they visit, and which courses they take in each sitting.

A visit is one learner's day on the platform, and holds one sitting of enrolments minutes apart. Each enrolment either
is a fresh choice, or continues along the learning path of the one before.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from moocrec_spark.core.arrays import ranges
from moocrec_spark.demo.catalogue import LAST_ENTRY_STAGE, STAGES, SUBJECTS
from moocrec_spark.demo.people import COMPANIES, JOB_SUBJECTS, People, zipf
from moocrec_spark.demo.schedule import DAYS, START, Schedule
from moocrec_spark.io.tables import DAY

HOUR = 3600
LEARNERS_PER_COLLECTOR = 10_000
"""One learner in this many is a collector, who comes often and enrols in dozens of courses at a time."""
NEVER_VISIT = 0.04
"""The share of learners who are in the learners table only."""
WEEKEND = 0.5
"""Traffic on a Saturday or Sunday, as a share of a weekday's."""
CONTINUES_IN_SITTING, CONTINUES_NEXT_VISIT = 0.75, 0.3
"""The probability that an enrolment is the next stage after the learner's last, rather than a fresh choice."""


class Enrolments(NamedTuple):
    """Arrays of shape (enrolments,). `seconds` counts from `START`."""

    learner: np.ndarray
    course: np.ndarray
    seconds: np.ndarray


def enrolments(people: People, schedule: Schedule, random: np.random.Generator) -> Enrolments:
    """Every enrolment, by learner and then by time. Nobody takes a course twice, or before its prerequisite."""
    collector = np.arange(len(people)) < len(people) // LEARNERS_PER_COLLECTOR
    visitor, visit_day = _visits(collector, random)
    sizes = random.geometric(np.where(collector[visitor], 0.04, 0.48))
    visit, place = ranges(np.zeros_like(sizes), sizes)
    learner, day = visitor[visit], visit_day[visit]

    continues = random.random(len(visit)) < np.where(place > 0, CONTINUES_IN_SITTING, CONTINUES_NEXT_VISIT)
    fresh = np.flatnonzero(~continues | (np.diff(learner, prepend=-1) > 0))
    chosen = _choices(people, schedule, learner[fresh], day[fresh], collector[learner[fresh]], random)
    # Whoever finishes a path goes on to the first stage of the subject's next topic.
    choice, steps = ranges(chosen % STAGES, np.diff(fresh, append=len(visit)))
    paths = -(-len(schedule.opens) // STAGES)
    path = (chosen[choice] // STAGES + len(SUBJECTS) * (steps // STAGES)) % paths
    course = path * STAGES + steps % STAGES

    kept = schedule.is_open(course, day)
    for stage in range(LAST_ENTRY_STAGE + 1, STAGES):  # the prerequisite is always the row before
        kept &= (course % STAGES != stage) | np.roll(kept, 1)
    kept[kept] = ~pd.Index((learner * paths * STAGES + course)[kept]).duplicated()
    return Enrolments(learner[kept], course[kept], day[kept] * DAY + _times_of_day(visit[kept], random))


def _visits(collector: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The learner and the day of every visit, by learner and then by day.

    Learners join at an even rate, and visits that would fall after the log's end are cut off. So the last days have
    as much traffic as any, and the same mix of new and returning learners.
    """
    count = len(collector)
    visits = np.ceil(random.lognormal(0.5, 1.0, count)).astype(int) * (random.random(count) >= NEVER_VISIT)
    joined = DAYS * random.random(count)
    visits[collector], joined[collector] = random.integers(40, 200, collector.sum()), joined[collector] / 2
    visitor, number = ranges(np.zeros_like(visits), visits)
    # The median absence is about a week, and shorter for those who come often.
    away = (1 + random.lognormal(2.1, 1.0, len(visitor)) / (1 + visits[visitor] / 12)) * (number > 0)
    time = joined[visitor] + _running_totals(away, visitor)

    # Each day takes a stretch of that time in proportion to its traffic.
    traffic = np.where(pd.date_range(START, periods=DAYS).day_of_week >= 5, WEEKEND, 1)
    day = np.searchsorted(traffic.cumsum() * DAYS / traffic.sum(), time)
    kept = (day < DAYS) & ((number == 0) | (np.diff(day, prepend=-1) > 0))
    return visitor[kept], day[kept]


def _choices(
    people: People,
    schedule: Schedule,
    learner: np.ndarray,
    day: np.ndarray,
    collector: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """The course of each fresh choice, which never has a prerequisite. All arrays are (choices,)."""
    count, paths = len(learner), -(-len(schedule.opens) // STAGES)
    job = people.jobs[learner, random.integers(2, size=count)]
    for_job = JOB_SUBJECTS[job, (random.random(count) < 0.25).astype(int)]
    subject = np.where(random.random(count) < 0.8, for_job, people.interest[learner])

    first, second = (subject + len(SUBJECTS) * zipf(-(-paths // len(SUBJECTS)), 1.0, count, random) for _ in range(2))
    path = np.where(schedule.is_open(first * STAGES, day), first, second) % paths
    company_favourites = random.integers(paths, size=COMPANIES)
    path = np.where(random.random(count) < 0.07, company_favourites[people.company[learner]], path)
    browsing = collector | (random.random(count) < 0.05)
    path = np.where(browsing, random.integers(paths, size=count), path)

    experience = random.random(len(people))[learner] * random.random(count)  # most start at the first stage
    own_choice = path * STAGES + (experience * (LAST_ENTRY_STAGE + 1)).astype(int)
    promoted = schedule.follow(job, day, random)
    return np.where(promoted >= 0, promoted, own_choice)


def _times_of_day(visit: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Seconds from midnight for each enrolment, given its visit's number. Sittings start between 06:00 and 20:00."""
    starts = random.triangular(6 * HOUR, 11 * HOUR, 20 * HOUR, visit.max(initial=0) + 1)
    gaps = 20 + random.lognormal(np.log(200), 0.9, len(visit))
    gaps /= np.maximum(1, np.bincount(visit, gaps) / (3 * HOUR))[visit]  # so that a sitting ends before midnight
    return (starts[visit] + _running_totals(gaps, visit)).astype(np.int64)


def _running_totals(values: np.ndarray, sorted_groups: np.ndarray) -> np.ndarray:
    """The cumulative sum of `values`, starting again with each group."""
    totals = np.bincount(sorted_groups, values)
    return values.cumsum() - (totals.cumsum() - totals)[sorted_groups]
