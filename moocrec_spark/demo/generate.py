"""Invented input with every kind of column, for the demo, the tests and the benchmarks.

A history is a series of visits. Each visit enters a learning path, chosen by job, personal interest, company or the
path before it, and follows that path for a few stages. Nothing loops over learners, so a million take seconds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.catalogue import LAST_OPEN_STAGE, STAGES, SUBJECTS, catalogue, shuffled_ids
from moocrec_spark.io.tables import DAY

# Each job's main subject and its second one.
JOBS = {
    "engineering": ("Programming", "Cloud"),
    "analytics": ("Data Science", "Finance"),
    "research": ("Data Science", "Programming"),
    "operations": ("Cloud", "Programming"),
    "leadership": ("Management", "Communication"),
    "marketing": ("Marketing", "Design"),
    "accounting": ("Finance", "Management"),
    "product design": ("Design", "Communication"),
    "sales": ("Communication", "Marketing"),
}
COMPANIES = 12
START = pd.Timestamp("2024-01-01", tz="UTC")
SPAN = 730 * DAY


@dataclass(frozen=True)
class Generated:
    interactions: pd.DataFrame
    courses: pd.DataFrame
    learners: pd.DataFrame


@dataclass(frozen=True)
class _People:
    jobs: np.ndarray
    """Two for each learner; the same one twice for most."""
    company: np.ndarray
    interest: np.ndarray
    """A subject that has nothing to do with the job."""


def generate(learners: int = 2000, courses: int = 120, seed: int = 0) -> Generated:
    """The same arguments give the same tables."""
    random = np.random.default_rng(seed)
    course_table = catalogue(courses, random)
    people = _people(learners, random)
    learner, course = _histories(people, courses, random)
    learner_ids = shuffled_ids("L", learners, random)
    rating, completed = _outcomes(learner, course, learners, courses, random)
    seconds = _times(learner, learners, random)
    interactions = pd.DataFrame(
        {
            "learner_id": learner_ids[learner],
            "course_id": course_table["course_id"].to_numpy()[course],
            "timestamp": (START + pd.to_timedelta(seconds, unit="s")).as_unit("us"),  # Spark reads no nanoseconds
            "rating": rating,
            "completed": completed,
        }
    )
    job_names = np.array([[a if a == b else f"{a}|{b}" for b in JOBS] for a in JOBS], object)
    company_names = np.array([f"company-{number + 1:02}" for number in range(COMPANIES)], object)
    learner_table = pd.DataFrame(
        {"learner_id": learner_ids, "job": job_names[*people.jobs.T], "company": company_names[people.company]}
    )
    return Generated(interactions.take(np.argsort(seconds)).reset_index(drop=True), course_table, learner_table)


def _people(count: int, random: np.random.Generator) -> _People:
    jobs = _zipf(len(JOBS), 0.5, (count, 2), random)
    jobs[:, 1] = np.where(random.random(count) < 0.15, jobs[:, 1], jobs[:, 0])
    return _People(jobs, _zipf(COMPANIES, 0.8, count, random), random.integers(len(SUBJECTS), size=count))


def _histories(people: _People, courses: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The learner and course of every enrolment, learner by learner in the order taken."""
    count, paths = len(people.company), -(-courses // STAGES)
    visits = np.ceil(random.lognormal(0.1, 0.85, count) * (1 + 0.15 * random.pareto(1.3, count)))
    collectors = random.random(count) < 1e-4
    visits[collectors] = random.integers(300, 2000, collectors.sum())
    visits = np.minimum(visits, min(paths, 2500)).astype(int)
    visits[random.random(count) < 0.04] = 0
    visitor = np.repeat(np.arange(count), visits)

    path = _paths(people, visitor, visits[visitor], paths, random)
    experience = random.random(count)[visitor] * random.random(len(visitor))
    entry = (experience * (LAST_OPEN_STAGE + 1)).astype(int)
    stages = np.minimum(random.geometric(0.5, len(visitor)), STAGES - entry)
    visit = np.repeat(np.arange(len(visitor)), stages)
    learner, course = visitor[visit], (path * STAGES + entry)[visit] + _places(visit)

    brand_new = random.permutation(np.arange(1, courses, STAGES))[: courses // 40]
    kept = (course < courses) & ~np.isin(course, brand_new) & ~pd.Index(learner * paths * STAGES + course).duplicated()
    return learner[kept], course[kept]


def _paths(
    people: _People, visitor: np.ndarray, visits: np.ndarray, paths: int, random: np.random.Generator
) -> np.ndarray:
    count = len(visitor)
    job_subjects = np.array([[SUBJECTS.index(subject) for subject in pair] for pair in JOBS.values()])
    job = people.jobs[visitor, random.integers(2, size=count)]
    for_job = job_subjects[job, (random.random(count) < 0.25).astype(int)]
    subject = np.where(random.random(count) < 0.8, for_job, people.interest[visitor])
    path = subject + len(SUBJECTS) * _zipf(-(-paths // len(SUBJECTS)), 1.0, count, random)

    company_favourites = random.integers(paths, size=COMPANIES)
    path = np.where(random.random(count) < 0.07, company_favourites[people.company[visitor]], path)
    browsing = random.random(count) < 0.05 + visits / (visits + 200)  # collectors run out of favourites
    path = np.where(browsing, random.integers(paths, size=count), path)

    moves_on = (random.random(count) < 0.35) & (_places(visitor) > 0)  # to the subject's next topic
    latest_choice = np.maximum.accumulate(np.where(moves_on, 0, np.arange(count)))
    return (path[latest_choice] + len(SUBJECTS) * (np.arange(count) - latest_choice)) % paths


def _outcomes(
    learner: np.ndarray, course: np.ndarray, learners: int, courses: int, random: np.random.Generator
) -> tuple[pd.Series, np.ndarray]:
    """Each enrolment's rating and whether it was completed. Those who go on to the next stage did complete."""
    count = len(learner)
    went_on = (np.diff(learner, append=-1) == 0) & (np.diff(course, append=-1) == 1)
    generosity, quality = random.normal(0, 0.55, learners), random.normal(0, 0.5, courses)
    liking = 3.6 + generosity[learner] + quality[course] + 0.4 * went_on + random.normal(0, 0.55, count)
    completed = went_on | (random.random(count) < liking / 6)
    rated = random.random(count) < np.where(completed, 0.7, 0.35)
    return pd.Series(np.clip(liking.round(), 1, 5).astype(int), dtype="Int64").where(rated), completed


def _times(learner: np.ndarray, learners: int, random: np.random.Generator) -> np.ndarray:
    """Seconds from the start, rising within each learner: about three weeks apart, or closer if that would not fit."""
    gaps = 0.05 + random.exponential(size=len(learner))
    total = np.bincount(learner, gaps, minlength=learners)
    duration = np.minimum(21 * DAY * total, 0.95 * SPAN)
    joined = (SPAN - duration) * random.random(learners) ** 0.7  # the platform grows
    progress = (gaps.cumsum() - (total.cumsum() - total)[learner]) / total[learner]
    return (joined[learner] + duration[learner] * progress).astype(np.int64)


def _places(sorted_groups: np.ndarray) -> np.ndarray:
    """Each element's place within its group, from 0."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def _zipf(choices: int, exponent: float, size: int | tuple[int, int], random: np.random.Generator) -> np.ndarray:
    weights = np.arange(1, choices + 1) ** -exponent
    return random.choice(choices, size, p=weights / weights.sum())
