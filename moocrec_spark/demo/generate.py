"""Generate the three input tables of an imaginary course platform, for the demo, the tests and the benchmarks.

The log is meant to look real night by night. Learners come for a sitting and then stay away for days or weeks, about a
third of visits are by new learners, and launches and campaigns change what is popular. Nothing loops over learners, so
a million take seconds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.activity import Enrolments, enrolments
from moocrec_spark.demo.catalogue import STAGES, catalogue, shuffled_ids
from moocrec_spark.demo.people import people
from moocrec_spark.demo.schedule import START, dates, schedule
from moocrec_spark.demo.special import (
    SMALLEST_CATALOGUE,
    SPECIAL_COURSES,
    with_special_courses,
    with_special_enrolments,
)

DISLIKED = 3 * STAGES
"""The number of "Project Management Basics", which many take and few like."""


@dataclass(frozen=True)
class Generated:
    """The input tables. `interactions` is sorted by time."""

    interactions: pd.DataFrame
    courses: pd.DataFrame
    learners: pd.DataFrame


def generate(learners: int = 2000, courses: int = 120, seed: int = 0) -> Generated:
    """Tables with this many learners and courses, and about five enrolments a learner. The seed decides everything."""
    random = np.random.default_rng(seed)
    ordinary = courses - SPECIAL_COURSES if courses >= SMALLEST_CATALOGUE else courses
    ids, everyone, plan = shuffled_ids("C", courses, random), people(learners, random), schedule(ordinary, random)
    course_table = catalogue(ids[:ordinary], random)
    course_table = course_table.assign(opens=dates(plan.opens), closes=dates(plan.closes), rerun_of=None)
    taken = enrolments(everyone, plan, random)
    log = pd.DataFrame(taken._asdict() | _outcomes(taken, learners, ordinary, random)).assign(assigned=False)
    if ordinary < courses:
        course_table = with_special_courses(course_table, ids[ordinary:])
        log = with_special_enrolments(log, everyone, ordinary, random)
    return Generated(_interactions(log, everyone.ids, course_table), course_table, everyone.table())


def _outcomes(taken: Enrolments, learners: int, courses: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Each enrolment's `rating` (1 to 5, or NaN), `completed` and `dropped`. Whoever took the next stage completed."""
    learner, course, count = taken.learner, taken.course, len(taken.course)
    pairs = learner * (courses + 1) + course
    went_on = pd.Index(pairs + 1).isin(pairs) & (course % STAGES < STAGES - 1)
    generosity, quality = random.normal(0, 0.55, learners), random.normal(0, 0.5, courses)
    quality = np.where(np.arange(courses) == DISLIKED, -2.4, quality)
    liking = 3.6 + generosity[learner] + quality[course] + 0.4 * went_on + random.normal(0, 0.55, count)
    completed = went_on | (random.random(count) < liking / 6)
    dropped = ~completed & (random.random(count) < (5 - liking) / 4)  # the others are still enrolled
    rated = random.random(count) < np.where(completed, 0.7, 0.35)
    return {"rating": np.where(rated, liking.round().clip(1, 5), np.nan), "completed": completed, "dropped": dropped}


def _interactions(log: pd.DataFrame, learner_ids: np.ndarray, course_table: pd.DataFrame) -> pd.DataFrame:
    """The interactions table, from a log of learner numbers, course numbers and seconds."""
    log = log.take(np.argsort(log["seconds"].to_numpy(), kind="stable")).reset_index(drop=True)
    seconds = pd.to_timedelta(log.pop("seconds"), unit="s")
    named = {
        "learner_id": learner_ids[log.pop("learner")],
        "course_id": course_table["course_id"].to_numpy()[log.pop("course")],
        "timestamp": (START + seconds).dt.as_unit("us"),  # Spark reads no nanoseconds
    }
    return pd.DataFrame(named | dict(log.astype({"rating": "Int64"}).items()))
