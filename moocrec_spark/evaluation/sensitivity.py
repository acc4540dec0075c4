"""The Cluster-CF paper's sensitivity study: rating error against alpha and the number of neighbours."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from moocrec_spark.config import Config
from moocrec_spark.core.metrics import Moments
from moocrec_spark.dataset.parcels import Addressed
from moocrec_spark.dataset.rehearsal import Case
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.evaluation.measurer import Totals, rating_measures
from moocrec_spark.evaluation.results import rating_estimates
from moocrec_spark.models.cluster_cf.scorer import bind_neighbours
from moocrec_spark.models.contract import bound_cases

ALPHAS = (0.2, 0.4, 0.6, 0.8, 1.0)
COUNTS = (5, 10, 20, 30, 40, 50)
LIST_LENGTHS = (5, 10, 15, 20, 25, 30)


def alpha_study(comparison: Comparison) -> list[dict[str, Any]]:
    """One row for each alpha, number of neighbours and rating metric, with its estimate. Empty without ratings.

    The other settings are the paper's, and beta and lambda are each (1 - alpha) / 2.
    """
    if comparison.log.summary.ratings is None:
        return []
    config = resolve(f"cluster-cf-paper:neighbours.count={max(COUNTS)}", comparison.config)
    learned = {"profiles": comparison.fitter.part("profiles", config).learned}
    sums = Totals.total(comparison.rehearsal().map(partial(_errors, config, learned)).collect())
    return [
        {"alpha": alpha, "neighbours": count, "metric": metric, **estimate._asdict()}
        for (alpha, count), moments in sorted(sums.values.items())
        for metric, estimate in rating_estimates(moments).items()
    ]


def _errors(config: Config, learned: dict[str, Any], cases: Iterator[Case]) -> Addressed:
    """Sum the rating errors by (alpha, neighbours). One search for each learner serves every combination."""
    sums, weights = Totals(), [(alpha, (1 - alpha) / 2, (1 - alpha) / 2) for alpha in ALPHAS]
    for case, cf in bound_cases(cases, config, [learned], bind_neighbours):
        assert cf.rating_model
        neighbours, similarities = cf.neighbours(case.learners, weights)
        for (mix, alpha), count in product(enumerate(ALPHAS), COUNTS):
            nearest = cf.as_matrix(neighbours[mix, :, :count], similarities[mix, :, :count])
            predicted = cf.rating_model.predict(case.learners, nearest, case.truth.courses.clip(min=0))
            sums.add((alpha, count), Moments.of(rating_measures(case.truth, predicted)))
    yield 0, sums
