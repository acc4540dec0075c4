"""Gives each recommendation its reason: the model's own cause if the log bears it out, or else another that is true."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from moocrec_spark.config.policy import Reasons, Wording
from moocrec_spark.core.arrays import Parts, Sparse, indicator, parts, shared_column
from moocrec_spark.core.compiled import compiled
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.contract import Context
from moocrec_spark.models.links import LINKING_COURSES
from moocrec_spark.models.scores import Cause, Causes
from moocrec_spark.recommend.claims import Claims

KINDS = list(Wording.model_fields)
USUAL_CITATIONS, MOST_CITATIONS = 4, 6
"""Once a list has named a course so often, another of the learner's courses is named, or else any other true reason."""


@dataclass(frozen=True)
class Explainer:
    settings: Reasons
    names: list[str]
    claims: Claims
    low_rating: float
    """A course that the learner rated at or under this is never cited."""
    _texts: dict[int, str] = field(default_factory=dict)

    @staticmethod
    def build(context: Context) -> Explainer:
        """The context's log must have the counts of `claim_counts`."""
        log = context.log
        return Explainer(context.config.reasons, log.catalogue.names, Claims.build(context), log.summary.low_rating)

    def explain(
        self,
        learners: Histories,
        row: np.ndarray,
        course: np.ndarray,
        causes: Causes,
        pin: np.ndarray,
        promoted: list[str | None],
    ) -> tuple[np.ndarray, pa.Array, np.ndarray]:
        """For each recommendation, given by its learner's `row` and its `course`, in the order of the lists.

        `pin` is its column among the pins, or -1, and `promoted` has the reason of each promotion among them.
        Gives the reason's place in `KINDS`, its text, and the course that it cites or -1. All are (recommendations,).
        """
        claims, (cause, raised_by) = self.claims, causes
        job = shared_column(indicator(learners.column("job"), claims.jobs)[row], claims.popular_in_job[course])
        general = {
            "job": job >= 0,
            "trending": claims.trending[course],
            "newcomers": claims.popular_at_first[course] & (learners.lengths[row] == 0),
            "popular": claims.popular[course],
        }
        asked_for = {
            "job": Cause.JOB,
            "trending": Cause.TRENDING,
            "newcomers": Cause.NEWCOMERS,
            "popular": Cause.POPULAR,
        }
        own = {name: true & (cause == asked_for[name]) for name, true in general.items()}
        own["popular"] |= general["popular"] & (cause == Cause.FILL)
        subjects = claims.named_subjects
        launched, own_subject = pin == len(promoted), claims.first_subject[course]
        own = {"new": launched & (own_subject >= 0), "launched": launched, "promoted": pin >= 0} | own

        by_content = np.flatnonzero((raised_by >= 0) & ((cause == Cause.SIMILAR) | claims.untaken[course]))
        subject, similar = np.full(len(row), -1), np.zeros(len(row), bool)
        subject[by_content] = shared_column(subjects[raised_by[by_content]], subjects[course[by_content]])
        similar[by_content] = claims.similar(raised_by[by_content], course[by_content])
        fresh = (subject >= 0) & claims.untaken[course]

        recent = learners.latest(LINKING_COURSES)
        liked, untaken = recent.matrix(~(recent.rating <= self.low_rating)), np.flatnonzero(claims.untaken[course])
        citable, in_their_subject = parts(liked), np.full(len(row), -1)
        in_their_subject[untaken] = shared_column(subjects[course[untaken]], Sparse(liked[row[untaken]] @ subjects))
        open_to, has_other = ~np.any([*own.values()], axis=0), np.any([*general.values()], axis=0)
        cited = _cite(citable, parts(claims.related), row, course, raised_by, similar | fresh, open_to, has_other)
        as_raised = (cited >= 0) & (cited == raised_by)
        conditions = [
            *own.items(),
            ("new", as_raised & fresh),
            ("similar", as_raised & similar),
            ("after", _has(claims.often_after, cited, course)),
            ("history", as_raised & (cause == Cause.HISTORY)),
            ("peers", cited >= 0),
            ("new", in_their_subject >= 0),
            *general.items(),
        ]
        kind = np.select(
            [true for _, true in conditions], [KINDS.index(name) for name, _ in conditions], KINDS.index("other")
        )
        subject = np.where(as_raised & fresh, subject, in_their_subject)
        details = {"new": np.where(launched, own_subject, subject), "job": job, "promoted": pin}
        detail = np.select([kind == KINDS.index(name) for name in details], [*details.values()], cited.clip(min=0))
        distinct, which = np.unique(detail.astype(np.int64) * len(KINDS) + kind, return_inverse=True)
        self._texts.update({code: self._text(code, promoted) for code in set(distinct.tolist()) - self._texts.keys()})
        texts = [self._texts[code] for code in distinct.tolist()]
        return kind, pa.array(texts, pa.string()).take(which), cited

    def _text(self, code: int, promoted: list[str | None]) -> str:
        detail, kind = divmod(code, len(KINDS))
        if KINDS[kind] == "promoted":
            return promoted[detail] or self.settings.wording.promoted
        name = {"new": self.claims.subject_names, "job": self.claims.jobs}.get(KINDS[kind], self.names)[detail]
        return getattr(self.settings.wording, KINDS[kind]).format(course=name, subject=name, job=name)


@compiled()
def _cite(
    citable: Parts,
    related: Parts,
    row: np.ndarray,
    course: np.ndarray,
    raised_by: np.ndarray,
    by_content: np.ndarray,
    open_to: np.ndarray,
    has_other: np.ndarray,
) -> np.ndarray:
    """The course of the learner's to name in each reason that is `open_to` one, or -1.

    It is the one that raised the pick, if the two are `related` or alike `by_content`, and otherwise the most related.
    One that is named too often gives way to any other, and in the end to none if the pick `has_other` true reasons.
    """
    cited, uses = np.full(len(row), -1, np.int32), np.zeros(LINKING_COURSES, np.int32)
    for i in range(len(row)):
        if i == 0 or row[i] != row[i - 1]:
            uses[:] = 0
        first, best, chosen = citable[0][row[i]], 0.0, -1
        for cell in range(first, citable[0][row[i] + 1] if open_to[i] else first):
            own = citable[1][cell]
            start, end = related[0][own], related[0][own + 1]
            place = start + np.searchsorted(related[1][start:end], course[i])
            merit = float(related[2][place]) if place < end and related[1][place] == course[i] else 0.0
            if own == raised_by[i] and (merit > 0 or by_content[i]):
                merit = 1e12
            if uses[cell - first] >= USUAL_CITATIONS:
                merit *= 0.0 if has_other[i] and uses[cell - first] >= MOST_CITATIONS else 1e-15
            if merit * citable[2][cell] > best:
                best, chosen = merit, cell
        if chosen >= 0:
            cited[i] = citable[1][chosen]
            uses[chosen - first] += 1
    return cited


def _has(matrix: Sparse, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether the matrix has each cell; false for a row of -1."""
    found, asked = np.zeros(len(rows), bool), rows >= 0
    if asked.any():
        found[asked] = matrix[rows[asked], columns[asked]]
    return found
