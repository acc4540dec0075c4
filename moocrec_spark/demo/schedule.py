"""The generated platform's calendar: when courses launch, and which ones are promoted on each day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.catalogue import LAST_ENTRY_STAGE, STAGES, SUBJECTS
from moocrec_spark.demo.people import JOB_SUBJECTS, JOBS

START = pd.Timestamp("2024-09-01", tz="UTC")
DAYS = 242
"""The log covers days 0 to `DAYS - 1`, which is Wednesday 30 April 2025."""
LAUNCH_HALF_LIFE = 6
"""The days in which the burst after a launch halves."""
DAYS_BETWEEN_CAMPAIGNS = 7
MOST_PROMOTED = 0.7
"""Launches and campaigns together decide at most this share of a day's choices."""


@dataclass(frozen=True)
class Schedule:
    opens: np.ndarray
    """(courses,): the first day on which each course can be taken."""
    promoted: np.ndarray
    """(promotions,): the course of each launch and campaign."""
    pull: np.ndarray
    """(jobs, days, promotions): the probability that a learner who is choosing a course follows each promotion."""

    def is_open(self, course: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Whether each course can be taken on the matching day. A number beyond the catalogue never can."""
        known = course.clip(max=len(self.opens) - 1)
        return (course == known) & (self.opens[known] <= day)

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
    path in the last two weeks, with little publicity, and one more opens only after the log ends.
    """
    paths = -(-courses // STAGES)
    new_paths = random.permutation(np.arange(len(SUBJECTS), paths))[: paths // 3]
    path_opens = np.zeros(paths, int)
    path_opens[new_paths] = _spread(len(new_paths), 20, DAYS - 20, random)
    opens = path_opens.repeat(STAGES)[:courses]

    # No course requires a second stage, so adding one late holds nobody up.
    second_stages = random.permutation(np.flatnonzero((np.arange(courses) % STAGES == 1) & (opens == 0)))
    recent, upcoming = np.split(second_stages[: courses // 40 + (courses >= 40)], [courses // 40])
    opens[recent], opens[upcoming] = _spread(len(recent), DAYS - 12, DAYS - 2, random), DAYS + 14

    launched = np.concatenate([new_paths * STAGES, recent])
    # A large catalogue launches more often, and its launches share the same amount of attention.
    peaks = np.repeat([0.3, 0.02], [len(new_paths), len(recent)]) * min(1, 120 / courses)
    peaks *= random.lognormal(0, 0.3, len(launched))
    advertised, campaign_pull = _campaigns(opens, random)
    pull = np.concatenate([_launch_pull(launched, opens[launched], peaks), campaign_pull], axis=2)
    pull /= np.maximum(1, pull.sum(axis=2, keepdims=True) / MOST_PROMOTED)
    return Schedule(opens, np.concatenate([launched, advertised]), pull)


def _launch_pull(courses: np.ndarray, first_days: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """(jobs, days, launches): a burst that fades, and is three times as strong in the jobs that the subject suits."""
    age = np.arange(DAYS)[:, None] - first_days
    burst = peaks * (age >= 0) * 0.5 ** (age / LAUNCH_HALF_LIFE)
    suits = (JOB_SUBJECTS[:, :, None] == courses // STAGES % len(SUBJECTS)).any(axis=1)
    return np.where(suits, 2, 2 / 3)[:, None, :] * burst


def _campaigns(opens: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each campaign's course, and their pull, (jobs, days, campaigns). Half are for everyone, and half for one job."""
    count = DAYS // DAYS_BETWEEN_CAMPAIGNS
    joinable = np.flatnonzero((np.arange(len(opens)) % STAGES <= LAST_ENTRY_STAGE) & (opens == 0))
    age = np.arange(DAYS)[:, None] - _spread(count, 0, DAYS, random)
    running = (age >= 0) & (age < random.integers(4, 11, count))
    targeted = np.arange(len(JOBS))[:, None] == random.integers(len(JOBS), size=count)
    strength = np.where(np.arange(count) % 2 == 0, 0.25, 0.6 * targeted)
    return random.choice(joinable, count), strength[:, None, :] * running


def _spread(count: int, first: int, end: int, random: np.random.Generator) -> np.ndarray:
    """`count` days from `first` to before `end`, one at random in each of that many equal stretches."""
    return (first + (end - first) * (np.arange(count) + random.random(count)) / max(count, 1)).astype(int)
