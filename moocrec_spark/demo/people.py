"""Generated learners: their jobs, companies and personal interests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moocrec_spark.demo.catalogue import SUBJECTS, shuffled_ids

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
"""Each job's main subject and its second one."""
JOB_SUBJECTS = np.array([[SUBJECTS.index(subject) for subject in pair] for pair in JOBS.values()])
"""(jobs, 2): the same, as indices into `SUBJECTS`."""
COMPANIES = 12


@dataclass(frozen=True)
class People:
    ids: np.ndarray
    jobs: np.ndarray
    """(learners, 2): indices into `JOBS`. Most learners have one job, which is given twice."""
    company: np.ndarray
    """(learners,): 0 is the largest company."""
    interest: np.ndarray
    """(learners,): a subject that the learner likes whatever their job."""

    def __len__(self) -> int:
        return len(self.ids)

    def table(self) -> pd.DataFrame:
        """The learners table."""
        jobs = np.array([[a if a == b else f"{a}|{b}" for b in JOBS] for a in JOBS], object)
        companies = np.array([f"company-{number + 1:02}" for number in range(COMPANIES)], object)
        return pd.DataFrame({"learner_id": self.ids, "job": jobs[*self.jobs.T], "company": companies[self.company]})


def people(count: int, random: np.random.Generator) -> People:
    """`count` learners, of whom about one in seven has two jobs."""
    jobs = zipf(len(JOBS), 0.5, (count, 2), random)
    jobs[:, 1] = np.where(random.random(count) < 0.15, jobs[:, 1], jobs[:, 0])
    company, interest = zipf(COMPANIES, 0.8, count, random), random.integers(len(SUBJECTS), size=count)
    return People(shuffled_ids("L", count, random), jobs, company, interest)


def zipf(choices: int, exponent: float, size: int | tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Draw integers below `choices`, with n's probability in proportion to (n + 1) ** -exponent."""
    weights = np.arange(1, choices + 1) ** -exponent
    return random.choice(choices, size, p=weights / weights.sum())
