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
MAX_ONE_HOT = 50


def common_values(cells: pa.Array, least: int, limit: int) -> list[str]:
    """The values that at least so many learners have, the commonest first."""
    counts = pc.value_counts((cells.flatten() if pa.types.is_list(cells.type) else cells).drop_null()).to_pylist()
    ranked = sorted((-entry["counts"], entry["values"]) for entry in counts if entry["counts"] >= least)
    return [value for _, value in ranked[:limit]]


@dataclass(frozen=True)
class Fields:
    jobs: list[str]
    companies: list[str]
    categories: list[list[str]]
    number_means: np.ndarray
    number_deviations: np.ndarray

    @staticmethod
    def fit(sample: Histories, settings: Input, least: int) -> "Fields":
        """Rare values count as missing: they teach nothing, and a model that stored them could name a learner."""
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
        return len(self.jobs) + len(self.companies) + 2

    @property
    def plain_size(self) -> int:
        return sum(len(values) + 1 for values in self.categories) + len(self.number_means)

    def embedded(self, learners: Histories) -> Sparse:
        """Learners by jobs and then companies, each group summing to one."""
        groups = (("job", self.jobs), ("company", self.companies))
        return sparse.hstack([_or_missing(learners.column(name), values) for name, values in groups], format="csr")

    def plain(self, learners: Histories) -> np.ndarray:
        """One-hot categories, each with a "missing" value, and standardised numbers."""
        one_hot = [
            _or_missing(_element(learners.column("categories"), i), values).toarray()
            for i, values in enumerate(self.categories)
        ]
        numbers = ratio(_numbers(learners, len(self.number_means)) - self.number_means, self.number_deviations)
        return np.hstack([*one_hot, np.nan_to_num(numbers).clip(-5, 5)]).astype(np.float32)


def _or_missing(cells: pa.Array, values: list[str]) -> Sparse:
    known = indicator(cells, values)
    missing = Sparse((np.diff(known.indptr) == 0)[:, None].astype(np.float32))
    return sparse.hstack([missing, unit_rows(known, 1)], format="csr")


def _element(cells: pa.Array, place: int) -> pa.Array:
    """Null for a learner who is not in the learners table, and so has an empty list."""
    return pc.list_element(pc.if_else(pc.greater(cells.value_lengths(), place), cells, None), place)


def _numbers(learners: Histories, count: int) -> np.ndarray:
    columns = [_element(learners.column("numbers"), i).to_numpy(zero_copy_only=False) for i in range(count)]
    return np.array(columns, float).reshape(count, len(learners)).T
