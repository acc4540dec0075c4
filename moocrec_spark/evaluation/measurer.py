"""Makes every contender's lists for the held-out data, and measures them. Only sums come back to the driver."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import ratio
from moocrec_spark.core.metrics import Moments, ranking_measures
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.parcels import Addressed, Groups
from moocrec_spark.dataset.rehearsal import Case, Truth
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.contract import Context, bound_cases
from moocrec_spark.models.profiles.clusters import Clusters
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.scores import Scorer
from moocrec_spark.recommend.chooser import Chooser

ALL, NEW, RETURNING = "all", "new learners", "returning learners"
HISTORY_LENGTHS = {
    NEW: (0, 0),
    "1 course": (1, 1),
    "2-4 courses": (2, 4),
    "5-19 courses": (5, 19),
    "20+ courses": (20, np.inf),
}
"""Segments of learners, by the fewest and the most courses in their history."""
PAIRED = "paired"
"""A pseudo-scorer that holds every scorer's main measures side by side, for paired intervals."""
LISTS = "model string, learner_id string, rank int, course_id string, night date"


@dataclass
class Totals:
    """Running totals by key. A value is anything that supports `+`: a number, an array or `Moments`."""

    values: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def add(self, key: tuple[Any, ...], value: Any) -> None:
        self.values[key] = self.values[key] + value if key in self.values else value

    @staticmethod
    def total(parts: Iterable[Totals]) -> Totals:
        """Add up the partitions' sums."""
        total = Totals()
        for part in parts:
            for key, value in part.values.items():
                total.add(key, value)
        return total


class Tried(NamedTuple):
    """Some lists and their measures. Every array has a row for each list."""

    about: dict[str, np.ndarray]
    """The learner's `learner_id`, `key`, history `length` and `cluster`, and `when` the list was made."""
    picks: dict[str, np.ndarray]
    measures: dict[str, dict[str, np.ndarray]]
    """By contender, and then by measure."""


