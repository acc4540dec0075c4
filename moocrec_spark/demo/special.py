"""Four extra courses that real platforms have, and that mislead a recommender which takes the log at face value.

They follow the learning paths in the catalogue: a compliance course that is `assigned`, one that a whole company is
enrolled in without that flag, the second run of a course, and a copy of a course under another id.
"""

import numpy as np
import pandas as pd

from moocrec_spark.demo.activity import HOUR
from moocrec_spark.demo.catalogue import STAGES
from moocrec_spark.demo.people import People
from moocrec_spark.demo.schedule import DAYS, dates
from moocrec_spark.io.tables import DAY

SPECIAL_COURSES = 4
SMALLEST_CATALOGUE = 40
"""A smaller catalogue has no special courses."""
RERUN, COPIED = 1 * STAGES, 5 * STAGES
"""The numbers of "SQL Basics" and "Excel Basics", which no other course requires."""
RERUN_DAY = DAYS - 58
"""The first run closes, and the second opens, on this day."""


def with_special_courses(courses: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    """The courses table with four more rows, which take these `ids`."""
    table = courses.iloc[[*range(len(courses)), 0, 0, RERUN, COPIED]].reset_index(drop=True)
    assigned, bulk, second_run, _ = added = table.index[len(courses) :]
    table.loc[added, "course_id"] = ids
    for row, title in ((assigned, "Data Protection"), (bulk, "Fire Safety")):
        texts = {"title": f"{title} at Work", "description": f"The rules of {title.lower()}.", "subject": "Compliance"}
        table.loc[row, list(texts)] = list(texts.values())
    table.loc[second_run, "title"] += " (second run)"
    table.loc[second_run, "rerun_of"] = table.loc[RERUN, "course_id"]
    table.loc[RERUN, "closes"] = table.loc[second_run, "opens"] = dates(np.array([RERUN_DAY]))[0]
    return table


def with_special_enrolments(log: pd.DataFrame, people: People, first: int, random: np.random.Generator) -> pd.DataFrame:
    """The log with enrolments in the special courses, which are numbered from `first`.

    The log's `learner` and `course` are numbers, and its `seconds` count from the start of the first day.
    """
    assigned, bulk, second_run, copy = range(first, first + SPECIAL_COURSES)
    course = np.where((log["course"] == RERUN) & (log["seconds"] >= RERUN_DAY * DAY), second_run, log["course"])
    course = np.where((course == COPIED) & (random.random(len(log)) < 0.4), copy, course)

    def enrol_staff(company: int, course: int, day: int) -> pd.DataFrame:
        staff = np.flatnonzero(people.company == company)
        completed = random.random(len(staff)) < 0.85
        rows = {"learner": staff, "course": course, "seconds": day * DAY + 5 * HOUR, "completed": completed}
        return pd.DataFrame(rows | {"rating": np.nan, "dropped": False, "assigned": course == assigned})

    # Each of these companies has 5% to 9% of the learners: far more than any campaign brings to a course in a day.
    batches = [
        enrol_staff(3, assigned, DAYS - 110),
        enrol_staff(6, assigned, DAYS - 9),
        enrol_staff(4, bulk, DAYS - 17),
    ]
    return pd.concat([log.assign(course=course), *batches], ignore_index=True)
