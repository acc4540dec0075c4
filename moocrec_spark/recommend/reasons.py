"""Words the cause that a model gives for a course, after checking that the log bears the wording out."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from moocrec_spark.config.policy import Reasons, Wording
from moocrec_spark.core.arrays import Sparse, indicator
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.links import SOON, follow_counts
from moocrec_spark.models.scores import Cause, Causes
from moocrec_spark.models.sodnn.fields import MAX_EMBEDDED, common_values

KINDS = list(Wording.model_fields)
FIRST_COURSES = 3


@dataclass(frozen=True)
class Explainer:
    settings: Reasons
    names: list[str]
    learners: np.ndarray
    often_after: Sparse
    often_together: Sparse
    jobs: list[str]
    popular_in_job: Sparse
    """Courses by jobs."""
    popular_at_first: np.ndarray
    popular: np.ndarray
    subject_names: list[str]
    subjects: Sparse

    @staticmethod
    def build(log: Log, settings: Reasons) -> "Explainer":
        sample, least = log.sample, settings.min_learners
        jobs = common_values(sample.column("job"), least, MAX_EMBEDDED)
        following = follow_counts(sample, [1] * SOON)
        by_job = Sparse(indicator(sample.column("job"), jobs).T @ sample.matrix())
        return Explainer(
            settings,
            log.catalogue.names,
            log.counts.learners,
            _notable(following, log.counts.learners, least),
            _notable(Sparse(following + following.T), log.counts.learners, least),
            jobs,
            Sparse(_notable(by_job, log.counts.learners, least).T),
            _large(np.bincount(sample.first(FIRST_COURSES).course, minlength=len(log.catalogue)), least),
            _large(log.counts.learners, least),
            *log.catalogue.trait("subject"),
        )

    def explain(
        self, learners: Histories, row: np.ndarray, course: np.ndarray, causes: Causes
    ) -> tuple[np.ndarray, pa.Array, np.ndarray]:
        """For each learner's row and course: the reason's kind, its text, and the course that it cites or -1."""
        cause, cited = causes
        enough = self.learners >= self.settings.min_learners
        by_course = np.isin(cause, (Cause.HISTORY, Cause.PEERS, Cause.FEW_PEERS))
        by_content = (cause == Cause.SIMILAR) | ((cause == Cause.HISTORY) & ~enough[course])
        after = _lookup(self.often_after, by_course, cited, course)
        subject = _shared(by_content, self.subjects, cited, self.subjects, course)
        job = _shared(
            cause == Cause.JOB, indicator(learners.column("job"), self.jobs), row, self.popular_in_job, course
        )
        conditions = {
            "after": after,
            "peers": (cause == Cause.PEERS) | _lookup(self.often_together, cause == Cause.FEW_PEERS, cited, course),
            "new": (subject >= 0) & (self.learners[course] == 0),
            "similar": (cause == Cause.SIMILAR) | (subject >= 0),
            "history": (cause == Cause.HISTORY) & enough[course] & enough[cited],
            "job": job >= 0,
            "newcomers": (cause == Cause.NEWCOMERS) & self.popular_at_first[course],
            "popular": ((cause == Cause.POPULAR) & self.popular[course]) | ((cause == Cause.FILL) & enough[course]),
        }
        kind = np.select(list(conditions.values()), [KINDS.index(name) for name in conditions], KINDS.index("other"))
        cites = np.isin(kind, [KINDS.index(name) for name in ("after", "peers", "new", "similar", "history")])
        detail = np.select([kind == KINDS.index("new"), kind == KINDS.index("job"), cites], [subject, job, cited], 0)
        distinct, which = np.unique(detail.astype(np.int64) * len(KINDS) + kind, return_inverse=True)
        texts = [self._text(*divmod(int(code), len(KINDS))) for code in distinct]
        return kind, pa.array(texts, pa.string()).take(which), np.where(cites, cited, -1)

    def _text(self, detail: int, kind: int) -> str:
        name = {"new": self.subject_names, "job": self.jobs}.get(KINDS[kind], self.names)[detail]
        return getattr(self.settings.wording, KINDS[kind]).format(course=name, subject=name, job=name)


def _large(counts: np.ndarray, least: int) -> np.ndarray:
    """Enough learners, and at least as many as the median course that has any."""
    return counts >= max(least, np.median(counts[counts > 0]))


def _notable(counts: Sparse, learners: np.ndarray, least: int) -> Sparse:
    """The cells that rest on enough learners, and where the course's share is larger than in the whole log."""
    cells = counts.tocoo()
    expected = counts.sum(axis=1)[cells.row] * learners[cells.col] / learners.sum()
    kept = (cells.data >= least) & (cells.data > expected)
    return Sparse((np.ones(kept.sum(), np.float32), (cells.row[kept], cells.col[kept])), shape=counts.shape)


def _lookup(matrix: Sparse, asked: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    found = np.zeros(len(asked), bool)
    if asked.any():
        found[asked] = matrix[rows[asked], columns[asked]]
    return found


def _shared(
    asked: np.ndarray, first: Sparse, first_rows: np.ndarray, second: Sparse, second_rows: np.ndarray
) -> np.ndarray:
    """Where asked, a column that a row of the first matrix and a row of the second both have; otherwise -1."""
    both = Sparse(first[first_rows[asked]].multiply(second[second_rows[asked]]))
    has, found = np.diff(both.indptr) > 0, np.full(len(asked), -1)
    found[np.flatnonzero(asked)[has]] = both.indices[both.indptr[:-1][has]]
    return found
