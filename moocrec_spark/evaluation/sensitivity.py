"""The Cluster-CF paper's sensitivity study: rating error against alpha and the number of neighbours."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import pyarrow as pa

from moocrec_spark.core.metrics import Moments
from moocrec_spark.core.top import block_size
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.evaluation.measure import Sums, Truth
from moocrec_spark.evaluation.results import rating_estimates
from moocrec_spark.models.cluster_cf.scorer import ClusterCF

ALPHAS = (0.2, 0.4, 0.6, 0.8, 1.0)
COUNTS = (5, 10, 20, 30, 40, 50)
LIST_LENGTHS = (5, 10, 15, 20, 25, 30)


def alpha_study(comparison: Comparison) -> list[dict[str, Any]]:
    """One row for each alpha, number of neighbours and rating metric, with its estimate. Empty without ratings.

    The other settings are the paper's, and beta and lambda are each (1 - alpha) / 2.
    """
    log = comparison.log
    if log.summary.ratings is None:
        return []
    config = resolve(f"cluster-cf-paper:neighbours.count={max(COUNTS)}", comparison.config)
    cf = ClusterCF.build(log, comparison.fitter.part("profiles", config).learned, config)
    sums = comparison.total(partial(_errors, cf, log.catalogue.ids))
    return [
        {"alpha": alpha, "neighbours": count, "metric": metric, **estimate._asdict()}
        for (alpha, count), moments in sorted(sums.values.items())
        for metric, estimate in rating_estimates(moments).items()
    ]


def _errors(cf: ClusterCF, ids: pa.Array, batches: Iterator[Histories]) -> Iterator[Sums]:
    """Sum the rating errors by (alpha, neighbours). One search for each learner serves every combination."""
    assert cf.rating_model
    sums, weights = Sums(), [(alpha, (1 - alpha) / 2, (1 - alpha) / 2) for alpha in ALPHAS]
    for batch in batches:
        for learners in batch.blocks(block_size(len(ids))):
            truth, (neighbours, similarities) = Truth.of(learners, ids), cf.neighbours(learners, weights)
            for (mix, alpha), count in product(enumerate(ALPHAS), COUNTS):
                nearest = cf.as_matrix(neighbours[mix, :, :count], similarities[mix, :, :count])
                predicted = cf.rating_model.predict(learners, nearest, truth.courses.clip(min=0))
                sums.add((alpha, count), Moments.of(truth.rating_measures(predicted)))
    yield sums
