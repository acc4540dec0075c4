"""Generate the three input tables of an imaginary course platform, for the demo, the tests and the benchmarks.

The log is meant to look real night by night. Learners come for a sitting and then stay away for days or weeks, about a
third of visits are by new learners, and launches and campaigns change what is popular. Nothing loops over learners, so
a million take seconds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.activity import Enrolments, enrolments
from moocrec_spark.demo.catalogue import STAGES, catalogue
from moocrec_spark.demo.people import people
from moocrec_spark.demo.schedule import START, schedule


@dataclass(frozen=True)
class Generated:
    """The input tables. `interactions` is sorted by time."""

    interactions: pd.DataFrame
    courses: pd.DataFrame
    learners: pd.DataFrame


def generate(learners: int = 2000, courses: int = 120, seed: int = 0) -> Generated:
    """Tables with this many learners and courses, and about five enrolments a learner. The seed decides everything."""
    random = np.random.default_rng(seed)
    course_table, everyone = catalogue(courses, random), people(learners, random)
    taken = enrolments(everyone, schedule(courses, random), random)
    log = pd.DataFrame(taken._asdict() | _outcomes(taken, learners, courses, random))
    return Generated(_interactions(log, everyone.ids, course_table), course_table, everyone.table())


def _outcomes(taken: Enrolments, learners: int, courses: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Each enrolment's `rating` (1 to 5, or NaN) and `completed`. Whoever also took the next stage completed."""
    learner, course, count = taken.learner, taken.course, len(taken.course)
    pairs = learner * (courses + 1) + course
    went_on = pd.Index(pairs + 1).isin(pairs) & (course % STAGES < STAGES - 1)
    generosity, quality = random.normal(0, 0.55, learners), random.normal(0, 0.5, courses)
    liking = 3.6 + generosity[learner] + quality[course] + 0.4 * went_on + random.normal(0, 0.55, count)
    completed = went_on | (random.random(count) < liking / 6)
    rated = random.random(count) < np.where(completed, 0.7, 0.35)
    return {"rating": np.where(rated, liking.round().clip(1, 5), np.nan), "completed": completed}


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
