"""The generated platform's calendar: when courses open and close, and which ones are promoted on each day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.catalogue import LAST_ENTRY_STAGE, STAGES, SUBJECTS
from moocrec_spark.demo.people import JOB_SUBJECTS, JOBS

START = pd.Timestamp("2024-09-01", tz="UTC")
DAYS = 242
"""The log covers days 0 to `DAYS - 1`, which is Wednesday 30 April 2025."""
NEVER = 10**6
"""The closing day of a course that stays open."""
LAUNCH_HALF_LIFE = 6
"""The days in which the burst after a launch halves."""
DAYS_BETWEEN_CAMPAIGNS = 7
MOST_PROMOTED = 0.7
"""Launches and campaigns together decide at most this share of a day's choices."""


@dataclass(frozen=True)
class Schedule:
    opens: np.ndarray
    """(courses,): the first day on which each course can be taken."""
    closes: np.ndarray
    """(courses,): the first day on which it no longer can."""
    promoted: np.ndarray
    """(promotions,): the course of each launch and campaign."""
    pull: np.ndarray
    """(jobs, days, promotions): the probability that a learner who is choosing a course follows each promotion."""

    def is_open(self, course: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Whether each course can be taken on the matching day. A number beyond the catalogue never can."""
        known = course.clip(max=len(self.opens) - 1)
        return (course == known) & (self.opens[known] <= day) & (day < self.closes[known])

    def follow(self, job: np.ndarray, day: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """For each choice made by someone in `job` on `day`, the promoted course that they take, or -1 for none."""
        # One sorted array holds every (job, day)'s cumulative probabilities, each offset by its row number.
        cumulative = self.pull.reshape(len(JOBS) * DAYS, -1).cumsum(axis=1)
        row, draw = job * DAYS + day, random.random(len(day))
        follows = draw < cumulative[row, -1]
        cell = np.searchsorted((cumulative + np.arange(len(cumulative))[:, None]).ravel(), (row + draw)[follows])
        course = np.full(len(day), -1)
        course[follows] = self.promoted[cell % len(self.promoted)]
        return course


def schedule(courses: int, random: np.random.Generator) -> Schedule:
    """Plan the launches and campaigns for a catalogue of this size.

    A third of the paths launch during the log, but never a subject's first. One course in 40 is added to an existing
    path in the last two weeks, with little publicity, and as many close in the last three months. One course opens
    only after the log ends.
    """
    paths = -(-courses // STAGES)
    new_paths = random.permutation(np.arange(len(SUBJECTS), paths))[: paths // 3]
    path_opens = np.zeros(paths, int)
    path_opens[new_paths] = _spread(len(new_paths), 20, DAYS - 20, random)
    opens = path_opens.repeat(STAGES)[:courses]

    # No course requires a second stage, so opening one late or closing it holds nobody up.
    second_stages = random.permutation(np.flatnonzero((np.arange(courses) % STAGES == 1) & (opens == 0)))
    few = round(courses / 40)
    recent, closed, upcoming, _ = np.split(second_stages, [few, 2 * few, 2 * few + min(few, 1)])
    opens[recent], opens[upcoming] = _spread(len(recent), DAYS - 12, DAYS - 2, random), DAYS + 14
    closes = np.full(courses, NEVER)
    closes[closed] = _spread(len(closed), DAYS - 90, DAYS - 2, random)

    launched = np.concatenate([new_paths * STAGES, recent])
    # A large catalogue launches more often, and its launches share the same amount of attention.
    peaks = np.repeat([0.3, 0.02], [len(new_paths), len(recent)]) * min(1, 120 / courses)
    peaks *= random.lognormal(0, 0.3, len(launched))
    advertised, campaign_pull = _campaigns((opens == 0) & (closes == NEVER), random)
    pull = np.concatenate([_launch_pull(launched, opens[launched], peaks), campaign_pull], axis=2)
    pull /= np.maximum(1, pull.sum(axis=2, keepdims=True) / MOST_PROMOTED)
    return Schedule(opens, closes, np.concatenate([launched, advertised]), pull)


def dates(days: np.ndarray) -> np.ndarray:
    """Each opening or closing day as a date, or None for a course that was always open or never closes."""
    return np.array([(START + pd.Timedelta(days=day)).date() if 0 < day < NEVER else None for day in days], object)


def _launch_pull(courses: np.ndarray, first_days: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """(jobs, days, launches): a burst that fades, and is three times as strong in the jobs that the subject suits."""
    age = np.arange(DAYS)[:, None] - first_days
    burst = peaks * (age >= 0) * 0.5 ** (age / LAUNCH_HALF_LIFE)
    suits = (JOB_SUBJECTS[:, :, None] == courses // STAGES % len(SUBJECTS)).any(axis=1)
    return np.where(suits, 2, 2 / 3)[:, None, :] * burst


def _campaigns(always_open: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each campaign's course, and their pull, (jobs, days, campaigns). Half are for everyone, and half for one job."""
    count = DAYS // DAYS_BETWEEN_CAMPAIGNS
    joinable = np.flatnonzero((np.arange(len(always_open)) % STAGES <= LAST_ENTRY_STAGE) & always_open)
    age = np.arange(DAYS)[:, None] - _spread(count, 0, DAYS, random)
    running = (age >= 0) & (age < random.integers(4, 11, count))
    targeted = np.arange(len(JOBS))[:, None] == random.integers(len(JOBS), size=count)
    strength = np.where(np.arange(count) % 2 == 0, 0.25, 0.6 * targeted)
    return random.choice(joinable, count), strength[:, None, :] * running


def _spread(count: int, first: int, end: int, random: np.random.Generator) -> np.ndarray:
    """`count` days from `first` to before `end`, one at random in each of that many equal stretches."""
    return (first + (end - first) * (np.arange(count) + random.random(count)) / max(count, 1)).astype(int)
