"""Which courses a learner may be offered. The rules apply before a list is cut, so that it stays full."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moocrec_spark.config.policy import Rules
from moocrec_spark.core.arrays import Sparse, indicator, lookup
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log

APPEAL_PRIOR = 5
"""A course's mean rating is shrunk as if it had this many more ratings at the overall mean."""


@dataclass(frozen=True)
class Eligibility:
    """The platform's rules, as arrays over the catalogue, at one time."""

    settings: Rules
    ids: pa.Array
    unlocks: Sparse
    """(courses, courses): 1 where the first is a prerequisite of the second."""
    needed: np.ndarray
    """Each course's number of prerequisites. One that is in neither table can never be met."""
    companies: pa.Array
    visible: Sparse
    """(companies + 1, courses). The last row, for everyone else, has the courses that no company's list names."""
    languages: list[str]
    taught_in: Sparse
    """(courses, languages)."""
    subjects: Sparse
    """(courses, subjects)."""
    titles: Sparse
    """(courses, repeated titles): the courses in a column are one course under several ids."""
    active: np.ndarray
    appeal: np.ndarray
    """(courses,): what a score is multiplied by. It is under 1 only for a course that its takers rate low."""
    order: np.ndarray
    """The courses by popularity times appeal, which breaks ties and fills up lists."""
    present: float

    @staticmethod
    def build(log: Log, settings: Rules) -> Eligibility:
        catalogue = log.catalogue
        prerequisites = [sorted(set(course.prerequisites) - {course.id}) for course in catalogue.courses]
        listed = {course for courses in log.visibility.values() for course in courses}
        unlisted = [course.id for course in catalogue.courses if course.id not in listed]
        taught = [[name.lower() for name in course.traits.get("language", [])] for course in catalogue.courses]
        languages = sorted({name for names in taught for name in names})
        return Eligibility(
            settings=settings,
            ids=catalogue.ids,
            unlocks=Sparse(indicator(prerequisites, catalogue.ids).T),
            needed=np.array([len(courses) for courses in prerequisites]),
            companies=pa.array(list(log.visibility), pa.string()),
            visible=indicator([*log.visibility.values(), unlisted], catalogue.ids).astype(bool),
            languages=languages,
            taught_in=indicator(taught, languages),
            subjects=catalogue.trait("subject")[1],
            titles=catalogue.repeated_titles if settings.distinct_titles else Sparse((len(catalogue), 0)),
            **_at_present(log, settings),
        )

    def on(self, log: Log) -> Eligibility:
        """The same rules for the log as it stood at another time."""
        return replace(self, **_at_present(log, self.settings))

    def allowed(self, learners: Histories) -> np.ndarray:
        """(learners, courses): true where every rule lets the learner be offered the course."""
        allowed, (barred, assigned, met_by_assignment) = (
            np.tile(self.active & (self.needed == 0), (len(learners), 1)),
            self._barred(learners),
        )
        if self.unlocks.nnz:
            finished = learners.matrix(learners.completed & ~learners.dropped) + met_by_assignment
            met = (finished @ self.unlocks).tocoo()
            allowed[met.row, met.col] = self.active[met.col] & (met.data >= self.needed[met.col])
        allowed[learners.row, learners.course] = allowed[barred.nonzero()] = False
        if self.titles.nnz:
            allowed[((learners.matrix() + assigned) @ self.titles @ self.titles.T).nonzero()] = False
        if len((excluded := learners.column("excluded")).flatten()):
            allowed[indicator(excluded, self.ids).nonzero()] = False
        if len(self.companies):
            allowed &= self.visible[lookup(learners.column("company"), self.companies)].toarray()
        if self.settings.match_language:
            spoken = [[name.lower() for name in names or []] for names in learners.column("language").to_pylist()]
            understood = (indicator(spoken, self.languages) @ self.taught_in.T).toarray() > 0
            allowed &= understood | np.array([[not names] for names in spoken]) | (np.diff(self.taught_in.indptr) == 0)
        return allowed

    def beside(self, courses: np.ndarray) -> np.ndarray:
        """(these courses, courses): true where the second can be joined, and seen by everyone who can see the first."""
        allowed, audience = np.tile(self.active, (len(courses), 1)), Sparse(self.visible.T.astype(np.float32))
        if len(self.companies):
            allowed &= (audience[courses] @ audience.T).toarray() >= audience[courses].sum(axis=1)[:, None]
        allowed[np.arange(len(courses)), courses] = allowed[(self.titles[courses] @ self.titles.T).nonzero()] = False
        return allowed

    def after(self, courses: np.ndarray) -> np.ndarray:
        """Like `beside`, for someone who has taken the first course, and so also whatever that requires."""
        taken = before = Sparse(
            (np.ones(len(courses)), (np.arange(len(courses)), courses)), (len(courses), len(self.ids))
        )
        while (before := Sparse((before @ self.unlocks.T > 0) > (taken > 0)).astype(float)).nnz:
            taken = taken + before
        allowed = self.beside(courses) & ((taken @ self.unlocks).toarray() >= self.needed) & (taken.toarray() == 0)
        if self.settings.match_language:
            unknown = np.diff(self.taught_in.indptr) == 0
            allowed &= ((self.taught_in[courses] @ self.taught_in.T).toarray() > 0) | unknown | unknown[courses, None]
        return allowed

    def _barred(self, learners: Histories) -> list[Sparse]:
        """Each (learners, courses): those barred at present, those of them that were assigned, and those completed."""
        column = learners.column("barred")
        cells, row = column.flatten(), pc.list_parent_indices(column).to_numpy()
        course = lookup(cells.field("course_id"), self.ids) if len(cells) else row
        start, end, met_at = (cells.field(name).to_numpy(zero_copy_only=False) for name in ("start", "end", "met_at"))
        current = (course >= 0) & (start < self.present) & (self.present < end)
        masks, shape = (
            (current, current & (end == math.inf), current & (met_at < self.present)),
            (len(learners), len(self.ids)),
        )
        return [Sparse((np.ones(kept.sum(), np.float32), (row[kept], course[kept])), shape=shape) for kept in masks]


def _at_present(log: Log, settings: Rules) -> dict:
    counts, scale, appeal = log.counts, log.summary.ratings, np.ones(len(log.catalogue), np.float32)
    if settings.heed_ratings and scale and scale.low < scale.high:
        means = (counts.rating_sum + APPEAL_PRIOR * scale.mean) / (counts.ratings + APPEAL_PRIOR)
        # From the middle of the scale down, or from well under the mean where that is lower, it falls steeply to zero.
        neutral = min((scale.high - scale.low) / 2, 0.75 * (scale.mean - scale.low))
        appeal = (((means - scale.low) / neutral).clip(0.05, 1) ** 4).astype(np.float32)
    present = (
        np.nextafter(log.summary.present, math.inf) if log.summary.now == log.summary.newest else log.summary.present
    )
    return {
        "active": log.available,
        "appeal": appeal,
        "order": popularity_order(counts.learners * appeal),
        "present": present,
    }
