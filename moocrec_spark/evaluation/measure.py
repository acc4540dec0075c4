"""Measures every scorer's lists against the truth in one pass. Only sums come back to the driver."""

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
PAIRED = "paired"
"""In place of a scorer's name: every scorer's main measures side by side, for paired intervals."""


@dataclass
class Sums:
    """Anything that can be added up, by key."""

    values: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def add(self, key: tuple[Any, ...], value: Any) -> None:
        self.values[key] = self.values[key] + value if key in self.values else value

    @staticmethod
    def total(parts: list["Sums"]) -> "Sums":
        return reduce(Sums._merged, parts, Sums())

    def _merged(self, other: "Sums") -> "Sums":
        for key, value in other.values.items():
            self.add(key, value)
        return self


@dataclass(frozen=True)
class Truth:
    """Learners by held-out courses, padded. A course that training never heard of is -2, and cannot be hit."""

    courses: np.ndarray
    ratings: np.ndarray
    wanted: np.ndarray

    @staticmethod
    def of(learners: Histories, ids: pa.Array) -> "Truth":
        column = learners.column("truth")
        held, wanted = column.flatten(), column.value_lengths().to_numpy()
        cells = np.arange(wanted.max()) < wanted[:, None]
        courses, ratings = np.full(cells.shape, -2, np.int32), np.full(cells.shape, np.nan)
        courses[cells] = np.where((numbers := lookup(held.field("course_id"), ids)) < 0, -2, numbers)
        ratings[cells] = held.field("rating").to_numpy(zero_copy_only=False)
        return Truth(courses, ratings, wanted)

    def hits(self, picks: np.ndarray) -> np.ndarray:
        return (picks[:, :, None] == self.courses[:, None, :]).any(axis=2)

    def rating_measures(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """Each learner's sums, given a prediction for each cell of `courses`."""
        errors = np.where(self.courses >= 0, predicted - self.ratings, np.nan)
        return {
            "rated": (~np.isnan(self.ratings)).sum(axis=1),
            "predicted": (~np.isnan(errors)).sum(axis=1),
            "absolute_error": np.nansum(np.abs(errors), axis=1),
            "squared_error": np.nansum(errors**2, axis=1),
        }


@dataclass(frozen=True)
class Measurer:
    scorers: dict[str, Scorer]
    eligibility: Eligibility
    clusters: Clusters
    memory: Memory
    surprise: np.ndarray
    """Each course's -log2 of the share of learners who took it."""
    course_vectors: np.ndarray
    lengths: list[int]
    top: int

    def __call__(self, batches: Iterator[Histories]) -> Iterator[Sums]:
        sums = Sums()
        for learners in batches:
            for block in learners.blocks(block_size(learners.catalogue_size)):
                self._measure(block, sums)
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
        """Novelty is the mean surprise, and diversity is one minus the mean cosine of the pairs in a list."""
        listed = picks >= 0
        size, vectors = listed.sum(axis=1), self.course_vectors[picks] * listed[:, :, None]
        pairs = size * (size - 1)
        cosines = (vectors.sum(axis=1) ** 2).sum(axis=1) - (vectors**2).sum(axis=(1, 2))
        return {
            "novelty": ratio((self.surprise[picks] * listed).sum(axis=1), size),
            "diversity": ratio(pairs - cosines, pairs),
        }

    def _segments(self, learners: Histories) -> Iterator[tuple[str, np.ndarray]]:
        lengths, cluster = learners.lengths, self.clusters.assign(shares(learners, self.memory))
        segments = {ALL: lengths >= 0}
        segments |= {name: (low <= lengths) & (lengths <= high) for name, (low, high) in HISTORY_LENGTHS.items()}
        segments |= {f"cluster {number}": cluster == number for number in range(len(self.clusters))}
        return ((name, rows) for name, rows in segments.items() if rows.any())
