"""The Cluster-CF paper's study of alpha and the number of neighbours against MAE, from one search for each learner."""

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
    """With the paper's settings; beta and lambda share what alpha leaves. Empty for a log with no ratings."""
    log = comparison.log
    if log.summary.ratings is None:
        return []
    config = resolve(f"cluster-cf-paper:neighbours.count={max(COUNTS)}", comparison.config)
    model = ClusterCF.build(log, comparison.fitter.part("profiles", config).learned, config)
    sums = comparison.total(partial(_errors, model, log.catalogue.ids))
    return [
        {"alpha": alpha, "neighbours": count, "metric": metric, **estimate._asdict()}
        for (alpha, count), moments in sorted(sums.values.items())
        for metric, estimate in rating_estimates(moments).items()
    ]


def _errors(model: ClusterCF, ids: pa.Array, batches: Iterator[Histories]) -> Iterator[Sums]:
    assert model.rating_model
    sums, weights = Sums(), [(alpha, (1 - alpha) / 2, (1 - alpha) / 2) for alpha in ALPHAS]
    for learners in batches:
        for block in learners.blocks(block_size(len(ids))):
            truth, (neighbours, similarities) = Truth.of(block, ids), model.neighbours(block, weights)
            for (mix, alpha), count in product(enumerate(ALPHAS), COUNTS):
                nearest = model.as_matrix(neighbours[mix, :, :count], similarities[mix, :, :count])
                predicted = model.rating_model.predict(block, nearest, truth.courses.clip(min=0))
                sums.add((alpha, count), Moments.of(truth.rating_measures(predicted)))
    yield sums