def rating_measures(truth: Truth, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """Each learner's counts and summed errors, (learners,), given ratings `predicted` for `truth.courses`."""
    errors = np.where(truth.courses >= 0, predicted - truth.ratings, np.nan)
    return {
        "rated": (~np.isnan(truth.ratings)).sum(axis=1),
        "predicted": (~np.isnan(errors)).sum(axis=1),
        "absolute_error": np.nansum(np.abs(errors), axis=1),
        "squared_error": np.nansum(errors**2, axis=1),
    }


@dataclass(frozen=True)
class Measurer:
    """Two kernels: `try_cases` makes and measures the lists, and `add_up` sums the measures, a learner's all together.

    The keys of the `Totals` are ("seconds", contender) for the time spent, ("exposure", contender, k) for the number of
    lists that each course is in, ("moments", contender, segment) for the measures, and ("night", time) for the number
    of a night's lists followed by each contender's summed NDCG.
    """

    contenders: Mapping[str, tuple[Config, Mapping[str, Any]]]
    """Each one's settings, and what its parts learned."""
    eligibility: Eligibility
    clusters: Clusters
    surprise: np.ndarray
    """(courses,): -log2 of the share of learners who took each course."""
    course_vectors: np.ndarray
    """(courses, width): unit vectors, for diversity."""
    config: Config
    tasks: int

    @property
    def lengths(self) -> list[int]:
        """The list lengths k at which to measure."""
        return sorted({self.config.top, *self.config.evaluate.lengths})

    def try_cases(self, cases: Iterator[Case]) -> Addressed:
        """Yields `Tried`, addressed by learner, and last a `Totals` of the seconds and exposure."""
        sums = Totals()

        def bind(context: Context) -> tuple[Chooser, dict[str, Scorer]]:
            scorers = {}
            for name, (config, learned) in self.contenders.items():
                start = time.perf_counter()
                scorers[name] = RECOMMENDERS[config.model].bind(
                    Context(context.log, config, learned, kept=context.kept)
                )
                sums.add(("seconds", name), time.perf_counter() - start)
            return Chooser.build(context.log, self.config, self.eligibility), scorers

        for case, (chooser, scorers) in bound_cases(cases, self.config, [{}], bind):
            tried, address = self._try(case, chooser, scorers, sums), case.learners.key % self.tasks
            for number in np.unique(address).tolist():
                yield number, _map_arrays(lambda array, rows=address == number: array[rows], tried)
        yield 0, sums

    def add_up(self, groups: Groups) -> Addressed:
        for address, parcels in groups:
            arrived = list(parcels)
            sums = Totals.total(each for each in arrived if isinstance(each, Totals))
            if parts := [each for each in arrived if isinstance(each, Tried)]:
                self._add(_map_arrays(lambda *arrays: np.concatenate(arrays), *parts), sums)
            yield address, sums

    def rows(self, parcel: Tried | Totals) -> Iterator[pa.RecordBatch]:
        """A parcel's lists, as `LISTS`."""
        for name, picks in parcel.picks.items() if isinstance(parcel, Tried) else ():
            (row, rank), about = np.nonzero(picks >= 0), parcel.about  # type: ignore[union-attr]
            columns = {
                "model": pa.repeat(name, len(row)),
                "learner_id": pa.array(about["learner_id"][row], pa.string()),
            }
            columns |= {"rank": (rank + 1).astype(np.int32), "course_id": self.eligibility.ids.take(picks[row, rank])}
            yield pa.record_batch(
                columns | {"night": pa.array((about["when"][row] // DAY).astype(np.int32), pa.date32())}
            )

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

    def _try(self, case: Case, chooser: Chooser, scorers: dict[str, Scorer], sums: Totals) -> Tried:
        learners, truth, memory = case.learners, case.truth, Memory(case.log.summary, self.config.profiles.forgetting)
        about = {"learner_id": learners.column("learner_id").to_numpy(zero_copy_only=False), "key": learners.key}
        about |= {
            "length": learners.lengths,
            "cluster": self.clusters.assign(shares(learners, memory)),
            "when": case.when,
        }
        tried = Tried(about, {}, {})
        for name, scorer in scorers.items():
            start = time.perf_counter()
            chosen = chooser.choose(scorer, learners, max(self.lengths))
            picks, scores = chosen.picks, chosen.rounds[0][1]
            sums.add(("seconds", name), time.perf_counter() - start)
            measures, hits = rating_measures(truth, scores.ratings(truth.courses.clip(min=0))), truth.hits(picks)
            for k in self.lengths:
                found = ranking_measures(hits, truth.wanted, k) | self.list_measures(picks[:, :k])
                measures |= {f"{metric}@{k}": values for metric, values in found.items()}
                listed = picks[:, :k][picks[:, :k] >= 0]
                sums.add(("exposure", name, k), np.bincount(listed, minlength=learners.catalogue_size))
            tried.picks[name], tried.measures[name] = picks[:, : self.config.top], measures
        return tried

    def _add(self, tried: Tried, sums: Totals) -> None:
        about, top = tried.about, self.config.top
        paired = {
            f"{name} {metric}": measures[f"{metric}@{top}"]
            for name, measures in tried.measures.items()
            for metric in ("ndcg", "precision", "recall")
        }
        lengths = about["length"]
        segments = {ALL: lengths >= 0, RETURNING: lengths > 0}
        segments |= {name: (low <= lengths) & (lengths <= high) for name, (low, high) in HISTORY_LENGTHS.items()}
        segments |= {f"cluster {number}": about["cluster"] == number for number in range(len(self.clusters))}
        for segment, rows in segments.items():
            for name, measures in (tried.measures | {PAIRED: paired}).items() if rows.any() else ():
                sums.add(("moments", name, segment), Moments.of(measures, rows, about["key"]))
        ndcg = np.array([np.ones(len(lengths)), *(paired[f"{name} ndcg"] for name in self.contenders)])
        for when in np.unique(about["when"]).tolist():
            sums.add(("night", when), ndcg[:, about["when"] == when].sum(axis=1))


def _map_arrays(function: Any, *nests: Any) -> Any:
    """Apply a function to the matching arrays of some `Tried` of the same shape."""
    if isinstance(nests[0], Tried):
        return Tried(*(_map_arrays(function, *parts) for parts in zip(*nests, strict=True)))
    if isinstance(nests[0], dict):
        return {key: _map_arrays(function, *(nest[key] for nest in nests)) for key in nests[0]}
    return function(*nests)
