"""A case is a folder of CSV or Parquet files: interactions, and perhaps courses, learners and truth."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from moocrec_spark.demo.generate import Generated, generate
from moocrec_spark.demo.special import COPIED, RERUN, SMALLEST_CATALOGUE, SPECIAL_COURSES

PAIR = ["learner_id", "course_id"]
HELD_OUT_LEARNERS = 10_000


@dataclass(frozen=True)
class Case:
    folder: Path
    generated: bool = False

    def table(self, name: str) -> Path | None:
        paths = (self.folder / f"{name}{suffix}" for suffix in [".csv", ".parquet"])
        return next((path for path in paths if path.exists()), None)

    def has_nights(self) -> bool:
        """Whether its truth says when each course was taken."""
        path = self.table("truth")
        return path is not None and "timestamp" in read_table(path)

    def arguments(self, *tables: str) -> list[str]:
        return [f"--{name}={path}" for name in tables if (path := self.table(name))]


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False) if path.suffix == ".csv" else pd.read_parquet(path)


def generated_case(learners: int, courses: int, parent: Path) -> Case:
    """The demo's data at any size, with some learners' last course held out as the truth."""
    folder = parent / f"generated-{learners}x{courses}"
    folder.mkdir()
    data = generate(learners, courses)
    log, catalogue = _without_rules(data)
    last = log[log.duplicated("learner_id") & ~log.duplicated("learner_id", keep="last")]
    truth = last.sample(min(len(last), HELD_OUT_LEARNERS), random_state=0)
    tables = {
        "interactions": log.drop(truth.index),
        "courses": catalogue,
        "learners": data.learners,
        "truth": truth[PAIR],
    }
    for name, table in tables.items():
        # Spark can only share a file among its tasks by row group.
        table.to_parquet(folder / f"{name}.parquet", index=False, row_group_size=100_000)
    return Case(folder, generated=True)


def _without_rules(data: Generated) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log and the courses without what only moocrec understands, so that every contender has the same task.

    The peers know nothing of dates, reruns, retired courses, or assigned and dropped enrolments.
    """
    log, courses = data.interactions, data.courses
    if len(courses) >= SMALLEST_CATALOGUE:
        courses, special = courses.iloc[:-SPECIAL_COURSES], courses.iloc[-SPECIAL_COURSES:]
        assigned, bulk, second_run, copy = special["course_id"]
        ids = courses["course_id"]
        log = log[~log["course_id"].isin([assigned, bulk])]
        log = log.assign(course_id=log["course_id"].replace({second_run: ids[RERUN], copy: ids[COPIED]}))
    return log.drop(columns=["assigned", "dropped"]), courses.drop(columns=["active", "opens", "closes", "rerun_of"])
