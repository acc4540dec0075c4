"""The report's view of the lists: how concentrated they are, their reasons, and examples of similar courses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.recommend.examples import Example
from moocrec_spark.report.charts import Axis, Bars, Chart, Series, plain_bars
from moocrec_spark.report.words import course_name, isolated

LEADING_COURSES = 10
CURVE_POINTS = 80
SIMILAR_SHOWN = 4


@dataclass(frozen=True)
class Concentration:
    """How much of the recommendations goes to the top few courses, beside the same for enrolments."""

    exposure: np.ndarray
    """(courses,): how many lists each course is in."""
    enrolments: np.ndarray
    """(courses,)"""

    @property
    def recommended(self) -> int:
        """How many courses are in at least one list."""
        return int(np.count_nonzero(self.exposure))

    @property
    def leading(self) -> int:
        return min(LEADING_COURSES, len(self.exposure))

    @property
    def leading_shares(self) -> tuple[float, float]:
        """The top `leading` courses' share of the recommendations, and the same for enrolments."""
        return _cumulative(self.exposure)[self.leading - 1], _cumulative(self.enrolments)[self.leading - 1]

    @property
    def chart(self) -> Chart:
        counts = np.unique(np.geomspace(1, len(self.exposure), CURVE_POINTS).round().astype(int))
        series = [
            Series("recommendations", counts, _cumulative(self.exposure)[counts - 1], 0, "line"),
            Series("enrolments", counts, _cumulative(self.enrolments)[counts - 1], 1, "dashed"),
        ]
        courses = Axis("Number of leading courses", log=True)
        return Chart("How far the lists concentrate", courses, Axis("Their share", ".0%", zero=True), series)


def reason_shares(counts: dict[str, int], wording: dict[str, str]) -> Bars:
    """A bar for each reason's share of the recommendations, given the `counts` and `wording` of each kind."""
    shares: dict[str, float] = {}
    for kind, count in sorted(counts.items(), key=lambda item: -item[1]):
        if count:
            text = wording[kind].format(course="…", subject="…", job="…").replace(" …", "\u00a0…")
            shares[text] = shares.get(text, 0) + count / sum(counts.values())
    return plain_bars(shares, ".1%")


def example_reasons(example: Example, catalogue: Catalogue, wording: dict[str, str]) -> list[str]:
    """The example's reasons. A course that one cites is named as elsewhere on the page, so an id is labelled."""
    labelled = {
        text.format(course=course.title or course.id): text.format(course=isolated(course_name(course)))
        for course in (catalogue.courses[number] for number in example.history)
        for text in wording.values()
        if "{course}" in text
    }
    return [labelled.get(reason, reason) for reason in example.reasons]


def similar_courses(rows: list[dict[str, Any]], catalogue: Catalogue) -> list[tuple[int, list[tuple[int, float]]]]:
    """Group rows of the similar courses table as (course's number, [(similar course's number, similarity), ...])."""
    numbers = catalogue.numbers
    nearest: dict[int, list[tuple[int, float]]] = {}
    for row in sorted(rows, key=lambda row: (catalogue.names[numbers[row["course_id"]]], row["rank"])):
        nearest.setdefault(numbers[row["course_id"]], []).append((numbers[row["similar_course_id"]], row["similarity"]))
    return [(course, others[:SIMILAR_SHOWN]) for course, others in nearest.items()]


def _cumulative(counts: np.ndarray) -> np.ndarray:
    """Element n is the share of the total that the n + 1 largest counts make up."""
    return np.sort(counts)[::-1].cumsum() / max(counts.sum(), 1)
