"""A few lists for the report, made for imagined learners so that the page shows nobody's own history."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.enrolments import imagined
from moocrec_spark.io.literals import literal_rows
from moocrec_spark.recommend.scoring import Scoring

EXAMPLES = 6
LENGTHS = (2, 8)
"""Long enough to say something, and short enough to read."""
SEARCHED_LEARNERS = 20_000


@dataclass(frozen=True)
class Example:
    """A history beside its list. Courses are catalogue numbers."""

    history: list[int]
    shared: bool
    """Whether at least `reasons.min_learners` learners have exactly this history. Otherwise it is made up."""
    courses: list[int]
    reasons: list[str]


def examples(scoring: Scoring) -> list[Example]:
    """A newcomer, the commonest histories that enough learners share, and then one large course each."""
    log, sample = scoring.log, scoring.log.sample
    rows = np.flatnonzero((sample.lengths >= LENGTHS[0]) & (sample.lengths <= LENGTHS[1]))[:SEARCHED_LEARNERS]
    counts = Counter(tuple(sample.course[sample.starts[row] : sample.starts[row + 1]].tolist()) for row in rows)
    shared = [list(courses) for courses, n in counts.most_common(EXAMPLES) if n >= scoring.config.reasons.min_learners]
    histories = [[], *shared, *([int(course)] for course in popularity_order(log.counts.learners)[:EXAMPLES])][
        :EXAMPLES
    ]
    then = log.summary.newest
    people = [
        {
            "learner_id": str(number),
            "history": [
                {"course_id": log.catalogue.courses[course].id, "time": then, "completed": True} for course in history
            ],
        }
        for number, history in enumerate(histories)
    ]
    schema = f"learner_id: string, history: {log.histories.schema['history'].dataType.simpleString()}"
    learners = imagined(literal_rows(log.histories.sparkSession, people, schema), log.histories)
    found = scoring.lists(learners, scoring.config.model).collect()
    lists = [[row for row in found if row.learner_id == str(number)] for number in range(len(histories))]
    return [
        Example(
            history,
            history in shared,
            [log.catalogue.numbers[row.course_id] for row in rows],
            [row.reason for row in rows],
        )
        for history, rows in zip(histories, lists, strict=True)
    ]
