"""What the network knows of a learner besides their history: job, company, one-hot and continuous fields."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from moocrec_spark.config.inputs import Input
from moocrec_spark.core.arrays import Sparse, indicator, ratio, unit_rows
from moocrec_spark.dataset.histories import Histories

MAX_EMBEDDED = 20_000
"""At most this many jobs, and as many companies, get an embedding."""
MAX_ONE_HOT = 50
"""At most this many values of each category get a one-hot input."""


def common_values(cells: pa.Array, least: int, limit: int) -> list[str]:
    """Up to `limit` values that occur at least `least` times in a string or list column, commonest first."""
    counts = pc.value_counts((cells.flatten() if pa.types.is_list(cells.type) else cells).drop_null()).to_pylist()
    ranked = sorted((-entry["counts"], entry["values"]) for entry in counts if entry["counts"] >= least)
    return [value for _, value in ranked[:limit]]


@dataclass(frozen=True)
class Fields:
    """The vocabularies and scales that encode the learners table's columns."""

    jobs: list[str]
    companies: list[str]
    categories: list[list[str]]
    """The known values of each column in `input.learner_categories`."""
    number_means: np.ndarray
    """(numbers,): one for each column in `input.learner_numbers`."""
    number_deviations: np.ndarray

    @staticmethod
    def fit(sample: Histories, settings: Input, least: int) -> Fields:
        """Learn the vocabularies and scales from a sample of learners.

        Values that fewer than `least` learners have count as missing: they teach nothing, and a model that stored them
        could identify someone.
        """
        numbers = np.ma.masked_invalid(_numbers(sample, len(settings.learner_numbers)))
        return Fields(
            jobs=common_values(sample.column("job"), least, MAX_EMBEDDED),
            companies=common_values(sample.column("company"), least, MAX_EMBEDDED),
            categories=[
                common_values(_element(sample.column("categories"), i), least, MAX_ONE_HOT)
                for i in range(len(settings.learner_categories))
            ],
            number_means=np.array(numbers.mean(axis=0).filled(0)),
            number_deviations=np.array(numbers.std(axis=0).filled(0)),
        )

    @property
    def embedded_size(self) -> int:
        """The number of rows in the embedding table: jobs and companies, and a "missing" row for each."""
        return len(self.jobs) + len(self.companies) + 2

    @property
    def plain_size(self) -> int:
        """The number of inputs that go into the network as they are, without an embedding."""
        return sum(len(values) + 1 for values in self.categories) + len(self.number_means)

    def embedded(self, learners: Histories) -> Sparse:
        """(learners, embedded_size): weights on the embedding rows. The jobs' sum to 1, and so do the companies'."""
        groups = (("job", self.jobs), ("company", self.companies))
        return sparse.hstack([_or_missing(learners.column(name), values) for name, values in groups], format="csr")

    def plain(self, learners: Histories) -> np.ndarray:
        """(learners, plain_size): one-hot categories, then z-scores clipped to 5 either way, with 0 for a blank."""
        one_hot = [
            _or_missing(_element(learners.column("categories"), i), values).toarray()
            for i, values in enumerate(self.categories)
        ]
        numbers = ratio(_numbers(learners, len(self.number_means)) - self.number_means, self.number_deviations)
        return np.hstack([*one_hot, np.nan_to_num(numbers).clip(-5, 5)]).astype(np.float32)


def _or_missing(cells: pa.Array, values: list[str]) -> Sparse:
    """(cells, 1 + values): rows that sum to 1, with column 0 for a cell that has no known value."""
    known = indicator(cells, values)
    missing = Sparse((np.diff(known.indptr) == 0)[:, None].astype(np.float32))
    return sparse.hstack([missing, unit_rows(known, 1)], format="csr")


def _element(cells: pa.Array, place: int) -> pa.Array:
    """Item `place` of each list, or null for the empty list of a learner who is not in the learners table."""
    return pc.list_element(pc.if_else(pc.greater(cells.value_lengths(), place), cells, None), place)


def _numbers(learners: Histories, count: int) -> np.ndarray:
    columns = [_element(learners.column("numbers"), i).to_numpy(zero_copy_only=False) for i in range(count)]
    return np.array(columns, float).reshape(count, len(learners)).T
