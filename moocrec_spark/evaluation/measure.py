"""Measure every scorer's lists against the held-out courses in one pass. Only sums come back to the driver."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from moocrec_spark.core.arrays import lookup, ratio
from moocrec_spark.core.metrics import Moments, ranking_measures
from moocrec_spark.core.top import block_size
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.profiles.clusters import Clusters
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.models.scores import Scorer
from moocrec_spark.recommend.selection import select

ALL = "all"
HISTORY_LENGTHS = {
    "new learners": (0, 0),
    "1 course": (1, 1),
    "2-4 courses": (2, 4),
    "5-19 courses": (5, 19),
    "20+ courses": (20, np.inf),
}
"""Segments of learners, by the fewest and the most courses in their history."""
PAIRED = "paired"
"""A pseudo-scorer that holds every scorer's main measures side by side, for paired intervals."""


@dataclass
class Sums:
    """Running totals by key. A value is anything that supports `+`: a number, an array or `Moments`."""

    values: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def add(self, key: tuple[Any, ...], value: Any) -> None:
        self.values[key] = self.values[key] + value if key in self.values else value

    @staticmethod
    def total(parts: list["Sums"]) -> "Sums":
        """Add up the partitions' sums."""
        return reduce(Sums._merged, parts, Sums())

    def _merged(self, other: "Sums") -> "Sums":
        for key, value in other.values.items():
            self.add(key, value)
        return self


@dataclass(frozen=True)
class Truth:
    """The held-out courses of a block of learners."""

    courses: np.ndarray
    """(learners, most held out). Padding and unknown courses are -2, which no pick equals, not even the -1 for none."""
    ratings: np.ndarray
    """(learners, most held out): NaN where there is none."""
    wanted: np.ndarray
    """(learners,): how many courses are held out, unknown ones included."""

    @staticmethod
    def of(learners: Histories, ids: pa.Array) -> "Truth":
        """Read the learners' `truth` column. A course's number is its index in `ids`."""
        column = learners.column("truth")
        held, wanted = column.flatten(), column.value_lengths().to_numpy()
        cells = np.arange(wanted.max()) < wanted[:, None]
        courses, ratings = np.full(cells.shape, -2, np.int32), np.full(cells.shape, np.nan)
        courses[cells] = np.where((numbers := lookup(held.field("course_id"), ids)) < 0, -2, numbers)
        ratings[cells] = held.field("rating").to_numpy(zero_copy_only=False)
        return Truth(courses, ratings, wanted)

    def hits(self, picks: np.ndarray) -> np.ndarray:
        """Whether each of `picks` was held out. Both are (learners, k)."""
        return (picks[:, :, None] == self.courses[:, None, :]).any(axis=2)

    def rating_measures(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """Each learner's counts and summed errors, (learners,), given ratings `predicted` in the shape of `courses`."""
        errors = np.where(self.courses >= 0, predicted - self.ratings, np.nan)
        return {
            "rated": (~np.isnan(self.ratings)).sum(axis=1),
            "predicted": (~np.isnan(errors)).sum(axis=1),
            "absolute_error": np.nansum(np.abs(errors), axis=1),
            "squared_error": np.nansum(errors**2, axis=1),
        }


@dataclass(frozen=True)
class Measurer:
    """The kernel that scores a partition's learners and yields one `Sums`.

    Its keys are ("seconds", scorer) for the time spent, ("exposure", scorer, k) for the number of lists that each
    course is in, and ("moments", scorer, segment) for the measures.
    """

    scorers: dict[str, Scorer]
    eligibility: Eligibility
    clusters: Clusters
    memory: Memory
    surprise: np.ndarray
    """(courses,): -log2 of the share of learners who took each course."""
    course_vectors: np.ndarray
    """(courses, width): unit vectors, for diversity."""
    lengths: list[int]
    """The list lengths k at which to measure."""
    top: int
    """The length at which scorers are compared in pairs."""

    def __call__(self, batches: Iterator[Histories]) -> Iterator[Sums]:
        sums = Sums()
        for batch in batches:
            for learners in batch.blocks(block_size(batch.catalogue_size)):
                self._measure(learners, sums)
        yield sums

    def _measure(self, learners: Histories, sums: Sums) -> None:
        truth, allowed = Truth.of(learners, self.eligibility.ids), self.eligibility.allowed(learners)
        by_scorer = {}
        paired: dict[str, np.ndarray] = {}
        for name, scorer in self.scorers.items():
            start = time.perf_counter()
            scores = scorer.score(learners, allowed)
            picks = select(scores.values, allowed, self.eligibility, max(self.lengths))
            sums.add(("seconds", name), time.perf_counter() - start)
            measures, hits = truth.rating_measures(scores.ratings(truth.courses.clip(min=0))), truth.hits(picks)
            for k in self.lengths:
                found = ranking_measures(hits, truth.wanted, k) | self.list_measures(picks[:, :k])
                measures |= {f"{metric}@{k}": values for metric, values in found.items()}
                listed = picks[:, :k][picks[:, :k] >= 0]
                sums.add(("exposure", name, k), np.bincount(listed, minlength=learners.catalogue_size))
            by_scorer[name] = measures
            paired |= {
                f"{name} {metric}": measures[f"{metric}@{self.top}"] for metric in ("ndcg", "precision", "recall")
            }
        for segment, rows in self._segments(learners):
            for name, measures in (by_scorer | {PAIRED: paired}).items():
                sums.add(("moments", name, segment), Moments.of(measures, rows))

    def list_measures(self, picks: np.ndarray) -> dict[str, np.ndarray]:
        """Novelty and diversity, each (learners,), of the lists in `picks`, (learners, k).

        Novelty is the mean surprise, and diversity is one minus the mean cosine of the pairs in a list.
        """
        listed = picks >= 0
        size, vectors = listed.sum(axis=1), self.course_vectors[picks] * listed[:, :, None]
        pairs = size * (size - 1)
        cosines = (vectors.sum(axis=1) ** 2).sum(axis=1) - (vectors**2).sum(axis=(1, 2))
        return {
            "novelty": ratio((self.surprise[picks] * listed).sum(axis=1), size),
            "diversity": ratio(pairs - cosines, pairs),
        }

    def _segments(self, learners: Histories) -> Iterator[tuple[str, np.ndarray]]:
        """The name and the mask, (learners,), of each segment that has any of these learners."""
        lengths, cluster = learners.lengths, self.clusters.assign(shares(learners, self.memory))
        segments = {ALL: lengths >= 0}
        segments |= {name: (low <= lengths) & (lengths <= high) for name, (low, high) in HISTORY_LENGTHS.items()}
        segments |= {f"cluster {number}": cluster == number for number in range(len(self.clusters))}
        return ((name, rows) for name, rows in segments.items() if rows.any())
