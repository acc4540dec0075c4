"""Which courses a learner may be offered. The rules apply before a list is cut, so that it stays full."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from moocrec_spark.config.policy import Rules
from moocrec_spark.core.arrays import Sparse, indicator, lookup
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log


@dataclass(frozen=True)
class Eligibility:
    """The platform's rules, as arrays over the catalogue."""

    settings: Rules
    ids: pa.Array
    order: np.ndarray
    """The courses by popularity, which breaks ties and fills up lists."""
    active: np.ndarray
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

    @staticmethod
    def build(log: Log, settings: Rules) -> "Eligibility":
        catalogue = log.catalogue
        prerequisites = [sorted(set(course.prerequisites) - {course.id}) for course in catalogue.courses]
        listed = {course for courses in log.visibility.values() for course in courses}
        unlisted = [course.id for course in catalogue.courses if course.id not in listed]
        taught = [[name.lower() for name in course.traits.get("language", [])] for course in catalogue.courses]
        languages = sorted({name for names in taught for name in names})
        return Eligibility(
            settings=settings,
            ids=catalogue.ids,
            order=popularity_order(log.counts.learners),
            active=catalogue.active,
            unlocks=Sparse(indicator(prerequisites, catalogue.ids).T),
            needed=np.array([len(courses) for courses in prerequisites]),
            companies=pa.array(list(log.visibility), pa.string()),
            visible=indicator([*log.visibility.values(), unlisted], catalogue.ids).astype(bool),
            languages=languages,
            taught_in=indicator(taught, languages),
            subjects=catalogue.trait("subject")[1],
        )

    def allowed(self, learners: Histories) -> np.ndarray:
        """(learners, courses): true where every rule lets the learner be offered the course."""
        allowed = np.tile(self.active & (self.needed == 0), (len(learners), 1))
        if self.unlocks.nnz:
            met = (learners.matrix(learners.completed) @ self.unlocks).tocoo()
            allowed[met.row, met.col] = self.active[met.col] & (met.data >= self.needed[met.col])
        allowed[learners.row, learners.course] = False
        if len((excluded := learners.column("excluded")).flatten()):
            allowed[indicator(excluded, self.ids).nonzero()] = False
        if len(self.companies):
            allowed &= self.visible[lookup(learners.column("company"), self.companies)].toarray()
        if self.settings.match_language:
            spoken = [[name.lower() for name in names or []] for names in learners.column("language").to_pylist()]
            understood = (indicator(spoken, self.languages) @ self.taught_in.T).toarray() > 0
            allowed &= understood | np.array([[not names] for names in spoken]) | (np.diff(self.taught_in.indptr) == 0)
        return allowed
